"""Randomly initialised models, laid out like Stable Diffusion 1.5 and its ControlNets."""

import json
from pathlib import Path

import numpy as np
import torch
from diffusers import AutoencoderKL, ControlNetModel, UNet2DConditionModel
from diffusers.pipelines.stable_diffusion import StableDiffusionSafetyChecker
from PIL import Image, ImageDraw
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    CLIPConfig,
    CLIPImageProcessor,
    CLIPTextConfig,
    CLIPTextModel,
    CLIPTokenizer,
)

from trompe.generators.illusion.recipes.diffusion import models, stock
from trompe.generators.sources import FOLDER, Source

TINY_CLIP = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
TINY = {
    "text_encoder": TINY_CLIP,
    "unet": {
        "block_out_channels": (16, 32),
        "down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D"),
        "up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D"),
        "layers_per_block": 1,
        "attention_head_dim": 2,
        "norm_num_groups": 4,
    },
    "mask_channels": (8, 8, 8, 16),
    "vae": {"block_out_channels": (8, 8, 16, 16), "norm_num_groups": 4},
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


def save(folder, *, flags=None, architecture=TINY):
    """Write the same models every time, and return their folders as base, controlnet and vae.

    The base has a VAE of its own, which differs from the separate one. It has no safety checker
    unless `flags` is "nothing" or "everything". Its tokenizer spends a token on each character.
    """
    folders = {role: Path(folder) / role for role in ("base", "controlnet", "vae")}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        width = architecture["text_encoder"]["hidden_size"]
        unet = UNet2DConditionModel(cross_attention_dim=width, **architecture["unet"])
        _controlnet(unet, architecture["mask_channels"]).save_pretrained(folders["controlnet"])
        _vae(architecture["vae"]).save_pretrained(folders["vae"])
        parts = {"unet": unet, "vae": _vae(architecture["vae"])}
        parts |= _text_parts(architecture["text_encoder"])
        if flags:
            parts |= _screening_parts(flags)
    _save_base(folders["base"], parts)
    return folders


def load_ours(folders, *, screen=False, dtype=torch.float32):
    sources = {role: Source(FOLDER, folder) for role, folder in folders.items()}
    return models.load(sources, screen=screen, dtype=dtype)


def load_stock(folders, device, dtype):
    sources = {role: (str(folder), None) for role, folder in folders.items()}
    return stock.load(**{"vae": None} | sources, device=device, dtype=dtype)


def rows(count, size):
    """Rows for `stock.reproduce` that differ in every column. Every other mask is in colour."""
    scenes = ("Ocean", "Medieval_Village", "a coral reef at noon")
    made = []
    for number in range(count):
        mask = Image.new("RGB" if number % 2 else "L", (size, size), "white")
        circle = (size / 2, size / 2, size * 0.45)
        ImageDraw.Draw(mask).regular_polygon(circle, 3 + number, fill="navy")
        scale, seed = 0.75 + number * 0.35 % 0.9, 2**62 + number
        made.append({"prompt": scenes[number % 3], "mask": mask, "scale": scale, "seed": seed})
    return made


def columns(rows):
    """The same rows as arguments for `Sampler.draw`."""
    fields = [(r["prompt"], np.asarray(r["mask"]), r["scale"], r["seed"]) for r in rows]
    return list(zip(*fields, strict=True))


def _save_base(folder, parts):
    index = {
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


def _controlnet(unet, mask_channels):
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


def _randomise(layer, gain):
    torch.nn.init.normal_(layer.weight, std=gain / layer.weight[0].numel() ** 0.5)


def _vae(shape):
    return AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        **shape,
    )


def _text_parts(shape):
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


def _screening_parts(flags):
    vision = TINY_CLIP | {"image_size": 32, "patch_size": 16}
    checker = StableDiffusionSafetyChecker(CLIPConfig(vision_config=vision, projection_dim=8))
    # An image is flagged when a cosine exceeds these thresholds.
    checker.concept_embeds_weights.fill_({"nothing": 2.0, "everything": -2.0}[flags])
    return {
        "safety_checker": checker,
        "feature_extractor": CLIPImageProcessor(size=32, crop_size=32),
    }
