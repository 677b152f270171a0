"""Perlin's gradient noise."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trompe.generators.slant.patterns import Raster
from trompe.generators.slant.textures.base import Size, Texture, as_grey, grid
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register

TEXELS_A_CELL = 6


@register
class Perlin(Texture):
    kind: Literal["perlin"] = "perlin"
    size: Size = 0.1
    """A cell of the coarsest octave."""
    octaves: int = Field(2, ge=1, le=5)
    """How many layers of noise are added, each twice as fine as the last."""

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Raster:
        shape, span = grid(extent, self.size / TEXELS_A_CELL / 2 ** (self.octaves - 1))
        field = np.zeros(shape, np.float32)
        for octave in range(self.octaves):
            texels = TEXELS_A_CELL * 2**octave
            (rows, down), (columns, across) = (_weights(n, texels, rng.random()) for n in shape)
            angles = 2 * np.pi * rng.random((rows.shape[1], columns.shape[1]), np.float32)
            field += 2**octave * (
                rows @ np.cos(angles) @ across.T + down @ np.sin(angles) @ columns.T
            )
        return Raster(as_grey(field), span)


def _weights(count: int, texels: int, phase: float) -> tuple[NDArray[np.float32], ...]:
    """Along one axis, each node's weight at each texel, alone and times the way from the node."""
    nodes = np.arange(math.ceil(count / texels) + 2)
    way = (np.arange(count)[:, None] / texels + phase - nodes).astype(np.float32)
    near = np.maximum(1 - np.abs(way), 0)
    weight = near**3 * (near * (near * 6 - 15) + 10)
    return weight, weight * way
