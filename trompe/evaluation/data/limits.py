"""Chooses the rows for `--limit`, with equal shares of every factor's levels."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from trompe.dataset.balancing import balanced, spread_order
from trompe.dataset.columns import Row
from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.trials import DECIMALS, digest

MAX_LEVELS = 30
RANGES = 10
"""A factor with more than MAX_LEVELS numbers is cut into this many ranges of equally many rows."""


def limited(rows: Sequence[Row], limit: int, benchmark: Benchmark) -> list[int]:
    """The indices of `limit` rows, which include those of any smaller limit.

    An even limit keeps pairs of rows together.
    """
    if not rows:
        return []
    frame = pd.DataFrame(rows)
    groups = benchmark.limit_groups(frame)
    # Ids break ties, so that the order of a table's lines doesn't matter.
    leads = frame.loc[groups.drop_duplicates().index]
    leads = leads.sort_values("id", key=lambda ids: ids.map(digest))
    codes = [_codes(values) for values in benchmark.limit_factors(frame, leads)]
    if "signal" in leads and (controls := leads["signal"].eq(0)).any():
        # Controls are scored apart, so each factor is balanced both among them and among the rest.
        codes = [np.unique(2 * levels + controls, return_inverse=True)[1] for levels in codes]
    codes = [levels for levels in codes if levels.any()] or [np.zeros(len(leads), np.int64)]
    turns = [spread_order(int(levels.max()) + 1, axis) for axis, levels in enumerate(codes)]
    chosen = groups[leads.index[balanced(turns, limit + 1, np.stack(codes, axis=1))]]
    members = groups[groups.isin(chosen)]
    places: dict[int, list[int]] = {group: [] for group in chosen}
    for place, group in members.items():
        places[group].append(place)
    return list(_keeping_pairs(list(places.values())))[:limit]


def _codes(values: pd.Series) -> np.ndarray:
    """A number from 0 for each level. A missing value is a level too."""
    if pd.api.types.is_numeric_dtype(values):
        values = values.astype(float).round(DECIMALS)
        if values.nunique() > MAX_LEVELS:
            values = pd.qcut(values, RANGES, labels=False, duplicates="drop")
    else:
        values = values.map(str)
        if values.is_unique and len(values) > MAX_LEVELS:  # names, and not levels
            return np.zeros(len(values), np.int64)
    return np.asarray(pd.factorize(values, sort=True, use_na_sentinel=False)[0], np.int64)


def _keeping_pairs(groups: list[list[int]]) -> Iterator[int]:
    """A row without a partner waits for another, so that no pair straddles an even limit."""
    single: list[int] = []
    for places in groups:
        paired = len(places) - len(places) % 2
        yield from places[:paired]
        single += places[paired:]
        if len(single) == 2:
            yield from single
            single = []
    yield from single
