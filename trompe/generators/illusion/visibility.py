"""Measures how plainly a picture shows its mask."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trompe.generators.base import Pixels

SIDE = 64

Map = NDArray[np.float64]


def visibility(picture: Pixels, mask: Pixels) -> float:
    """The correlation of their luminance, shrunk and band-passed to the scale of a shape."""
    return round(correlation(band(grey(picture)), band(grey(mask))), 4)


def visibility_in(maps: Sequence[NDArray[Any]], mask: Pixels) -> float:
    """Like `visibility`, for a cue with several components, such as hue. It is from 0 to 1."""
    bands, wanted = [band(values) for values in maps], band(mask)
    # The change from ground to figure that fits best.
    fitted = [np.vdot(values, wanted) * wanted for values in bands]
    return round(correlation(np.stack(bands), np.stack(fitted)), 4)


def correlation(first: Map, second: Map) -> float:
    """The correlation of two maps whose means are zero, or 0 if one is blank."""
    norm = np.sqrt(np.square(first).sum() * np.square(second).sum())
    return float((first * second).sum() / norm) if norm > 1e-6 else 0.0


def band(values: NDArray[Any]) -> Map:
    """Shrinks a map to SIDE pixels, and band-passes it to the scales of a shape's outline."""
    small = cv2.resize(values, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float64)
    passed = blurred(small, 1) - blurred(small, 4)
    return np.asarray(passed - passed.mean(), np.float64)


def blurred(values: NDArray[Any], sigma: float) -> NDArray[Any]:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def grey(pixels: Pixels) -> NDArray[Any]:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
