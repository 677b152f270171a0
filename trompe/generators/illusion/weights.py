"""Pins models to exact weights, and finds their files in a folder or the Hub's cache."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from huggingface_hub import errors, snapshot_download
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from trompe.errors import InputError, TrompeError
from trompe.generators.sources import Source
from trompe.io import hub
from trompe.io.files import sha256_of
from trompe.io.locations import Remote

# A tokenizer has only some of these, depending on the version that saved it.
VOCABULARY = (
    "tokenizer.json",
    "vocab.json",
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
    "spiece.model",
)
SHARD_INDEX = ".index.json"


def pin_commit(source: Source) -> Source:
    """Pins a model on the Hub to the commit of its revision, unless it is pinned already."""
    commit = source.exact or hub.resolve(Remote(source.name, source.revision), "model")
    return replace(source, exact=commit)


def pin_folder(source: Source, files: Sequence[str]) -> Source:
    """Pins a model in a folder to the current digest of these files."""
    digest, folder = hashlib.sha256(), fetch(source, files)
    for name in sorted(name for name in files if (folder / name).is_file()):
        digest.update(name.encode() + bytes.fromhex(sha256_of(folder / name)))
    return replace(source, exact=f"sha256:{digest.hexdigest()}")


def fetch(source: Source, files: Sequence[str]) -> Path:
    """The folder that holds these files of a pinned model, after downloading any that it lacks."""
    is_brief = all(name.endswith((".json", ".txt")) for name in files)
    with disable_progress_bars() if is_brief else nullcontext():
        folder = source.folder or hub.download(Remote(source.name, source.exact), "model", files)
    required = (name for name in files if not name.endswith((*VOCABULARY, SHARD_INDEX)))
    if missing := [name for name in required if not (folder / name).is_file()]:
        raise InputError(
            f"{source.folder or source} has no {missing[0]}. Check that it is the right model. "
            "Diffusion models need diffusers' layout and safetensors, as `save_pretrained` writes."
        )
    return folder


def offline(source: Source) -> Source | None:
    """The model as a local folder, which may be incomplete, or None if nothing is cached."""
    if source.folder:
        return source
    revision = source.exact or source.revision
    try:
        cached = snapshot_download(
            source.name, revision=revision, local_files_only=True, ignore_patterns="*"
        )
    except (errors.LocalEntryNotFoundError, errors.HFValidationError):
        return None
    return replace(source, folder=Path(cached))


@contextmanager
def advising(role: str) -> Iterator[None]:
    """Adds advice on what to do to any error from getting the model for this role."""
    try:
        yield
    except TrompeError as error:
        advice = ""
        if isinstance(error, hub.HubUnreachable):
            advice += " To build offline, first run `trompe fetch` with the same spec while online."
        if role == "safety_checker":
            advice += (
                " The images can't be screened without this model. Name another in "
                "model.safety_checker, or turn screening off with --set safety_checker=false."
            )
        raise type(error)(f"{error}{advice}") from error
