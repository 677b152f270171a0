"""One streaky texture, which is turned inside the shape."""

import math
from functools import lru_cache
from typing import Any, ClassVar, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.cues import OWN_METHOD, CueRecipe, orientation_maps
from trompe.generators.illusion.visibility import blurred, visibility_in
from trompe.registry import register

MIN_WAVELENGTH = 4.0
# The spectrum's width across the streaks and along them, as shares of the texture's frequency.
SPREAD = (0.3, 0.11)
CONTRAST = 46
GRAIN = 10
"""The strength of added noise, which hides the faint seam along the outline in a shrunk image."""


@register
class Orientation(CueRecipe):
    kind: Literal["orientation"]
    across: int = Field(84, ge=10, le=512)
    """How many streaks would span the image. More makes them finer."""

    about: ClassVar[str] = (
        "**Shapes hidden in orientation.** One streaky texture fills the image, and is turned "
        f"inside the shape. {OWN_METHOD}"
    )
    takes: ClassVar[dict[str, Any]] = {"signal": [0.1, 0.2, 0.4, 0.7, 1.0]}
    bytes_per_pixel: ClassVar[float] = 0.95
    signal_meaning: ClassVar[str] = (
        "The angle between the textures of figure and ground, as a share of 90°."
    )
    visibility_meaning: ClassVar[str] = "From 0 to 1: how well orientation follows the mask."

    def paint(self, control: Pixels, signal: float, rng: np.random.Generator) -> Pixels:
        from scipy import fft  # slow to import

        size = len(control)
        wavelength = max(size / self.across, MIN_WAVELENGTH)
        noise, grain = rng.random((2, size, size), np.float32) - np.float32(0.5)
        spectrum = fft.rfft2(noise)
        # The two orientations are mirror images about a diagonal, so resizing affects both alike.
        # At signal 1 they are horizontal and vertical, which is plainer than two obliques.
        middle, turn = (45 * int(sign) for sign in rng.choice([-1, 1], 2))
        figure, ground = (
            fft.irfft2(spectrum * _filter(size, wavelength, middle + way * turn * signal))
            for way in (1, -1)
        )
        texture = figure + (ground - figure) * (control * np.float32(1 / 255))
        texture -= blurred(texture, 0.45 * wavelength)
        texture *= CONTRAST / texture.std()
        texture += grain * np.float32(GRAIN * 12**0.5)
        return np.asarray(cv2.add(texture, 128.0, dtype=cv2.CV_8U), np.uint8)

    def visibility(self, picture: Pixels, control: Pixels) -> float:
        return visibility_in(orientation_maps(picture), control)


@lru_cache(40)
def _filter(size: int, wavelength: float, degrees: float) -> NDArray[np.float32]:
    """A Gabor filter's half of the spectrum."""
    down = (np.fft.fftfreq(size) * wavelength).astype(np.float32)[:, None]
    right = (np.fft.rfftfreq(size) * wavelength).astype(np.float32)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across, along = np.abs(right * cos + down * sin), down * cos - right * sin
    distance = ((across - 1) / SPREAD[0]) ** 2 + (along / SPREAD[1]) ** 2
    # The cap avoids subnormal numbers, which are very slow.
    return np.asarray(np.exp(-np.minimum(distance, 40) / 2), np.float32)
