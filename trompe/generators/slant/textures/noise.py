"""Noise whose amplitude falls as 1 / f, like that of natural images."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trompe.generators.slant.patterns import Raster
from trompe.generators.slant.textures.base import Size, Texture, as_grey, grid
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register

Field32 = NDArray[np.float32]

OCTAVES = 5


@register
class Noise(Texture):
    kind: Literal["noise"] = "noise"
    size: Size = 0.5
    """The longest wavelength. The shortest is five octaves below."""
    exponent: float = Field(1.0, ge=0, le=3)
    """Amplitude falls with frequency to this power."""

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Raster:
        def amplitude(frequency: Field32) -> Field32:
            in_band = (frequency >= 1) & (frequency <= 2**OCTAVES)
            return np.asarray(in_band * np.maximum(frequency, 1) ** -self.exponent, np.float32)

        field, span = filtered_noise(rng, extent, self.size, 3 * 2**OCTAVES, amplitude)
        return Raster(as_grey(field), span)


def filtered_noise(
    rng: np.random.Generator,
    extent: VisibleExtent,
    size: float,
    texels: int,
    amplitude: Callable[[Field32], Field32],
) -> tuple[Field32, tuple[float, float]]:
    """With so many texels, and frequencies in cycles, to each `size`."""
    from scipy import fft

    (rows, columns), span = grid(extent, size / texels)
    down = fft.fftfreq(rows, 1 / texels).astype(np.float32)
    across = fft.rfftfreq(columns, 1 / texels).astype(np.float32)
    spectrum = rng.standard_normal((rows, 2 * len(across)), np.float32).view(np.complex64)
    return fft.irfft2(spectrum * amplitude(np.hypot(down[:, None], across)), (rows, columns)), span
