"""Pins models to exact weights, and finds their files in a folder or the Hub's cache."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from trompe.errors import InputError
from trompe.generators.sources import Source
from trompe.io import hub
from trompe.io.locations import Remote

# A tokenizer has only some of these, depending on the version that saved it.
VOCABULARY = (
    "tokenizer.json",
    "vocab.json",
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
)


def pin_commit(source: Source) -> Source:
    """A model on the Hub, with the commit that it already has, or else that its revision names."""
    commit = source.exact or hub.resolve(Remote(source.name, source.revision), "model")
    return replace(source, exact=commit)


def pin_folder(source: Source, files: Sequence[str]) -> Source:
    """A model in a folder, with the digest of these files as they are now."""
    digest, folder = hashlib.sha256(), fetch(source, files)
    for name in sorted(name for name in files if (folder / name).is_file()):
        with (folder / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return replace(source, exact=f"sha256:{digest.hexdigest()}")


def fetch(source: Source, files: Sequence[str]) -> Path:
    """The folder that holds these files of a pinned model, after downloading any that it lacks."""
    is_brief = all(name.endswith((".json", ".txt")) for name in files)
    with disable_progress_bars() if is_brief else nullcontext():
        folder = source.folder or hub.download(Remote(source.name, source.exact), "model", files)
    required = (name for name in files if not name.endswith(VOCABULARY))
    if missing := [name for name in required if not (folder / name).is_file()]:
        raise InputError(
            f"{source.folder or source} has no {missing[0]}. Check that it is the right model. "
            "Diffusion models need diffusers' layout and safetensors, as `save_pretrained` writes."
        )
    return folder
