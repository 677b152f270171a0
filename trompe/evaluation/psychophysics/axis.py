"""An axis of difficulty, and an observer's replies along it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from trompe.evaluation.psychophysics.clusters import Interval
from trompe.evaluation.psychophysics.posterior import Trials, usable
from trompe.evaluation.psychophysics.threshold import Threshold, fit_side_bias, fit_threshold
from trompe.evaluation.statistics.intervals import NAN, share
from trompe.evaluation.statistics.measures import Rows

MAX_LEVELS = 12
RANGES = 10
"""More than MAX_LEVELS levels are pooled into this many ranges of equally many trials."""


class Axis(NamedTuple):
    """What makes the rows of a table easier or harder."""

    name: str
    level: pd.Series
    """For each row. Higher is easier, and a row at 0 or NaN has no place on the axis."""
    stratum: pd.Series
    """For each row. Among the rows of one level, an adaptive run takes turns among the strata."""
    chance: float = 0.5
    sides: tuple[str, str] | None = None
    """The two answers of a comparison. `level` is then negative where the first one is right."""


@dataclass(frozen=True)
class Psychometric:
    """Replies along an axis. `is_right` is 1, 0, or NaN for a reply that makes no choice."""

    axis: Axis
    is_right: pd.Series
    cluster: pd.Series

    @cached_property
    def trials(self) -> Trials:
        """A reply that makes no choice earns the chance level, as a forced guess would.

        Left out, it would lower the threshold of an observer that answers only when sure. Counted
        as wrong, it would put accuracy below chance, where no curve goes.
        """
        if self.axis.sides:
            return Trials.of_comparisons(self.axis.level, self._chose_second, self.cluster)
        credit = self.is_right.fillna(self.axis.chance)
        return Trials.of(self.axis.level, credit, self.cluster, self.axis.chance)

    @cached_property
    def threshold(self) -> Threshold:
        if self.axis.sides and self.axis.level[self.on_axis].gt(0).nunique() == 1:
            return Threshold(reason="all trials have the same right answer")
        found = fit_threshold(self.trials)
        if found.reason and 2 * self.guesses > self.on_axis.sum():
            return found._replace(reason=f"{found.reason}, and most replies make no choice")
        return found

    @cached_property
    def on_axis(self) -> np.ndarray:
        return usable(self.axis.level.abs().to_numpy(float))

    @property
    def guesses(self) -> int:
        return int(self.is_right[self.on_axis].isna().sum())

    def chose_first(self) -> pd.Series:
        """For a comparison: 1 or 0 for each reply on the axis that makes a choice, or else NaN."""
        return (1 - self._chose_second).where(self.on_axis & self.is_right.notna())

    def side_bias(self) -> Interval | None:
        """For a comparison that has a threshold. It is positive if the first side is favoured."""
        if not (curve := self.threshold.curve):
            return None
        chose = self._chose_second.where(self.on_axis)
        return fit_side_bias(self.axis.level, chose, self.cluster, curve.lapse)

    def points(self) -> Rows:
        """The accuracy at each level, beside that of the fitted curve."""
        trials, curve = self.trials, self.threshold.curve
        table = pd.DataFrame({"level": trials.level.round(9), "correct": trials.correct})
        is_few = table["level"].nunique() <= MAX_LEVELS
        ranges = table["level"] if is_few else pd.qcut(table["level"], RANGES, duplicates="drop")
        return [
            {
                "at": round(float(np.exp(np.log(part["level"]).mean())), 9),
                "replies": len(part),
                "forced_accuracy": share(part["correct"], trials.cluster[part.index]),
                "fitted": float(curve.accuracy(part["level"]).mean()) if curve else NAN,
            }
            for _, part in table.groupby(ranges, observed=True)
        ]

    @cached_property
    def _chose_second(self) -> pd.Series:
        return self.is_right.where(self.axis.level > 0, 1 - self.is_right).fillna(0.5)
