"""Random sequential adsorption: discs are dropped one by one, and kept where they fit."""

import numba
import numpy as np
from numpy.typing import NDArray

# A coverage of 0.51 takes about 200 drops a disc. The bound ends the rare pattern that jams first.
MAX_DROPS_PER_DISC = 5000


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def pack_discs(
    seed: int, radii: NDArray[np.float64], width: float, height: float
) -> NDArray[np.float64]:
    """Centres on a torus for as many of the discs as fit. They must come largest first."""
    # A bin is either covered, or lists the discs that could touch one dropped in it.
    across, down = int(2 * width / radii[-1]) + 1, int(2 * height / radii[-1]) + 1
    step_u, step_v = width / across, height / down
    covered = np.zeros(down * across, np.bool_)
    first = np.full(down * across, -1, np.int32)
    spans = (2 * radii / min(step_u, step_v)).astype(np.int64) + 1
    links = np.empty((((2 * spans + 1) ** 2).sum(), 2), np.int32)
    centers = np.empty((len(radii), 2))
    placed = linked = 0
    state = np.uint64(seed)
    for _ in range(MAX_DROPS_PER_DISC * len(radii)):
        state, bits = split_mix(state)
        x = (bits >> np.uint64(32)) * (across / 2**32)
        y = (bits & np.uint64(2**32 - 1)) * (down / 2**32)
        column, row = int(x), int(y)
        if covered[row * across + column]:
            continue
        u, v, radius = x * step_u, y * step_v, radii[placed]
        link = first[row * across + column]
        while link >= 0:
            other = links[link, 0]
            du, dv = abs(u - centers[other, 0]), abs(v - centers[other, 1])
            if min(du, width - du) ** 2 + min(dv, height - dv) ** 2 < (radius + radii[other]) ** 2:
                break
            link = links[link, 1]
        if link >= 0:
            continue
        centers[placed] = u, v
        for j in range(row - spans[placed], row + spans[placed] + 1):
            for i in range(column - spans[placed], column + spans[placed] + 1):
                du, dv = abs((i + 0.5) * step_u - u), abs((j + 0.5) * step_v - v)
                cell = j % down * across + i % across
                if (du + step_u / 2) ** 2 + (dv + step_v / 2) ** 2 < (radius + radii[-1]) ** 2:
                    covered[cell] = True
                elif max(du - step_u / 2, 0) ** 2 + max(dv - step_v / 2, 0) ** 2 < 4 * radius**2:
                    links[linked, 0], links[linked, 1] = placed, first[cell]
                    first[cell] = linked
                    linked += 1
        placed += 1
        if placed == len(radii):
            break
    return centers[:placed]


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def split_mix(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The next state and output of SplitMix64."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))
