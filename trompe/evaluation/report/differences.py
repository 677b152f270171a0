"""What the paired comparisons allow a report to say about two series."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from trompe.errors import InputError
from trompe.evaluation.report.tables import glossary_of, text_of
from trompe.evaluation.statistics.intervals import Estimate
from trompe.evaluation.statistics.series import Series
from trompe.io.words import counted

CLEAR_P = 0.001
PROBABLE_P = 0.05
MIN_CLUSTERS = 6
"""With fewer clusters, a sign test gives p > 0.05 even if all of them differ the same way."""


class Measure(NamedTuple):
    name: str
    title: str
    unit: str | None
    better: str | None
    """Either "higher" or "lower", unless the glossary doesn't say."""

    @classmethod
    def of(cls, series: Series, name: str) -> Self:
        column = glossary_of([series.benchmark])["columns"][name]
        better = column.get("better")
        if isinstance(better, Mapping):
            better = better.get(series.condition.task)
        if better not in ("higher", "lower", None):
            raise InputError(
                f"The glossary of the benchmark {series.benchmark.kind!r} has better = {better!r} "
                f'for {name}; write "higher" or "lower".'
            )
        return cls(name, column["title"], column.get("unit"), better)

    @property
    def sign(self) -> int:
        return -1 if self.better == "lower" else 1


def judged_measures(series: Series) -> list[Measure]:
    """The task's main measure, and any other in which a run can be better."""
    main = series.measures.main(series.condition.task)
    measures = (Measure.of(series, name) for name in series.measures.compared)
    return [measure for measure in measures if measure.better or measure.name == main]


class Difference(NamedTuple):
    """A row of the paired comparisons, from the side of `subject`."""

    subject: Series
    other: Series
    measure: Measure
    change: Estimate
    """The subject minus the other."""
    images: int
    p: float

    @classmethod
    def of(cls, row: Mapping[str, Any], series: Mapping[str, Series]) -> Self:
        """`series` holds each series under the name that the rows give it."""
        first, second = series[row["first"]], series[row["second"]]
        measure = Measure.of(first, row["outcome"])
        return cls(second, first, measure, row["change"], row["images"], row["p_holm"])

    def turned(self) -> Self:
        value, low, high = self.change[:3]
        change = self.change._replace(value=-value, low=-high, high=-low)
        return self._replace(subject=self.other, other=self.subject, change=change)

    @property
    def lead(self) -> float:
        """Positive if the subject's score is the better one, or else the higher."""
        return self.measure.sign * self.change.value

    @property
    def is_shown(self) -> bool:
        return self.p < PROBABLE_P and self.change.df + 1 >= MIN_CLUSTERS

    @property
    def relation(self) -> str:
        """The words between the two names."""
        if not self.is_shown:
            return "can't be told apart from"
        ahead, behind = ("better", "worse") if self.measure.better else ("higher", "lower")
        surely = "clearly" if self.p < CLEAR_P else "probably"
        return f"is {surely} {ahead if self.lead > 0 else behind} than"

    def sentence(self, subject: str, other: str) -> str:
        """A sentence about this difference, which uses the given names for the two series."""
        both, images = f"{subject} and {other}", counted(self.images, "shared image")
        if self.is_shown:
            return f"{subject} {self.relation} {other}, by {self.size()}."
        if self.change.df + 1 < MIN_CLUSTERS:
            return f"{both} share too few {cluster_noun(self.subject)}s to be told apart."
        if not self.change.value and not self.change.stderr:
            return f"{both} score the same on {images}."
        return f"{both} can't be told apart. They differ by {self.size()}."

    def size(self) -> str:
        """The difference without its sign, and its evidence."""
        change = (self.turned() if self.change.value < 0 else self).change
        value, low, high = (text_of(number, self.measure.unit) for number in change[:3])
        p = text_of(self.p, "p")
        return (
            f"{value.replace('%', ' points')} (95% interval {low.rstrip('%')} to "
            f"{high.rstrip('%')}, on {counted(self.images, 'shared image')}, "
            f"p {p if p.startswith('<') else f'= {p}'})"
        )


def cluster_noun(series: Series) -> str:
    """What counts as one independent observation."""
    name = series.benchmark.cluster_name
    return "image" if name == "id" else name
