"""Draws and spaces discs and strokes. Positions are x and y, in pixels from the top left."""

import numba
import numpy as np
from numpy.typing import NDArray

from trompe.generators.base import Pixels

Floats = NDArray[np.float64]


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def draw_marks(
    picture: Pixels, centers: Floats, halves: Floats, radii: Floats, colours: Floats
) -> None:
    """Draws smooth lines with round ends, from center - half to center + half.

    A line whose half is zero is a disc. A colour has a value for each channel of the picture.
    """
    size = len(picture)
    for mark in range(len(centers)):
        x, y, radius = centers[mark, 0] - 0.5, centers[mark, 1] - 0.5, radii[mark] + 0.5
        half_x, half_y = halves[mark, 0], halves[mark, 1]
        inverse = 1 / (half_x**2 + half_y**2 + 1e-12)
        wide, high = abs(half_x) + radius, abs(half_y) + radius
        for row in range(max(int(y - high), 0), min(int(y + high) + 1, size)):
            for column in range(max(int(x - wide), 0), min(int(x + wide) + 1, size)):
                along = ((column - x) * half_x + (row - y) * half_y) * inverse
                along = min(max(along, -1.0), 1.0)
                away = np.sqrt((column - x - along * half_x) ** 2 + (row - y - along * half_y) ** 2)
                cover = min(radius - away, 1.0)
                if cover > 0:
                    for channel in range(picture.shape[2]):
                        old = picture[row, column, channel]
                        new = old + cover * (colours[mark, channel] - old)
                        picture[row, column, channel] = min(max(new, 0.0), 255.0) + 0.5


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def spaced(points: Floats, distance: float, size: int) -> NDArray[np.bool_]:
    """Which points to keep. In order, a point is kept if it is `distance` from all kept so far."""
    cell = distance / np.sqrt(2)  # so that it holds one point at most
    held = np.full((int(size / cell) + 5, int(size / cell) + 5), -1, np.int32)
    kept = np.zeros(len(points), np.bool_)
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        row, column = int(y / cell) + 2, int(x / cell) + 2
        is_free = held[row, column] < 0
        for near in range(25):
            if not is_free:
                break
            other = held[row - 2 + near // 5, column - 2 + near % 5]
            if other >= 0:
                is_free = (x - points[other, 0]) ** 2 + (y - points[other, 1]) ** 2 >= distance**2
        if is_free:
            kept[point], held[row, column] = True, point
    return kept
