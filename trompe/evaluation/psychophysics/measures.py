"""The measures of a benchmark whose rows lie along an axis of difficulty."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from trompe.evaluation.figures import CaptionedFigure, featured
from trompe.evaluation.psychophysics.axis import Axis, Psychometric
from trompe.evaluation.psychophysics.clusters import Interval
from trompe.evaluation.psychophysics.figure import Reference, curve_figure
from trompe.evaluation.psychophysics.threshold import Threshold, too_few
from trompe.evaluation.statistics.intervals import NAN, Estimate, share
from trompe.evaluation.statistics.measures import Measures, Rows
from trompe.evaluation.statistics.series import Series


class ThresholdMeasures(Measures, ABC):
    """Adds a threshold, its tables and its figure. The glossary needs `with_thresholds`."""

    @abstractmethod
    def axis(self, rows: pd.DataFrame, task: str) -> Axis | None:
        """The axis of these rows or trials, or None if they have none for this task."""

    @abstractmethod
    def is_right(self, frame: pd.DataFrame) -> pd.Series:
        """1 or 0 for each reply that chooses one of the alternatives, and NaN for any other."""

    def reference(self) -> Reference | None:
        """A curve that the figure shows beside the observers'."""
        return None

    def psychometric(self, frame: pd.DataFrame) -> Psychometric | None:
        axis = self.axis(frame, frame["task"].iloc[0]) if len(frame) else None
        return Psychometric(axis, self.is_right(frame), frame["cluster"]) if axis else None

    def threshold(self, frame: pd.DataFrame) -> dict[str, Any]:
        if not (replies := self.psychometric(frame)):
            return {}
        found = replies.threshold
        return {"threshold": as_estimate(found, frame), "threshold_reason": found.reason}

    def threshold_details(self, frame: pd.DataFrame, stopped: str | None) -> dict[str, Rows]:
        if not (replies := self.psychometric(frame)):
            return {}
        found = replies.threshold
        row = {
            "axis": replies.axis.name,
            "replies": int(replies.on_axis.sum()),
            "guesses": replies.guesses,
            "threshold": (threshold := as_estimate(found, frame)),
            "lapses": as_estimate(found.lapses, frame),
        }
        if sides := replies.axis.sides:
            row["side_bias"] = as_estimate(replies.side_bias(), frame)
            row[f"chose_{sides[0]}"] = share(replies.chose_first(), frame["cluster"])
        row["threshold_note"] = _in_words(threshold, found.reason) if found.reason else ""
        row |= {"stopped": stopped} if stopped else {}
        return {"thresholds": [row], "curve": replies.points()}

    def summary(self, headline: Mapping[str, Any]) -> list[str]:
        if "threshold" not in headline:
            return []
        column = self.benchmark.glossary["columns"]["threshold"]
        title = column["title"].lower() + (f" ({column['axis']})" if "axis" in column else "")
        return [f"{title} {_in_words(headline['threshold'], headline['threshold_reason'])}"]

    def figures(self, series: Sequence[Series]) -> Iterator[CaptionedFigure]:
        found = {one: self.psychometric(one.frame) for one in series}
        curves = {one: fit for one, fit in found.items() if fit and not too_few(fit.trials)}
        if shown := featured(list(curves)):
            named = {f"{one.run}: {one.setting}": curves[one] for one in shown}
            yield curve_figure(named, self.reference())


def as_estimate(found: Threshold | Interval | None, frame: pd.DataFrame) -> Estimate:
    """A value or an end that is unknown becomes NaN, so a bound has one end and no value."""
    if not found:
        return Estimate()
    value, low, high = (NAN if number is None else number for number in found[:3])
    has_interval = not (pd.isna(low) and pd.isna(high))
    return Estimate(value, low, high, df=frame["cluster"].nunique() - 1 if has_interval else 0)


def _in_words(threshold: Estimate, reason: str | None) -> str:
    value, low, high = ("" if pd.isna(number) else f"{number:.3g}" for number in threshold[:3])
    if value:
        return f"{value} [{low or 'below the hardest level'}, {high or 'above the easiest level'}]"
    return f"{f'above {low}' if low else f'below {high}' if high else 'not found'}: {reason}"
