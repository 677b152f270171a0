"""Finds the dark ellipses in an image, and measures them to a fraction of a pixel."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Only nearly full pixels join a core, so that dots which almost touch stay apart.
CORE_INK = 0.9
PIXEL_VARIANCE = 1 / 12
MIN_WIDTH = 2.5
"""Pixels. A narrower element has too few full pixels to be measured."""
MAX_AREA_ERROR = 0.01
"""How far an element's area may lie from that of an ellipse with the same second moments."""
MIN_SHARE = 0.2


class Ellipses(NamedTuple):
    """Centres and second moments in pixels, from the middle of the image. y runs down."""

    x: Floats
    y: Floats
    xx: Floats
    xy: Floats
    yy: Floats

    def where(self, kept: NDArray[Any]) -> "Ellipses":
        return Ellipses(*(values[kept] for values in self))


def find_ellipses(grey: NDArray[np.uint8]) -> Ellipses:
    """Measures the whole, separate ellipses that are darker than their background.

    Args:
        grey: An image with one channel, whose edges are antialiased.

    Returns:
        The ellipses. Shapes of other kinds, and those that the frame cuts, are left out. There are
        none if they hold little of the image's ink, since they are then ellipses by accident.

    Example:
        >>> dots = find_ellipses(np.asarray(row["image"]))
        >>> widths = 4 * np.sqrt(dots.xx)
    """
    height, width = grey.shape
    dark, light = float(grey.min()), float(grey.max())
    cores = (grey < light - CORE_INK * (light - dark)).astype(np.uint8)
    count, labels = cv2.connectedComponents(cores, connectivity=4)
    # A pixel between two cores has two owners. Elsewhere both are the same.
    highest = _grown(labels)
    lowest = count - _grown((count - labels) * cores)
    pixels = np.flatnonzero((highest > 0) & (grey < light))
    first, second = highest.ravel()[pixels], lowest.ravel()[pixels]
    ink, rows = (light - grey.ravel()[pixels]) / (light - dark), pixels // width
    x, y = pixels - rows * width - (width - 1) / 2, rows - (height - 1) / 2

    shared = np.flatnonzero(first != second)
    sums = _sums(first, ink * (first == second), x, y, count)
    owners, ink, x, y = (first[shared], second[shared]), ink[shared], x[shared], y[shared]
    shares = np.full((2, len(shared)), 0.5)
    for _ in range(3):
        parts = zip(owners, shares, strict=True)
        total = sums + sum(_sums(owner, ink * share, x, y, count) for owner, share in parts)
        found = _ellipses(total)
        shares = np.array([_coverage(found.where(owner), x, y) for owner in owners])
        shares /= shares.sum(0)

    area, (_, _, xx, xy, yy) = total[0], found
    least_variance = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    ellipse_area = 4 * np.pi * np.sqrt(np.abs(xx * yy - xy**2))
    kept = least_variance > (MIN_WIDTH / 4) ** 2
    kept &= np.abs(ellipse_area - area) < MAX_AREA_ERROR * area
    kept[np.concatenate([highest[0], highest[-1], highest[:, 0], highest[:, -1]])] = False
    typical = area[kept].sum() * (light - dark) > MIN_SHARE * (light - grey).sum()
    return found.where(kept & typical)


def _grown(labels: NDArray[Any]) -> NDArray[np.int32]:
    """Spreads labels over two more pixels. The nearer one wins, or else the higher."""
    square = np.ones((3, 3), np.uint8)
    once = cv2.dilate(labels.astype(np.float32), square)
    return np.where(once > 0, once, cv2.dilate(once, square)).astype(np.int32)


def _sums(owner: NDArray[Any], ink: Floats, x: Floats, y: Floats, count: int) -> Floats:
    """Each owner's moments about the middle of the image, up to the second."""
    ink_x, ink_y, owner = ink * x, ink * y, owner.astype(np.intp)
    terms = ink, ink_x, ink_y, ink_x * x, ink_x * y, ink_y * y
    return np.array([np.bincount(owner, term, count) for term in terms], float)


def _ellipses(sums: Floats) -> Ellipses:
    x, y, xx, xy, yy = sums[1:] / np.maximum(sums[0], 1e-9)
    return Ellipses(x, y, xx - x * x - PIXEL_VARIANCE, xy - x * y, yy - y * y - PIXEL_VARIANCE)


def _coverage(found: Ellipses, x: Floats, y: Floats) -> Floats:
    """Roughly how much of each pixel its ellipse covers, from the distance to the edge."""
    dx, dy = x - found.x, y - found.y
    normal_x, normal_y = found.yy * dx - found.xy * dy, found.xx * dy - found.xy * dx
    determinant = np.maximum(found.xx * found.yy - found.xy**2, 1e-6)
    # Measured in standard deviations, in which the edge lies at 2.
    radius = np.sqrt(np.abs(dx * normal_x + dy * normal_y) / determinant)
    outside = (radius - 2) * radius * determinant / (np.hypot(normal_x, normal_y) + 1e-9)
    return np.asarray(np.clip(0.55 - outside, 0.001, 1))
