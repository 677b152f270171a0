"""The part of a photograph that an image starts from, and takes its patches from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from PIL import Image

from trompe.generators.base import Pixels
from trompe.generators.illusion.visibility import blurred

MIN_HEIGHT = 0.8
"""As a share of the photograph's shorter side."""
MAX_ASPECT = 1.5
CANDIDATES = 3
USUAL_HEIGHT = 512


@dataclass(frozen=True)
class Crop:
    """A strip of a photograph. The image starts as a square of it, and can draw on all of it."""

    photo: Image.Image
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in the photograph's pixels."""
    start: float
    """How far the square lies from the strip's left edge, in heights."""

    @classmethod
    def choose(cls, photo: Image.Image, rng: np.random.Generator) -> Self:
        """The busiest of a few random crops, since clear sky has nothing to form a shape with."""
        step = max(1, min(photo.size) // 256)
        small = np.asarray(photo.reduce(step).convert("L"))
        is_busy = _texture(small) > 10

        def busy_share(crop: "Crop") -> float:
            left, top, _, bottom = (edge / step for edge in crop.box)
            left += crop.start * (side := bottom - top)
            return float(is_busy[int(top) : int(bottom), int(left) : int(left + side)].mean())

        return max((cls._random(photo, rng) for _ in range(CANDIDATES)), key=busy_share)

    @classmethod
    def _random(cls, photo: Image.Image, rng: np.random.Generator) -> Self:
        height = min(photo.size) * rng.uniform(MIN_HEIGHT, 1)
        width = min(photo.width, height * MAX_ASPECT)
        left, top = rng.uniform(0, photo.width - width), rng.uniform(0, photo.height - height)
        box = (left, top, min(left + width, photo.width), min(top + height, photo.height))
        return cls(photo, box, rng.uniform(0, width / height - 1))

    def features(self, height: int) -> Pixels:
        """The strip at this height, in four channels: Y, Cr, Cb, and the strength of its texture.

        Without the last, a coarse search would take smooth patches for fine texture, and smear it.
        """
        if height > USUAL_HEIGHT:
            return self._from_photo(height)
        start = self._half if 2 * height <= USUAL_HEIGHT else self._usual
        size = (round(self._usual.width * height / USUAL_HEIGHT), height)
        return np.array(start.resize(size, Image.Resampling.BICUBIC))

    @cached_property
    def _half(self) -> Image.Image:
        return self._usual.reduce(2)

    @cached_property
    def _usual(self) -> Image.Image:
        features = self._from_photo(USUAL_HEIGHT)
        # Pillow would take the fourth channel of RGBA for transparency.
        return Image.frombytes("CMYK", features.shape[1::-1], features.tobytes())

    def _from_photo(self, height: int) -> Pixels:
        left, top, right, bottom = self.box
        size = (round(height * (right - left) / (bottom - top)), height)
        strip = self.photo.resize(size, Image.Resampling.BICUBIC, self.box)
        channels = cv2.split(cv2.cvtColor(np.asarray(strip), cv2.COLOR_RGB2YCrCb))
        texture = _texture(np.asarray(channels[0], np.uint8), height / USUAL_HEIGHT)
        return np.asarray(cv2.merge([*channels, texture]), np.uint8)


def _texture(grey: Pixels, scale: float = 1) -> Pixels:
    detail = cv2.absdiff(grey, blurred(grey, 1.5 * scale))
    return blurred(cv2.convertScaleAbs(detail, alpha=5), 2 * scale)
