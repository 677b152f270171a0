"""Irregular patches: band-limited noise, cut at a level."""

from typing import Literal

import numpy as np

from trompe.generators.slant.patterns import Raster
from trompe.generators.slant.textures.base import Coverage, Size, Spread, Texture, as_outline
from trompe.generators.slant.textures.noise import Field32, filtered_noise
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register


@register
class Blobs(Texture):
    kind: Literal["blobs"] = "blobs"
    size: Size = 0.16
    """From one blob to the next."""
    spread: Spread = 0.2
    """Sizes are uniform within this share of their mean."""
    coverage: Coverage = 0.35
    """The share of the surface that is dark."""

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Raster:
        def ring(frequency: Field32) -> Field32:
            return np.exp(-np.minimum(((frequency - 1) / (0.1 + self.spread)) ** 2, 30))

        field, span = filtered_noise(rng, extent, self.size, 16, ring)
        return Raster(as_outline(field / field.std(), self.coverage), span, outline=True)
