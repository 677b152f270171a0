"""Chooses the rows that a limit keeps. Builds, evaluations and studies all use this."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

# Unrelated irrational numbers, so that the factors are not correlated in a small sample.
STRIDES = (0.6180339887, 0.6457513111, 0.3166247904, 0.7958315233)
# A design with more combinations than this is nearly empty, and walking it would take long.
MAX_WALK = 2_000_000
# Choosing rows one by one is slow, and past this many a few rows more or less no longer matter.
MAX_SINGLE_CHOICES = 3000


def balanced(turns: Sequence[Sequence[int]], count: int, rows: Numbers | None = None) -> Numbers:
    """Chooses `count` rows of a design, with each factor's levels used about equally often.

    Args:
        turns: For each factor, the order in which its levels are used.
        count: How many rows to choose. A larger count starts with the same rows.
        rows: The rows that exist, each as its level of every factor. By default, every combination
            once. If combinations are missing or repeated, each choice is a row whose levels have
            been used least. If the factors can't all be balanced, the earlier ones have priority.

    Returns:
        Indices into `rows`, or by default into the list of all combinations of levels.
    """
    if rows is None:
        return _walk(turns, count)
    order = _in_walking_order(turns, rows)
    chosen = _least_used(rows[order], min(count, len(rows), MAX_SINGLE_CHOICES))
    rest = np.delete(order, chosen)
    if count > len(chosen):
        rest = rest[np.argsort(_occurrence(rows[rest, 0]), kind="stable")]
    return np.concatenate([order[chosen], rest])[:count]


def spread_order(count: int, axis: int = 0) -> list[int]:
    """The numbers below `count`, ordered so that the first few are always spread over the range."""
    points = (0.5 + np.arange(count) * STRIDES[axis % len(STRIDES)]) % 1
    return np.argsort(np.argsort(points)).tolist()  # type: ignore[no-any-return]


def _walk(turns: Sequence[Sequence[int]], count: int) -> Numbers:
    """The first `count` combinations, in a balanced order. Stored datasets depend on this order."""
    step = np.arange(count)
    cell = np.zeros(count, np.int64)
    rest = math.prod(map(len, turns))
    for order in turns:
        size = len(order)
        rest //= size
        cell = cell * size + np.asarray(order)[step % size]
        # Each level of this factor walks all of the rest, in strides that share no divisor with it.
        stride = next(k for k in itertools.count(size) if math.gcd(k, rest) == 1)
        step = (step % size + step // size * stride) % rest
    return cell


def _in_walking_order(turns: Sequence[Sequence[int]], rows: Numbers) -> Numbers:
    """Every combination comes once before any comes again. Ties keep the order of `rows`."""
    sizes = [len(order) for order in turns]
    walked = sum(cells <= MAX_WALK for cells in itertools.accumulate(sizes, int.__mul__))
    steps = np.argsort(_walk(turns[:walked], math.prod(sizes[:walked])))
    step = steps[np.ravel_multi_index(tuple(rows[:, :walked].T), sizes[:walked])]
    return np.lexsort((step, _occurrence(step)))


def _least_used(rows: Numbers, count: int) -> Numbers:
    """Takes, `count` times, the first free row whose levels have been taken least often."""
    first, *others = np.ascontiguousarray(rows.T)
    free = [np.flatnonzero(first == level) for level in range(first.max() + 1)]
    turns = np.array([0.0 if len(places) else math.inf for places in free])
    uses = [np.zeros(levels.max() + 1, np.int64) for levels in others]
    chosen = np.empty(count, np.int64)
    for number in range(count):
        places = np.concatenate([free[level] for level in np.flatnonzero(turns == turns.min())])
        for levels, used in zip(others, uses, strict=True):
            times = used[levels[places]]
            places = places[times == times.min()]
        chosen[number] = place = places.min()
        for levels, used in zip(others, uses, strict=True):
            used[levels[place]] += 1
        level = first[place]
        free[level] = free[level][free[level] != place]
        turns[level] += 1 if len(free[level]) else math.inf
    return chosen


def _occurrence(values: Numbers) -> Numbers:
    """For each value, how many times it has come before."""
    order = np.argsort(values, kind="stable")
    before = np.empty_like(order)
    before[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return before
