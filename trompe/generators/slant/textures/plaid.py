"""Two sets of evenly spaced bars at right angles."""

import math
from typing import Literal

import numpy as np

from trompe.generators.slant.patterns import Raster
from trompe.generators.slant.textures.base import Coverage, Orientation, Size, Texture
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register

TEXELS = 16


@register
class Plaid(Texture):
    kind: Literal["plaid"] = "plaid"
    size: Size = 0.18
    """From one bar to the next."""
    coverage: Coverage = 0.45
    """The share of the surface that is dark."""
    orientation: Orientation = 0.0
    """Degrees by which the pattern is turned anticlockwise."""

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Raster:
        # A quarter of one cell, from the middle of its bars to the middle of its gap.
        to_bar = (np.arange(TEXELS) + 0.5) / TEXELS - (1 - math.sqrt(1 - self.coverage))
        field = np.minimum.outer(to_bar, to_bar).astype(np.float32)
        u, v = rng.uniform(0, self.size, 2)
        return Raster(field, (self.size / 2, self.size / 2), True, self.orientation, (u, v))
