"""How a benchmark's trials become the numbers and figures of a report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from trompe.errors import InputError
from trompe.evaluation.statistics.intervals import Estimate, mean, share

if TYPE_CHECKING:
    from trompe.evaluation.benchmarks.base import Benchmark
    from trompe.evaluation.figures import CaptionedFigure
    from trompe.evaluation.statistics.series import Series

Rows = list[dict[str, Any]]


class Measures:
    """The means of a benchmark's `scores`, with clustered intervals. A subclass can do more.

    A frame has a row for each reply of one observer in one condition.
    """

    compared: tuple[str, ...] = ()
    """The main measures, which `eval` prints and a report compares between runs."""
    broken_down: tuple[str, ...] = ()
    """Those that are given for each level of each factor. By default, the compared ones."""
    of_people: tuple[str, ...] = ()
    """Those that are given for each participant of a study. By default, the broken-down ones."""
    table_for_each_task = True

    def __init__(self, benchmark: "Benchmark") -> None:
        self.benchmark = benchmark
        self._own = benchmark.glossary.get("columns", {})
        self.compared = self.compared or ("accuracy", *self._own)
        self.broken_down = self.broken_down or self.compared
        self.of_people = self.of_people or self.broken_down

    def main(self, task: str) -> str:
        """The one measure that sums up a task. Tasks are compared only if they share it."""
        return self.compared[0]

    def correct(self, task: str) -> str:
        """The outcome that is 1 for a right answer and 0 for a wrong one."""
        return self.main(task)

    def outcomes(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Adds what each trial contributes to each measure, or NaN where it contributes nothing."""
        scores = map(self.benchmark.scores, trials["answer"], trials["truth"])
        found = pd.DataFrame(list(scores), index=trials.index, dtype=float)
        for name in found.columns.difference(["accuracy", *self._own]):
            raise InputError(
                f"The benchmark {self.benchmark.kind!r} scores {name!r}, which its glossary lacks; "
                f'add {{"columns": {{"{name}": {{"title": "...", "unit": "number"}}}}}}.'
            )
        return trials.assign(**found)

    def outcome_of(self, name: str) -> str:
        """The column of a frame that a measure is computed from."""
        return name

    def measure(self, name: str, frame: pd.DataFrame) -> Estimate:
        is_share = name not in self._own or self._own[name].get("unit") == "share"
        return (share if is_share else mean)(frame[name], frame["cluster"])

    def difference(self, name: str, first: pd.DataFrame, second: pd.DataFrame) -> Estimate:
        """Second minus first. The frames hold the same images in the same order."""
        return mean(second[name] - first[name], first["cluster"])

    def headline(self, frame: pd.DataFrame) -> dict[str, Any]:
        """A condition's row in the first table, and its fields in metrics.json."""
        return self.measured(self.compared, frame)

    def measured(self, names: Sequence[str], frame: pd.DataFrame) -> dict[str, Any]:
        """Those of the measures that the frame has outcomes for."""
        return {n: self.measure(n, frame) for n in names if self.outcome_of(n) in frame}

    def details(self, frame: pd.DataFrame) -> dict[str, Rows]:
        """The rows that a condition adds to each further table, and to metrics.json."""
        return {}

    def threshold(self, frame: pd.DataFrame) -> dict[str, Any]:
        """Further fields for the headline. They must be valid even for an adaptive run."""
        return {}

    def threshold_details(self, frame: pd.DataFrame, stopped: str | None) -> dict[str, Rows]:
        """Further `details`, valid even for an adaptive run. `stopped` is why such a run ended."""
        return {}

    def summary(self, headline: Mapping[str, Any]) -> list[str]:
        """Lines that `eval` prints below the main measures."""
        return []

    def factor(self, name: str, frame: pd.DataFrame) -> pd.Series:
        """The values that a factor is broken down by."""
        return frame[name]

    def figures(self, series: Sequence["Series"]) -> Iterator["CaptionedFigure"]:
        """The figures for series on the same images. Don't plot means of an `adaptive` series."""
        return iter(())
