"""The walls between Voronoi cells."""

from typing import Literal

import numpy as np
from pydantic import Field

from trompe.generators.slant.patterns import Raster
from trompe.generators.slant.textures.base import (
    Size,
    Spread,
    Texture,
    as_outline,
    grid,
    random_discs,
)
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register

TEXELS_A_CELL = 28


@register
class Voronoi(Texture):
    kind: Literal["voronoi"] = "voronoi"
    size: Size = 0.17
    """The square root of a cell's mean area."""
    spread: Spread = 0.2
    """How unevenly the cells' seeds lie."""
    coverage: float = Field(0.3, ge=0.15, le=0.6)
    """The share of the surface that is dark."""

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Raster:
        from scipy import spatial

        from trompe.generators.slant.distances import to_segments  # numba is slow to import

        texel = self.size / TEXELS_A_CELL
        (rows, columns), (width, height) = grid(extent, texel)
        # Seeds keep apart as discs do, and run on past the raster, so that every cell in it closes.
        wider = extent._replace(u=width / 2 + 1.5 * self.size, v=height / 2 + 1.5 * self.size)
        packed = 0.45 * (1 - self.spread / 0.65)
        seeds, _ = random_discs(rng, wider, self.size * (packed / np.pi) ** 0.5, 0, packed)
        cells = spatial.Voronoi((seeds + np.array([width, height]) / 2) / texel)
        walls = np.array([wall for wall in cells.ridge_vertices if -1 not in wall])
        segments = cells.vertices[walls].reshape(-1, 4)
        distance = to_segments(segments, rows, columns, 0.4 * self.coverage * TEXELS_A_CELL + 2)
        return Raster(as_outline(distance, self.coverage), (width, height), outline=True)
