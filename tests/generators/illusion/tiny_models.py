"""Tiny models with random weights, and rows to draw with them."""

from pathlib import Path

import torch
from diffusers.pipelines.stable_diffusion import StableDiffusionSafetyChecker
from transformers import CLIPConfig, CLIPImageProcessor

from trompe.generators.illusion.recipes.diffusion import benchmark, random_models

TINY = random_models.ARCHITECTURES["tiny"]
load_stock, rows, columns = benchmark.load_stock, benchmark.varied_rows, benchmark.columns_of


def save(folder, *, flags="nothing", architecture=TINY, **parts):
    """The base model's safety checker flags "nothing" or "everything". With None it has none."""
    parts |= _screening_parts(flags) if flags else {}
    return random_models.save(Path(folder), architecture, **parts)


def load_ours(folders, *, screen=False, dtype=torch.float32):
    return benchmark.load_ours(folders, dtype, screen=screen)


def _screening_parts(flags):
    vision = TINY.text_encoder | {"image_size": 32, "patch_size": 16}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        checker = StableDiffusionSafetyChecker(CLIPConfig(vision_config=vision, projection_dim=8))
    # An image is flagged when a cosine exceeds these thresholds.
    checker.concept_embeds_weights.fill_({"nothing": 2.0, "everything": -2.0}[flags])
    return {
        "safety_checker": checker,
        "feature_extractor": CLIPImageProcessor(size=32, crop_size=32),
    }
