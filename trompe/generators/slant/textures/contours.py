"""Parallel bars of uneven width and spacing."""

import math
from typing import Literal

import numpy as np

from trompe.generators.slant.patterns import Raster
from trompe.generators.slant.textures.base import Coverage, Orientation, Size, Spread, Texture
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register

TEXELS_A_BAR = 24
MAX_BARS = 256


@register
class Contours(Texture):
    kind: Literal["contours"] = "contours"
    size: Size = 0.12
    """From one bar to the next, on average."""
    spread: Spread = 0.5
    """Sizes are uniform within this share of their mean."""
    coverage: Coverage = 0.4
    """The share of the surface that is dark."""
    orientation: Orientation = 0.0
    """At zero they run across the fold, and converge."""

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Raster:
        bars = min(math.ceil(2 * math.hypot(extent.u, extent.v) / self.size) + 2, MAX_BARS)
        widths = rng.uniform(1 - self.spread, 1 + self.spread, (bars, 2))
        edges = (widths * [self.coverage, 1 - self.coverage]).cumsum()
        places = (np.arange(bars * TEXELS_A_BAR) + 0.5) * edges[-1] / (bars * TEXELS_A_BAR)
        after = np.searchsorted(edges, places)
        distance = np.minimum(edges[after] - places, places - np.append(edges, 0)[after - 1])
        field = np.where(after % 2, distance, -distance).astype(np.float32)[:, None]
        center = rng.uniform(-self.size, self.size)
        return Raster(field, (1.0, edges[-1] * self.size), True, self.orientation, (center, center))
