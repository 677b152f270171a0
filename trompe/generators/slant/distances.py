"""The distance from each texel to the nearest of some line segments."""

import numba
import numpy as np
from numpy.typing import NDArray


@numba.njit(cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def to_segments(
    segments: NDArray[np.float64], rows: int, columns: int, limit: float
) -> NDArray[np.float32]:
    """Segments are rows of (x, y, x, y). All is in texels, and distances stop at `limit`."""
    squared = np.full((rows, columns), limit**2, np.float32)
    for x0, y0, x1, y1 in segments:
        dx, dy = x1 - x0, y1 - y0
        per_length = 1 / (dx * dx + dy * dy + 1e-12)
        left, right = max(int(min(x0, x1) - limit), 0), min(int(max(x0, x1) + limit) + 2, columns)
        for row in range(max(int(min(y0, y1) - limit), 0), min(int(max(y0, y1) + limit) + 2, rows)):
            for column in range(left, right):
                x, y = column - x0, row - y0
                share = min(max((x * dx + y * dy) * per_length, 0.0), 1.0)
                gap = (x - share * dx) ** 2 + (y - share * dy) ** 2
                squared[row, column] = min(squared[row, column], gap)
    return np.sqrt(squared)
