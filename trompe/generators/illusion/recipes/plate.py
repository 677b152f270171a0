"""Packed discs that differ in hue only, as in a test of colour vision."""

from typing import Any, ClassVar, Literal

import cv2
import numpy as np
from pydantic import Field

from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.cues import OWN_METHOD, CueRecipe
from trompe.generators.illusion.visibility import visibility_in
from trompe.registry import register

# Directions in RGB that leave luma unchanged. Figure and ground differ along the first alone, which
# does so under both Rec. 601 and Rec. 709, and which red-green colour blindness spares.
ORANGE_BLUE = np.array([-39.2, 2.65, 89.0]) * 0.72
GREEN_PINK = np.array([46.0, -28.6, 26.6]) * 0.85

WIDEST = 60
"""Degrees of hue on either side of the middle, at signal 1."""
JITTER = 14
LUMA = (105, 170)
PAPER = 208
# For each kind of disc: its radius as a share of the largest, and how much of the image it covers.
KINDS = ((1.0, 0.3), (0.75, 0.16), (0.55, 0.11))
MIN_RADIUS = 2.0


@register
class Plate(CueRecipe):
    kind: Literal["plate"]
    across: int = Field(52, ge=10, le=128)
    """How many of the largest discs would span the image. More makes them finer."""

    about: ClassVar[str] = (
        "**Shapes hidden in hue.** The image is packed with discs of random size and lightness, "
        f"and those of the shape differ from the rest in hue only. {OWN_METHOD}"
    )
    takes: ClassVar[dict[str, Any]] = {"signal": [0.05, 0.1, 0.2, 0.5, 1.0]}
    bytes_per_pixel: ClassVar[float] = 1.9
    signal_meaning: ClassVar[str] = (
        f"The difference in hue between figure and ground, as a share of {2 * WIDEST}°."
    )
    visibility_meaning: ClassVar[str] = "From 0 to 1: how well colour follows the mask."

    def paint(self, control: Pixels, signal: float, rng: np.random.Generator) -> Pixels:
        # These import numba.
        from trompe.generators.illusion.recipes.marks import draw_marks
        from trompe.generators.slant.packing import pack_discs

        size = len(control)
        largest = max(size / self.across / 2, MIN_RADIUS)
        kinds = [(largest * share, coverage) for share, coverage in KINDS]
        radii = np.concatenate([np.full(int(c * size**2 / np.pi / r**2), r) for r, c in kinds])
        # The packing knows nothing of the mask, so no outline shows in it.
        centers = pack_discs(rng.integers(2**63), radii, float(size), float(size))
        columns, rows = np.minimum(centers.astype(int), size - 1).T
        side = np.where(control[rows, columns] < 128, 1, -1) * rng.choice([-1, 1])
        hue = np.radians(side * WIDEST * signal + rng.normal(0, JITTER, len(centers)))[:, None]
        chroma = np.sin(hue) * ORANGE_BLUE + np.cos(hue) * GREEN_PINK * rng.choice([-1, 1])
        colours = rng.uniform(*LUMA, (len(centers), 1)) + chroma
        picture = np.full((size, size, 3), PAPER, np.uint8)
        draw_marks(picture, centers, np.zeros_like(centers), radii, colours)
        return picture

    def visibility(self, picture: Pixels, control: Pixels) -> float:
        _, *chroma = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb))
        return visibility_in(chroma, control)
