"""Which files make up a diffusion model, and which config keys are refused."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.generators.illusion import weights
from trompe.generators.sources import Source

INDEX = "model_index.json"
DIFFUSERS_MODEL = ("config.json", "diffusion_pytorch_model.safetensors")
TRANSFORMERS_MODEL = ("config.json", "model.safetensors")
TOKENIZER = ("tokenizer_config.json", *weights.VOCABULARY)
PARTS = {
    "scheduler": ("scheduler_config.json",),
    **dict.fromkeys(("tokenizer", "tokenizer_2", "tokenizer_3"), TOKENIZER),
    **dict.fromkeys(("text_encoder", "text_encoder_2", "text_encoder_3"), TRANSFORMERS_MODEL),
    **dict.fromkeys(("unet", "transformer", "vae"), DIFFUSERS_MODEL),
    "safety_checker": TRANSFORMERS_MODEL,
    "feature_extractor": ("preprocessor_config.json",),
}
CHECKER_PARTS = ("safety_checker", "feature_extractor")

# The libraries would follow these to code, or to other weights than the ones we pinned.
REDIRECTING_KEYS = re.compile(
    "auto_map|quantization_config|transformers_weights|_?attn_implementation(_internal)?"
)


def parts_of(base: Source) -> list[str]:
    """The parts that a base model's index lists, among those that we can use."""
    index = read_config(weights.fetch(base, [INDEX]) / INDEX)
    listed = [part for part in PARTS if isinstance(index.get(part), list) and all(index[part])]
    return [part for part in listed if part not in CHECKER_PARTS or "safety_checker" in listed]


def files_of(role: str, source: Source, without: Collection[str] = ()) -> list[str]:
    """The files of a model, except the parts of a base model that `without` names."""
    if role == "base":
        parts = (part for part in parts_of(source) if part not in without)
        names = [INDEX, *(f"{part}/{name}" for part in parts for name in PARTS[part])]
    elif role == "safety_checker":
        names = [f"{part}/{name}" for part in CHECKER_PARTS for name in PARTS[part]]
    else:
        names = list(DIFFUSERS_MODEL)
    # The config is asked for too, since the Hub's client warns if it finds nothing.
    indexes = [name + weights.SHARD_INDEX for name in names if name.endswith(".safetensors")]
    folder = weights.fetch(source, [names[0], *indexes])
    return [shard for name in names for shard in _shards(folder, name)]


def needed_files(role: str, sources: Mapping[str, Source], *, screen: bool) -> list[str]:
    """The files that will be loaded. A separate VAE or checker replaces the base model's."""
    own_checker = screen and "safety_checker" not in sources
    return files_of(role, sources[role], {*sources, *(() if own_checker else CHECKER_PARTS)})


def fetch(
    sources: Mapping[str, Source], *, screen: bool, configs_only: bool = False
) -> dict[str, Path]:
    """The folder of each part, such as "unet", after downloading the files that will be loaded."""
    folders = {}
    for role, source in sources.items():
        with weights.advising(role):
            files = needed_files(role, sources, screen=screen)
            files = [name for name in files if not (configs_only and name.endswith(".safetensors"))]
            folders[role] = folder = weights.fetch(source, files)
        for name in (name for name in files if name.endswith("config.json")):
            _refuse_redirects(folder / name, source)
            folders[Path(name).parent.name or role] = (folder / name).parent
    if "vae" not in folders:
        raise InputError("model.base has no VAE of its own. Name one in model.vae.")
    return folders


def read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):
        raise InputError(f"{path} is not a readable JSON config. Restore it.") from None


def _shards(folder: Path, name: str) -> list[str]:
    """The file itself, or the index and the shards that it was split into."""
    index = folder / (name + weights.SHARD_INDEX)
    if not index.is_file():
        return [name]
    shards = sorted(set(map(str, read_config(index).get("weight_map", {}).values())))
    is_plain = all(re.fullmatch(r"[\w-]+\.safetensors", shard) for shard in shards)
    if not is_plain or (folder / name).exists():
        raise InputError(
            f"{index} could load other weights than {name} and its shards. Use a model made of "
            "plain safetensors."
        )
    return [Path(name).with_name(file).as_posix() for file in (index.name, *shards)]


def _refuse_redirects(config: Path, source: Source) -> None:
    found = list(filter(REDIRECTING_KEYS.fullmatch, _keys(read_config(config))))
    found += [file.name for file in config.parent.glob("adapter_config.json")]
    if found:
        raise InputError(
            f"{source} has {found[0]} in or beside {config}, which could load other code or "
            "weights. Use a model made of plain safetensors."
        )


def _keys(config: dict[str, Any]) -> Iterator[str]:
    for key, value in config.items():
        if value is not None:
            yield key
        if isinstance(value, dict):
            yield from _keys(value)
