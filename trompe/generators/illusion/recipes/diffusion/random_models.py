"""Models with random weights in the layout of Stable Diffusion 1.5, to compare with diffusers."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKL, ControlNetModel, UNet2DConditionModel
from tokenizers.pre_tokenizers import ByteLevel
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer


@dataclass(frozen=True)
class Architecture:
    """Arguments for each network's class."""

    text_encoder: dict[str, Any]
    unet: dict[str, Any]
    mask_channels: tuple[int, ...]
    vae: dict[str, Any]


def _clip(width: int, layers: int, heads: int) -> dict[str, Any]:
    return {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
    }


ARCHITECTURES = {
    # diffusers' default UNet is that of Stable Diffusion 1.5.
    "full": Architecture(
        _clip(768, 12, 12),
        {},
        (16, 32, 96, 256),
        {"block_out_channels": (128, 256, 512, 512), "layers_per_block": 2},
    ),
    "narrow": Architecture(
        _clip(128, 2, 4),
        {"block_out_channels": (32, 64, 128, 128), "norm_num_groups": 8},
        (8, 8, 16, 32),
        {"block_out_channels": (16, 32, 64, 64), "norm_num_groups": 8},
    ),
    "tiny": Architecture(
        _clip(16, 1, 2),
        {
            "block_out_channels": (16, 32),
            "down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D"),
            "up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D"),
            "layers_per_block": 1,
            "attention_head_dim": 2,
            "norm_num_groups": 4,
        },
        (8, 8, 8, 16),
        {"block_out_channels": (8, 8, 16, 16), "norm_num_groups": 4},
    ),
}
SCHEDULER = {
    "_class_name": "PNDMScheduler",
    "beta_start": 0.00085,
    "beta_end": 0.012,
    "beta_schedule": "scaled_linear",
    "num_train_timesteps": 1000,
    "set_alpha_to_one": False,
    "skip_prk_steps": True,
    "steps_offset": 1,
}


def save(folder: Path, architecture: Architecture, **extra_parts: Any) -> dict[str, Path]:
    """Writes the same models every time, and returns their folders as base, controlnet and vae.

    The base model has a VAE of its own, which differs from the separate one, and `extra_parts`.
    Its tokenizer spends a token on each character.
    """
    folders = {role: folder / role for role in ("base", "controlnet", "vae")}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        width = architecture.text_encoder["hidden_size"]
        unet = UNet2DConditionModel(**{"cross_attention_dim": width} | architecture.unet)
        controlnet_for(unet, architecture.mask_channels).save_pretrained(folders["controlnet"])
        _vae(architecture.vae).save_pretrained(folders["vae"])
        parts = {"unet": unet, "vae": _vae(architecture.vae)}
        parts |= _text_parts(architecture.text_encoder)
    _save_base(folders["base"], parts | extra_parts)
    return folders


def _save_base(folder: Path, parts: Mapping[str, Any]) -> None:
    index: dict[str, Any] = {
        "_class_name": "StableDiffusionPipeline",
        "scheduler": ["diffusers", SCHEDULER["_class_name"]],
        "safety_checker": [None, None],
        "feature_extractor": [None, None],
    }
    for name, part in parts.items():
        part.save_pretrained(folder / name)
        package = type(part).__module__.partition(".")[0]
        library = "stable_diffusion" if name == "safety_checker" else package
        index[name] = [library, type(part).__name__]
    (folder / "scheduler").mkdir(exist_ok=True)
    (folder / "scheduler/scheduler_config.json").write_text(json.dumps(SCHEDULER))
    (folder / "model_index.json").write_text(json.dumps(index))


def controlnet_for(unet: Any, mask_channels: Sequence[int]) -> Any:
    net = ControlNetModel.from_unet(
        unet, conditioning_embedding_out_channels=mask_channels, load_weights_from_unet=False
    )
    # These start at zero, which would leave the mask and the scale without effect.
    for gate in (*net.controlnet_down_blocks, net.controlnet_mid_block):
        _randomise(gate, gain=1)
    embedding = net.controlnet_cond_embedding
    for layer in (embedding.conv_in, *embedding.blocks, embedding.conv_out):
        _randomise(layer, gain=1.75)  # less is lost in the latents, more drowns the prompt
    return net


def _randomise(layer: Any, gain: float) -> None:
    torch.nn.init.normal_(layer.weight, std=gain / layer.weight[0].numel() ** 0.5)


def _vae(shape: Mapping[str, Any]) -> Any:
    return AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        **shape,
    )


def _text_parts(shape: Mapping[str, Any]) -> dict[str, Any]:
    letters = sorted(ByteLevel.alphabet())
    tokens = [*letters, *(f"{c}</w>" for c in letters), "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    tokenizer = CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=77)
    config = CLIPTextConfig(
        vocab_size=len(tokens),
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        **shape,
    )
    return {"tokenizer": tokenizer, "text_encoder": CLIPTextModel(config)}
