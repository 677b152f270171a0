"""A split's rows as a design, so that a limit can take equal shares of every factor's levels."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from trompe.dataset.balancing import balanced, scattered
from trompe.dataset.columns import Row
from trompe.evaluation.data.columns import DECIMALS, factors_in
from trompe.evaluation.trials import digest
from trompe.io.batches import batched

PRIORITY = (
    *("signal", "count", "shape", "sign", "texture", "fov", "slant", "scene", "textures"),
    *("scale", "tone", "mask"),
)
"""Where not all factors can be balanced, these come first. Controls are a level of the first."""
# These follow from another column, or were measured afterwards. Equal shares of their levels
# would pull the design's own factors out of balance.
DERIVED = {
    "signed_slant": ("curvature", "physical_slant", "optical_slant", "eye_distance"),
    "scene": ("scene_group",),
    "scale": ("difficulty",),
    "recipe": ("visibility", "attempt", "redrawn_for"),
}
MAX_LEVELS = 30
RANGES = 10
"""A factor with more than MAX_LEVELS numbers is cut into this many ranges of equally many rows."""


def limited(rows: Sequence[Row], limit: int) -> list[int]:
    """The places of `limit` rows. Limits nest, and an even one keeps pairs of curvatures whole."""
    if not rows:
        return []
    frame = pd.concat(map(_frame, batched(rows, 5000)), ignore_index=True)
    groups = _groups(frame)
    # Of equal rows, the ids decide, so the order of a table's lines plays no part.
    leads = frame.loc[groups.drop_duplicates().index].sort_values("lot")
    codes = [_codes(values) for values in _factors(frame, leads)]
    if "signal" in leads and (controls := leads["signal"].eq(0)).any():
        # Controls are scored apart, so each factor is balanced both among them and among the rest.
        codes = [np.unique(2 * levels + controls, return_inverse=True)[1] for levels in codes]
    codes = [levels for levels in codes if levels.any()] or [np.zeros(len(leads), np.int64)]
    turns = [scattered(int(levels.max()) + 1, axis) for axis, levels in enumerate(codes)]
    chosen = groups[leads.index[balanced(turns, limit + 1, np.stack(codes, axis=1))]]
    members = groups[groups.isin(chosen)]
    places: dict[int, list[int]] = {group: [] for group in chosen}
    for place, group in members.items():
        places[group].append(place)
    return list(_in_twos(list(places.values())))[:limit]


def _frame(rows: list[Row]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    lots = np.array([int(digest(id)[:15], 16) for id in frame["id"]])
    kept = [*factors_in(frame.columns), *frame.columns.intersection(["cluster", "signed_slant"])]
    return frame[kept].assign(lot=lots)


def _groups(frame: pd.DataFrame) -> pd.Series:
    """A number for each row, which the curvatures of one pattern share. Flat rows come last."""
    if "signed_slant" not in frame:
        return frame.index.to_series()
    sign = np.sign(frame["signed_slant"])
    pattern = [frame[name] for name in ("cluster", "fov") if name in frame]
    turn = frame.groupby([*pattern, sign], dropna=False).cumcount()
    groups = frame.groupby([*pattern, turn], dropna=False).ngroup()
    return groups[sign.replace(0, 2).sort_values(kind="stable").index]


def _factors(frame: pd.DataFrame, leads: pd.DataFrame) -> list[pd.Series]:
    """The levels of the first row of each group, with the factors in the order of PRIORITY."""
    derived = {name for source in DERIVED.keys() & {*frame} for name in DERIVED[source]}
    factors = {name: leads[name] for name in factors_in(frame.columns) if name not in derived}
    del factors["lot"]
    if "signed_slant" in frame:
        factors = _with_slants(factors, frame, leads)
    elif leads["cluster"].duplicated().any():
        factors["mask"] = leads["cluster"]
    names = [name for name in PRIORITY if name in factors]
    return [factors[name] for name in dict.fromkeys([*names, *factors])]


def _with_slants(
    factors: dict[str, pd.Series], frame: pd.DataFrame, leads: pd.DataFrame
) -> dict[str, pd.Series]:
    sizes = frame.filter(regex="_slant$").select_dtypes("number").abs().round(DECIMALS)
    # A design sets one of the two slants, and the other then takes more values.
    given = sizes.filter(["optical_slant", "signed_slant"]).dropna(axis=1)
    factors["slant"] = given[given.nunique().idxmin()][leads.index]
    for cue in factors.keys() & {*sizes}:
        factors[cue] = sizes[cue][leads.index]
        if sizes[cue].equals(sizes["signed_slant"]):
            del factors[cue]
    if len(frame) < 1.5 * len(leads):  # most rows have no partner of the other sign
        factors["sign"] = np.sign(leads["signed_slant"])
    return factors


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


def _in_twos(groups: list[list[int]]) -> Iterator[int]:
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
