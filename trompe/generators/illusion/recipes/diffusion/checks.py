"""Checks a model's configs, before its weights are downloaded."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.generators.illusion.recipes.diffusion.files import read_config

STABLE_DIFFUSION: dict[str, dict[str, object]] = {
    "unet": {"_class_name": "UNet2DConditionModel", "in_channels": 4, "addition_embed_type": None},
    "controlnet": {"_class_name": "ControlNetModel"},
    "vae": {"_class_name": "AutoencoderKL", "latent_channels": 4},
}
OTHER_MODELS = 'Use Stable Diffusion 1 or 2, or set recipe = "pipeline" for another model.'


def check_architecture(folders: Mapping[str, Path]) -> None:
    """Refuses anything but Stable Diffusion 1 or 2."""
    for part in {"scheduler", "tokenizer", "text_encoder", "unet"} - folders.keys():
        raise InputError(f"model.base has no {part}. {OTHER_MODELS}")
    configs = {part: read_config(folders[part] / "config.json") for part in STABLE_DIFFUSION}
    for part, wanted in STABLE_DIFFUSION.items():
        for key in (key for key, value in wanted.items() if configs[part].get(key, value) != value):
            raise InputError(
                f"{folders[part]} has {key} = {configs[part][key]!r}, so it cannot be the {part}. "
                + OTHER_MODELS
            )


def check_fit(folders: Mapping[str, Path]) -> None:
    """Refuses a ControlNet that was made for another UNet."""
    unet, controlnet = (read_config(folders[p] / "config.json") for p in ("unet", "controlnet"))
    for key in ("cross_attention_dim", "block_out_channels", "layers_per_block"):
        if unet.get(key) != controlnet.get(key):
            raise InputError(
                f"model.controlnet does not fit model.base (their {key} differ). Use a ControlNet "
                "that was made for that version of Stable Diffusion."
            )


def check_prompts(tokenizer: Any, prompts: Iterable[str]) -> None:
    """Refuses a prompt that the text encoder would cut short."""
    for prompt in dict.fromkeys(prompts):
        excess = len(tokenizer(prompt, verbose=False).input_ids) - tokenizer.model_max_length
        if excess > 0:
            raise InputError(
                f"The prompt that begins {prompt[:40]!r} is too long for the text encoder: "
                f"shorten it by {excess} of its tokens."
            )


def load_tokenizer(folder: Path, kind: Any = None) -> Any:
    """`kind` is a class of transformers, by default that of Stable Diffusion."""
    from transformers import CLIPTokenizer

    tokenizer = (kind or CLIPTokenizer).from_pretrained(folder, local_files_only=True)
    # Given no vocabulary, the library makes an empty one and says nothing.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"The tokenizer in {folder} has no vocabulary. Download it again.")
    return tokenizer
