"""Measures of listing several shapes, or none. Each is defined in report/glossary.toml."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from trompe.evaluation.statistics import illusion
from trompe.evaluation.trials import Classes

COMPARED = BROKEN_DOWN = ("set_recall", "false_alarms", "exact_set")

measure, difference, details = illusion.measure, illusion.difference, illusion.details


def outcomes(trials: pd.DataFrame, classes: Mapping[str, Classes]) -> pd.DataFrame:
    """Adds what each trial contributes to each measure."""
    pairs = zip(trials["answer"], trials["truth"], strict=True)
    return trials.join(pd.DataFrame([_outcome(*pair) for pair in pairs], index=trials.index))


def headline(frame: pd.DataFrame) -> dict[str, Any]:
    return {name: measure(name, frame) for name in (*COMPARED, "control_alarms")}


def _outcome(answer: list[str] | None, truth: list[str]) -> dict[str, float]:
    said, there = set(answer or ()), set(truth)
    # A reply without an answer is no evidence of caution, so it is left out of the alarms.
    alarm = math.nan if answer is None else float(bool(said - there))
    return {
        "set_recall": len(said & there) / len(there) if there else math.nan,
        "false_alarms": alarm,
        "exact_set": float(answer is not None and said == there),
        "control_alarms": math.nan if there else alarm,
    }
