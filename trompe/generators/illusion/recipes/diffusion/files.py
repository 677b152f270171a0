"""Which files make up a diffusion model, and what their configs may say."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.generators.illusion import weights
from trompe.generators.sources import Source

INDEX = "model_index.json"
NETWORK = ("config.json", "diffusion_pytorch_model.safetensors")
PARTS = {
    "scheduler": ("scheduler_config.json",),
    "tokenizer": ("tokenizer_config.json", *weights.VOCABULARY),
    "text_encoder": ("config.json", "model.safetensors"),
    "unet": NETWORK,
    "vae": NETWORK,
    "safety_checker": ("config.json", "model.safetensors"),
    "feature_extractor": ("preprocessor_config.json",),
}
CHECKER_PARTS = ("safety_checker", "feature_extractor")

# The libraries would follow these to code, or to other weights than the ones we pinned.
REDIRECTING_KEYS = re.compile(
    "auto_map|quantization_config|transformers_weights|_?attn_implementation(_internal)?"
)
REDIRECTING_FILES = ("adapter_config.json", "*.safetensors.index.json")


def parts_of(base: Source) -> list[str]:
    """The parts that a base model's index lists, among those that we can use."""
    index = read_config(weights.fetch(base, [INDEX]) / INDEX)
    listed = [part for part in PARTS if isinstance(index.get(part), list) and all(index[part])]
    return [part for part in listed if part not in CHECKER_PARTS or "safety_checker" in listed]


def files_of(role: str, source: Source, without: Collection[str] = ()) -> list[str]:
    """The files of a model, less the parts of a base model that `without` names."""
    if role != "base":
        return list(NETWORK)
    parts = (part for part in parts_of(source) if part not in without)
    return [INDEX, *(f"{part}/{name}" for part in parts for name in PARTS[part])]


def fetch(
    sources: Mapping[str, Source], *, screen: bool, configs_only: bool = False
) -> dict[str, Path]:
    """The folder of each part, such as "unet", after downloading the files that will be used."""
    base = sources["base"]
    unused = {*sources, *(() if screen else CHECKER_PARTS)}
    folders = {}
    for role, source in sources.items():
        files = files_of(role, source, unused)
        files = [name for name in files if not (configs_only and name.endswith(".safetensors"))]
        folder = weights.fetch(source, files)
        for name in (name for name in files if name.endswith("config.json")):
            _refuse_redirects(folder / name, source)
            folders[Path(name).parent.name or role] = (folder / name).parent
    if "vae" not in folders:
        raise InputError(f"{base.folder or base} has no VAE of its own. Name one in model.vae.")
    return folders


def read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):
        raise InputError(f"{path} is not a readable JSON config. Restore it.") from None


def _refuse_redirects(config: Path, source: Source) -> None:
    found = list(filter(REDIRECTING_KEYS.fullmatch, _keys(read_config(config))))
    found += [file.name for pattern in REDIRECTING_FILES for file in config.parent.glob(pattern)]
    if found:
        raise InputError(
            f"{source} has {found[0]} with {config}, which could load other code or weights. "
            "Use a model made of plain safetensors."
        )


def _keys(config: dict[str, Any]) -> Iterator[str]:
    for key, value in config.items():
        if value is not None:
            yield key
        if isinstance(value, dict):
            yield from _keys(value)
