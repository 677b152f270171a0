"""What lies behind each pixel, and the aperture that hides the corners."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from trompe.generators.base import Pixels
from trompe.generators.slant.surfaces import Floats
from trompe.generators.slant.view import View

DEPTH_ZERO = 32768
DEPTH_STEPS = 2048
SURROUND = 128


def depth_and_normals(view: View, size: int) -> tuple[NDArray[np.uint16], Pixels]:
    """At the centre of each pixel. Both are zero outside an aperture."""
    x, y = _centers(size)
    cos, sin = view.turn
    # Without tilt every row is the same, and one will do.
    seen = view.cast(view.turned(x, y if sin else y[:1])[0])
    z, slope = np.nan_to_num(seen.z), np.nan_to_num(seen.slope)
    normal = (
        np.dstack([-slope * cos, -slope * sin, np.ones_like(slope)]) / np.hypot(1, slope)[..., None]
    )
    shown = x**2 + y**2 <= 1 if view.round else np.ones((size, size), bool)
    depth = (DEPTH_ZERO - DEPTH_STEPS * z).round().clip(1, 65535).astype(np.uint16)
    return depth * shown, (127.5 * (normal + 1)).round().astype(np.uint8) * shown[..., None]


def through_aperture(image: Pixels) -> Pixels:
    inside, surround = _aperture(len(image))
    return np.asarray(cv2.add(cv2.multiply(image, inside, scale=1 / 255), surround), np.uint8)


@lru_cache(4)
def _aperture(size: int) -> tuple[Pixels, Pixels]:
    inside = np.clip((1 - np.hypot(*_centers(size))) * size / 2 + 0.5, 0, 1)
    surround = SURROUND * (1 - inside)
    return (255 * inside).round().astype(np.uint8), surround.round().astype(np.uint8)


def _centers(size: int) -> tuple[Floats, Floats]:
    steps = (np.arange(size) + 0.5) * 2 / size - 1
    return steps[None, :], -steps[:, None]
