"""PatchMatch (Barnes et al. 2009) on images of four 8-bit channels, and the vote that follows it.

A field gives, for each patch of a picture, the top and left of its source. The patches lie
`stride` pixels apart, so they overlap.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from trompe.generators.base import Pixels
from trompe.generators.slant.packing import split_mix

PATCH = 8
CHANNELS = 4
ROW = PATCH * CHANNELS  # one vector register

Field = NDArray[np.int32]


class Costs(NamedTuple):
    """Each is added to a patch's sum of squared differences."""

    height: float
    """For a source a whole picture higher or lower. It keeps the sky above the ground."""
    reuse: float
    """For each other patch from the same place. Without it the picture turns into wallpaper."""
    seam: float
    """For each neighbour whose source doesn't continue this one's."""


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def search(
    picture: Pixels, source: Pixels, field: Field, stride: int, reach: int, costs: Costs, seed: int
) -> None:
    """Improves the field in place, with random guesses up to `reach` pixels from the best."""
    count, side, (height, width, _) = len(field), len(picture), source.shape
    wanted, offered = picture.reshape(-1), source.reshape(-1)
    cell = 2 * stride  # so four patches start in a cell, if nothing is used twice
    uses = np.zeros((height // cell + 1, width // cell + 1), np.int32)
    for top, left in field.reshape(-1, 2):
        uses[top // cell, left // cell] += 1
    state, last = np.uint64(seed), count * count - 1
    for visit in range(2 * count * count):  # forwards, then backwards
        row, column = divmod(visit if visit <= last else 2 * last + 1 - visit, count)
        best_top, best_left = _continued(field, row, column, 0, 0, stride)
        uses[best_top // cell, best_left // cell] -= 1
        guesses = (
            (best_top, best_left),
            _continued(field, row, column, -1, 0, stride),
            _continued(field, row, column, 1, 0, stride),
            _continued(field, row, column, 0, -1, stride),
            _continued(field, row, column, 0, 1, stride),
        )
        least, radius, tried = np.inf, reach, 0
        while radius:
            if tried < len(guesses):
                top, left = guesses[tried]
            else:
                state, bits = split_mix(state)
                top = best_top + _within(bits, radius)
                left = best_left + _within(bits >> np.uint64(16), radius)
                radius //= 2
            top, left = min(max(top, 0), height - PATCH), min(max(left, 0), width - PATCH)
            tried += 1
            if tried > 1 and top == best_top and left == best_left:
                continue
            cost = costs.height * ((top - row * stride) / side) ** 2
            cost += costs.reuse * max(uses[top // cell, left // cell] - 3, 0)
            for their_top, their_left in guesses[1:]:
                cost += costs.seam * (top != their_top or left != their_left)
            if cost < least:
                here, there = (row * side + column) * stride, top * width + left
                cost += _distance(wanted, here, side, offered, there, width)
                if cost < least:
                    least, best_top, best_left = cost, top, left
        field[row, column, 0], field[row, column, 1] = best_top, best_left
        uses[best_top // cell, best_left // cell] += 1


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def vote(source: Pixels, field: Field, stride: int, window: NDArray[np.int32]) -> Pixels:
    """The picture that the field makes. `window` weighs a patch's pixels, along either side."""
    side, width = (len(field) - 1) * stride + PATCH, source.shape[1]
    offered, totals = source.reshape(-1), np.zeros(side * side * CHANNELS, np.int32)
    weights, coverage = np.empty(PATCH * ROW, np.int32), np.zeros(side, np.int32)
    for at in range(PATCH * ROW):
        weights[at] = window[at // ROW] * window[at % ROW // CHANNELS]
    for row in range(len(field)):
        for line in range(PATCH):
            coverage[row * stride + line] += window[line]
        for column in range(len(field)):
            top, left = field[row, column, 0], field[row, column, 1]
            for line in range(PATCH):
                # Unsigned, or numba would check each index for a sign and not vectorise.
                here = np.uint64(((row * stride + line) * side + column * stride) * CHANNELS)
                there = np.uint64(((top + line) * width + left) * CHANNELS)
                weight = np.uint64(line * ROW)
                for step in range(ROW):
                    k = np.uint64(step)
                    totals[here + k] += weights[weight + k] * offered[there + k]
    picture = np.empty((side, side, CHANNELS), np.uint8)
    for y in range(side):
        for x in range(side):
            share = 1 / (coverage[y] * coverage[x])
            for channel in range(CHANNELS):
                picture[y, x, channel] = totals[(y * side + x) * CHANNELS + channel] * share + 0.5
    return picture


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _continued(
    field: Field, row: int, column: int, down: int, across: int, stride: int
) -> tuple[int, int]:
    """The source that would continue a neighbour's. At the border, a patch is its own neighbour."""
    other_row = min(max(row + down, 0), len(field) - 1)
    other_column = min(max(column + across, 0), len(field) - 1)
    return (
        field[other_row, other_column, 0] + (row - other_row) * stride,
        field[other_row, other_column, 1] + (column - other_column) * stride,
    )


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _within(bits: np.uint64, radius: int) -> int:
    """A whole number from -radius to radius, from the lowest 16 of some random bits."""
    return (int(np.int64(bits & np.uint64(0xFFFF))) * (2 * radius + 1) >> 16) - radius


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _distance(
    first: Pixels, here: int, first_width: int, second: Pixels, there: int, second_width: int
) -> np.int32:
    """The sum of squared differences, kept in 32 bits so that it vectorises."""
    total = np.int32(0)
    for line in range(PATCH):
        a = np.uint64((here + line * first_width) * CHANNELS)
        b = np.uint64((there + line * second_width) * CHANNELS)
        for step in range(ROW):
            k = np.uint64(step)
            difference = np.int32(np.int32(first[a + k]) - np.int32(second[b + k]))
            total = np.int32(total + np.int32(difference * difference))
    return total
