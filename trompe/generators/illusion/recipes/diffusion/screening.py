"""Turns a decoded image into pixels, and says whether it must be drawn again."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.diffusion.loading import Folders, load_network, quiet


class Drawing(NamedTuple):
    """Pixels (height × width × RGB) as they were drawn, and what is wrong with them if anything."""

    pixels: Pixels
    fault: str | None


@dataclass(frozen=True, eq=False)
class SafetyChecker:
    network: Any
    processor: Any

    def flags(self, pixels: Pixels) -> bool:
        with quiet():
            seen = self.processor(Image.fromarray(pixels), return_tensors="pt").pixel_values
            # The checker blacks out the images that it is handed, so it gets a stand-in.
            _, (flagged,) = self.network(
                clip_input=seen.to(self.network.device, self.network.dtype), images=[np.zeros(1)]
            )
        return bool(flagged)


def load_checker(
    folders: Folders, device: torch.device, dtype: torch.dtype
) -> SafetyChecker | None:
    """The safety checker among these parts, if there is one."""
    if "safety_checker" not in folders:
        return None
    from diffusers.pipelines.stable_diffusion import StableDiffusionSafetyChecker
    from transformers import CLIPImageProcessor

    return SafetyChecker(
        load_network(StableDiffusionSafetyChecker, folders["safety_checker"], dtype).to(device),
        CLIPImageProcessor.from_pretrained(folders["feature_extractor"], local_files_only=True),
    )


def screened(image: torch.Tensor, checker: SafetyChecker | None) -> Drawing:
    """`image` is RGB × height × width, with black at 0 and white at 1."""
    levels = (image.float().nan_to_num().clamp(0, 1) * 255).round().to(torch.uint8)
    pixels = levels.permute(1, 2, 0).contiguous().cpu().numpy()
    if not image.isfinite().all():
        return Drawing(pixels, "NaN")
    if not pixels.any():
        return Drawing(pixels, "all black")
    is_flagged = checker and checker.flags(pixels)
    return Drawing(pixels, "flagged by the safety checker" if is_flagged else None)
