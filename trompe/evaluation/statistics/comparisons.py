"""Differences between series, measured on the images that both were shown."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from statsmodels.stats.multitest import multipletests

from trompe.evaluation.statistics.series import Series


def comparisons(series: Sequence[Series]) -> list[dict[str, Any]]:
    """A row for each pair of series and each measure. Holm's correction covers all the rows."""
    # Several people answer each image, so their trials can't be paired with another run's.
    # An adaptive run's images were chosen by its own answers, which would bias a difference.
    series = [one for one in series if "participant" not in one.trials[0] and not one.adaptive]
    frames = {
        one: one.frame.set_index("stimulus") for one in series if one.replies and not one.same_mask
    }
    rows: list[dict[str, Any]] = []
    for first, second in _pairs(list(frames)):
        shared = frames[first].index.intersection(frames[second].index)
        a, b = frames[first].loc[shared], frames[second].loc[shared]
        for name in first.measures.compared:
            column = first.measures.outcome_of(name)
            if column not in a or column not in b:
                continue
            images = int((a[column].notna() & b[column].notna()).sum())
            if images and (change := first.measures.difference(name, a, b)).df:
                names = {"first": _name(first), "second": _name(second)}
                rows.append({**names, "images": images, "outcome": name, "change": change})
    add_holm(rows)
    return rows


def add_holm(rows: Sequence[dict[str, Any]]) -> None:
    """Adds `p_holm` to each row whose `change` has an interval."""
    if tested := [row for row in rows if row["change"].df]:
        adjusted = multipletests([row["change"].p() for row in tested], method="holm")[1]
        for row, p in zip(tested, adjusted, strict=True):
            row["p_holm"] = float(p)


def _pairs(series: Sequence[Series]) -> Iterator[tuple[Series, Series]]:
    """Observers in the same condition, and each model's first condition with its others."""
    firsts: dict[tuple[str, str], Series] = {}
    for one in series:
        first = firsts.setdefault((one.about.model, one.measures.main(one.condition.task)), one)
        if first.condition != one.condition:
            yield first, one
    for first, second in itertools.combinations(series, 2):
        if first.condition == second.condition:
            yield first, second


def _name(series: Series) -> str:
    return f"{series.run}: {series.setting}"
