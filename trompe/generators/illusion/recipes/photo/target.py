"""The pattern of dark and light that an image should come to follow."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from trompe.generators.base import Pixels
from trompe.generators.illusion.visibility import Map, band, blurred, correlation

SIDE = 256


@dataclass(frozen=True)
class Target:
    lightness: Map
    """From 0 to 1."""
    _outlines: dict[int, tuple[Map, Map]] = field(default_factory=dict)

    @classmethod
    def of(cls, control: Pixels) -> Self:
        return cls(shrunk(control.astype(np.float64), SIDE) / 255)

    @classmethod
    def blotches(cls, rng: np.random.Generator) -> Self:
        """Soft noise, which has no outline to be taken for a shape."""
        noise = blurred(rng.random((SIDE // 4, SIDE // 4)), 2.5)
        return cls(shrunk(np.clip(0.5 + 0.35 * (noise - noise.mean()) / noise.std(), 0, 1), SIDE))

    @cached_property
    def band(self) -> Map:
        return band(self.lightness)

    def at(self, side: int) -> Map:
        return shrunk(self.lightness, side)

    def visibility(self, luminance: Map) -> float:
        return correlation(band(luminance), self.band)

    def step(self, luminance: Map) -> float:
        """How many grey levels the ground is lighter than the figure."""
        lightness = self.at(len(luminance))
        centred = lightness - lightness.mean()
        return float((centred * luminance).mean() / (centred.var() + 1e-9))

    def shortfall(self, luminance: Map, contrast: float) -> Map:
        """What to add for the whole outline to have a step of `contrast` grey levels.

        Visibility alone can be met by a few strong edges, which leave the shape unrecognisable.
        So stretches that have their step already are left alone, or even weakened a little.
        """
        side = len(luminance)
        if side not in self._outlines:
            edges = edges_of(self.at(side))
            self._outlines[side] = edges, blurred(edges**2, side / 20) + 1e-4
        edges, energy = self._outlines[side]
        step = blurred(edges_of(luminance) * edges, side / 20) / energy
        return np.asarray(np.clip(contrast - step, -0.3 * contrast, 2 * contrast) * edges)


def shrunk(values: NDArray[Any], side: int) -> NDArray[Any]:
    """Resizes a map to `side` pixels square. A smaller map is enlarged."""
    method = cv2.INTER_AREA if side < len(values) else cv2.INTER_LINEAR_EXACT
    return cv2.resize(values, (side, side), interpolation=method)


def edges_of(values: Map) -> Map:
    """What varies at the scale of a shape's outline."""
    return np.asarray(blurred(values, len(values) / 90) - blurred(values, len(values) / 12))
