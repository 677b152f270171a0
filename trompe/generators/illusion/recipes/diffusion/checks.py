"""What can be refused from a model's configs, before its weights are downloaded."""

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


def check_architecture(folders: Mapping[str, Path]) -> None:
    """Refuses anything but Stable Diffusion 1 or 2, with a ControlNet that was made for it."""
    for part in {"scheduler", "tokenizer", "text_encoder", "unet"} - folders.keys():
        raise InputError(f"model.base has no {part}. Use Stable Diffusion 1 or 2.")
    configs = {part: read_config(folders[part] / "config.json") for part in STABLE_DIFFUSION}
    for part, wanted in STABLE_DIFFUSION.items():
        for key in (key for key, value in wanted.items() if configs[part].get(key, value) != value):
            raise InputError(
                f"{folders[part]} has {key} = {configs[part][key]!r}, so it cannot be the {part}. "
                "Use Stable Diffusion 1 or 2."
            )
    for key in ("cross_attention_dim", "block_out_channels", "layers_per_block"):
        if configs["unet"].get(key) != configs["controlnet"].get(key):
            raise InputError(
                f"model.controlnet does not fit model.base (their {key} differ). Use a ControlNet "
                "that was made for that version of Stable Diffusion."
            )


def check_prompts(folder: Path, prompts: Iterable[str]) -> None:
    """Refuses a prompt that the text encoder would cut short, given its tokenizer's folder."""
    tokenizer = load_tokenizer(folder)
    for prompt in dict.fromkeys(prompts):
        excess = len(tokenizer(prompt, verbose=False).input_ids) - tokenizer.model_max_length
        if excess > 0:
            raise InputError(
                f"The prompt that begins {prompt[:40]!r} is too long for the text encoder: "
                f"shorten it by {excess} of its tokens."
            )


def load_tokenizer(folder: Path) -> Any:
    from transformers import CLIPTokenizer

    tokenizer = CLIPTokenizer.from_pretrained(folder, local_files_only=True)
    # Given no vocabulary, the library makes an empty one and says nothing.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"The tokenizer in {folder} has no vocabulary. Get it again.")
    return tokenizer
