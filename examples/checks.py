"""A texture: `trompe build slant --plugin examples/checks.py --set texture=checks`."""

from typing import Literal

import numpy as np

import trompe


@trompe.register
class Checks(trompe.Texture):
    """A chequerboard."""

    kind: Literal["checks"] = "checks"
    size: float = 0.1

    def pattern(self, rng, extent, **condition):
        # trompe mirrors a raster at its edges, so half a wave in each direction is enough.
        wave = np.cos(np.pi * (np.arange(16) + 0.5) / 16)
        center = tuple(rng.uniform(0, 1, 2))
        span = (self.size, self.size)
        return trompe.Raster(np.outer(wave, wave), span, outline=True, center=center)
