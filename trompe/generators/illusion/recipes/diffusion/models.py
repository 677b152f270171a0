"""Stable Diffusion and its ControlNet in memory, laid out for our sampler."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import diffusers
import torch
import transformers

from trompe.generators.illusion.recipes.diffusion import files, loading
from trompe.generators.illusion.recipes.diffusion.checks import load_tokenizer
from trompe.generators.illusion.recipes.diffusion.parity import ParityCheck
from trompe.generators.illusion.recipes.diffusion.screening import SafetyChecker, load_checker
from trompe.generators.illusion.recipes.diffusion.tuning import pack_for_cpu
from trompe.generators.sources import Source
from trompe.io import hardware


@dataclass(frozen=True, eq=False)
class Models:
    """Everything that draws a picture."""

    device: torch.device
    dtype: torch.dtype
    memory_format: torch.memory_format
    scheduler_config: dict[str, Any]
    tokenizer: Any
    text_encoder: Any
    unet: Any
    controlnet: Any
    vae: Any
    safety_checker: SafetyChecker | None

    def describe(self) -> dict[str, str]:
        return loading.describe(self.device, self.dtype)


def load(
    sources: Mapping[str, Source], *, screen: bool, dtype: torch.dtype | None = None
) -> Models:
    """Loads pinned models, unless they are the ones that this process already holds.

    Args:
        sources: The models by role.
        screen: Whether to load a safety checker: that of `sources`, or else the base model's.
        dtype: By default the device's best.
    """
    device = hardware.torch_device()
    folders, dtype = files.fetch(sources, screen=screen), dtype or loading.best_dtype(device)
    return loading.load_once(_read, folders, device, dtype, pins=tuple(sources.items()))


def _read(folders: loading.Folders, device: torch.device, dtype: torch.dtype) -> Models:
    # Classes are named here and never looked up from a config, so a model cannot bring code.
    def network(kind: Any, part: str) -> Any:
        return loading.load_network(kind, folders[part], dtype).to(device)

    models = Models(
        device=device,
        dtype=dtype,
        # Tensor cores and oneDNN prefer channels-last, and attention then needs no transposing.
        memory_format=torch.contiguous_format if device.type == "mps" else torch.channels_last,
        scheduler_config=files.read_config(folders["scheduler"] / "scheduler_config.json"),
        tokenizer=load_tokenizer(folders["tokenizer"]),
        text_encoder=network(transformers.CLIPTextModel, "text_encoder"),
        unet=network(diffusers.UNet2DConditionModel, "unet"),
        controlnet=network(diffusers.ControlNetModel, "controlnet"),
        vae=network(diffusers.AutoencoderKL, "vae"),
        safety_checker=load_checker(folders, device, dtype),
    )
    # Run stock diffusers before the weights are rearranged, so that the check covers that too.
    parity = ParityCheck(models)
    for net in (models.unet, models.controlnet, models.vae):
        if device.type == "cpu" and dtype == torch.float32:
            pack_for_cpu(net)
        net.to(memory_format=models.memory_format)
    parity.check()
    return models
