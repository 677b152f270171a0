"""One observer's trials in one condition, and all that is measured on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trompe.evaluation.scoring.trials import needs_follow_up, scored
from trompe.evaluation.statistics.measures import Measures
from trompe.evaluation.statistics.measures import Rows as Rows
from trompe.evaluation.trials import Condition, Trial

if TYPE_CHECKING:
    from trompe.evaluation.benchmarks.base import Baseline, Benchmark
    from trompe.evaluation.folder import About

MAX_NUMBERS = 13
"""A factor with more different numbers than this is cut into ranges."""
UNTYPED = ("answer", "reply", "earlier_reply", "prompt")
"""pandas would turn an answer of None into NaN, and refuses text that is not valid Unicode."""
MAX_NAMES = 100
"""A column with more different texts is no factor, unless the benchmark lists it as one."""


@dataclass(frozen=True, eq=False)
class Series:
    run: str
    about: "About"
    benchmark: "Benchmark"
    condition: Condition
    trials: list[Trial]
    same_mask: bool = False
    """An example had the query's own mask, so these trials are kept apart."""

    @property
    def measures(self) -> Measures:
        return self.benchmark.measures

    @property
    def setting(self) -> str:
        return f"{self.condition}{', same mask' * self.same_mask}{', adaptive' * self.adaptive}"

    @property
    def adaptive(self) -> bool:
        """Its rows were chosen near its threshold, so a mean over them would mislead."""
        return self._stopped is not None

    @property
    def _stopped(self) -> str | None:
        return (self.about.adaptive or {}).get(str(self.condition))

    @property
    def replies(self) -> int:
        return len(self.frame)

    def count(self, flag: str) -> int:
        """The replies that are `followed_up` or `from_reasoning`, or that `needs_follow_up`."""
        return _count(self.frame, flag)

    def replied(self) -> list[Trial]:
        """The trials without an error. An error says nothing about the observer."""
        return [trial for trial in self.trials if trial["status"] != "error"]

    @cached_property
    def columns(self) -> list[str]:
        """The dataset's columns, as its trials name them."""
        return self.benchmark.columns_in({name for trial in self.trials for name in trial})

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each reply, with its fields and outcomes, and its `stimulus` as a hash."""
        trials = self.replied()
        subjects = np.array([repr(self.benchmark.subject(trial)) for trial in trials], object)
        return self._outcomes(trials).assign(
            stimulus=pd.util.hash_array(subjects),
            needs_follow_up=list(map(needs_follow_up, trials)),
        )

    @cached_property
    def headline(self) -> dict[str, Any]:
        return self._headline_of(self.frame) | {"errors": len(self.trials) - self.replies}

    @cached_property
    def details(self) -> dict[str, Rows]:
        if not self.replies:
            return {}
        found = self.measures.threshold_details(self.frame, self._stopped)
        if self.adaptive:
            return found
        return self.measures.details(self.frame) | found | {"breakdown": list(self._breakdown())}

    def baseline(self, baseline: "Baseline") -> dict[str, Any]:
        """The headline of a baseline on the same trials."""
        random, fields = Random(0), ["task", "truth", "may_be_none", *self.columns]

        def answered(trial: Trial) -> Trial:
            asked = {name: trial[name] for name in fields if name in trial}
            return scored(asked | {"reply": str(baseline.reply(trial, random))}, self.benchmark)

        return self._headline_of(self._outcomes([*map(answered, self.replied())])) | {"errors": 0}

    def _outcomes(self, trials: list[Trial]) -> pd.DataFrame:
        if not trials:
            return pd.DataFrame({"status": []})
        given = pd.DataFrame(trials, dtype=object)
        typed = given.drop(columns=list(UNTYPED), errors="ignore").infer_objects()
        frame = self.measures.outcomes(given.assign(**typed))
        return frame.assign(
            cluster=pd.factorize(frame["cluster"])[0],
            followed_up=["follow_up" in trial for trial in trials],
            from_reasoning=["from_reasoning" in trial for trial in trials],
        )

    def _headline_of(self, frame: pd.DataFrame) -> dict[str, Any]:
        counts = {name: int((frame["status"] == name).sum()) for name in ("unparsed", "truncated")}
        measured = self.measures.headline(frame) if len(frame) and not self.adaptive else {}
        return {
            "replies": len(frame),
            **measured,
            **self.measures.threshold(frame),
            "followed_up": _count(frame, "followed_up"),
            **counts,
        }

    def _breakdown(self) -> Iterator[dict[str, Any]]:
        frame, known = self.frame, self.benchmark.factors
        names = [name for name in self.measures.broken_down if name in frame]
        narrow = frame[["cluster", *names]]
        for factor in filter(
            frame.__contains__, self.benchmark.factors_in([*self.columns, *known])
        ):
            if (values := _values(self.measures.factor(factor, frame))).nunique() < 2:
                continue
            if values.dtype != float and values.nunique() > MAX_NAMES and factor not in known:
                continue
            for level, part in narrow.groupby(levels(values), observed=True):
                measured = self.measures.measured(names, part)
                yield {"factor": factor, "level": str(level), "replies": len(part), **measured}


def _values(values: pd.Series) -> pd.Series:
    """Numbers as floats, and anything else as text, in which a blank cell is a level too."""
    if pd.api.types.is_numeric_dtype(values) and values.dtype != bool:
        return values.astype(float).round(4) + 0.0
    return values.map(str).where(values.notna(), "(blank)")


def _count(frame: pd.DataFrame, flag: str) -> int:
    return int(frame[flag].sum()) if len(frame) else 0


def levels(values: pd.Series) -> pd.Series:
    """Ordered labels for a factor. One with many numbers is cut into five equal ranges."""
    if values.dtype != float:
        return values
    values = values.round(4)
    if values.nunique() > MAX_NUMBERS:
        ranges, edges = pd.cut(values, 5, retbins=True)
        edges[0] = values.min()
        names = [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)]
        return ranges.cat.rename_categories(names) if len(set(names)) == 5 else ranges
    ordered = values.astype("category")
    return ordered.cat.rename_categories([f"{level:.15g}" for level in ordered.cat.categories])


def series_of(
    run: str, about: "About", benchmark: "Benchmark", trials: Iterable[Trial]
) -> list[Series]:
    groups: dict[tuple[Condition, bool], list[Trial]] = defaultdict(list)
    for trial in trials:
        groups[Condition.of(trial), trial.get("same_mask", False)].append(trial)
    order = {name: index for index, name in enumerate(about.planned)}
    ranked = sorted(groups, key=lambda group: (order.get(str(group[0]), 0), group[1]))
    return [Series(run, about, benchmark, c, groups[c, same], same) for c, same in ranked]
