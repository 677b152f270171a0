"""One observer's trials in one condition, and all that is measured on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import Any, Protocol

import numpy as np
import pandas as pd

from trompe.evaluation.data.columns import columns_in, factors_in
from trompe.evaluation.folder import About
from trompe.evaluation.observers.baselines import Rule
from trompe.evaluation.scoring.trials import needs_follow_up, scored
from trompe.evaluation.shelf import Shelf
from trompe.evaluation.statistics import illusion, shapes, slant
from trompe.evaluation.statistics.intervals import Estimate
from trompe.evaluation.trials import Classes, Condition, Trial, subject_of
from trompe.io.batches import batched

MAX_NUMBERS = 13
"""A factor with more is cut into ranges."""
MAX_NAMES = 100
"""A column with more is free text, unless it is one of CLASSES."""
CLASSES = ("subset", "shape", "scene", "textures", "photo")
AT_ONCE = 5000
ASKED = ("cluster", "task", "truth", "subset", "shape", "scene", "signal", "may_be_none")
KEPT = ("status", "task", "participant", "list", "fits", "convexity", "mode")
Rows = list[dict[str, Any]]


class Measures(Protocol):
    """What the module of each benchmark offers."""

    @property
    def COMPARED(self) -> tuple[str, ...]: ...
    @property
    def BROKEN_DOWN(self) -> tuple[str, ...]: ...
    def outcomes(self, trials: pd.DataFrame, classes: Mapping[str, Classes]) -> pd.DataFrame: ...
    def measure(self, name: str, frame: pd.DataFrame) -> Estimate: ...
    def difference(self, name: str, first: pd.DataFrame, second: pd.DataFrame) -> Estimate: ...
    def headline(self, frame: pd.DataFrame) -> dict[str, Any]: ...
    def details(self, frame: pd.DataFrame) -> dict[str, Rows]: ...


MEASURES: dict[str, Measures] = {"slant": slant, "illusion": illusion, "shapes": shapes}


@dataclass(frozen=True, eq=False)
class Series:
    run: str
    about: About
    condition: Condition
    trials: Shelf
    same_mask: bool = False
    """An example had the query's own mask, so these trials are kept apart."""

    @property
    def measures(self) -> Measures:
        return MEASURES[self.about.benchmark]

    @property
    def setting(self) -> str:
        return f"{self.condition}{', same mask' * self.same_mask}"

    @property
    def replies(self) -> int:
        return len(self.frame)

    def count(self, flag: str) -> int:
        """The replies that are `followed_up` or `from_reasoning`, or that `needs_follow_up`."""
        return _count(self.frame, flag)

    def replied(self) -> Iterator[Trial]:
        """An error says nothing about the observer, so it enters no measure."""
        return (trial for trial in self.trials if trial["status"] != "error")

    @cached_property
    def columns(self) -> list[str]:
        """The dataset's columns, as its trials name them."""
        return columns_in({name for trial in self.trials for name in trial})

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each reply, with its factors and outcomes and none of its text."""

        def part(trials: list[Trial]) -> pd.DataFrame:
            subjects = np.array([repr(subject_of(trial)) for trial in trials], object)
            return self._outcomes(trials).assign(stimulus=pd.util.hash_array(subjects))

        return _joined(map(part, batched(self.replied(), AT_ONCE)))

    @cached_property
    def headline(self) -> dict[str, Any]:
        return self._headline_of(self.frame) | {"errors": len(self.trials) - self.replies}

    @cached_property
    def details(self) -> dict[str, Rows]:
        if not self.replies:
            return {}
        return self.measures.details(self.frame) | {"breakdown": list(self._breakdown())}

    def baseline(self, rule: Rule) -> dict[str, Any]:
        """The headline of a trivial observer on the same trials."""
        classes, random = self.about.classes, Random(0)

        def answered(trial: Trial) -> Trial:
            asked = {name: trial[name] for name in ASKED if name in trial}
            reply = rule.reply(trial, classes.get(trial.get("subset", ""), Classes()), random)
            return scored(asked | {"reply": str(reply)}, classes)

        lots = batched(map(answered, self.replied()), AT_ONCE)
        return self._headline_of(_joined(map(self._outcomes, lots))) | {"errors": 0}

    def _outcomes(self, trials: list[Trial]) -> pd.DataFrame:
        """Only the factors, the outcomes and the fields in KEPT stay in memory."""
        given = pd.DataFrame(trials, dtype=object)
        kept = {*KEPT, *factors_in(given.columns)}
        kept |= {"truth", "answer"} if self.about.benchmark == "slant" else set()
        given = given.assign(**given[[*kept & {*given} - {"answer"}]].infer_objects())
        frame = self.measures.outcomes(given, self.about.classes).drop(columns=[*{*given} - kept])
        # Copied column by column, since a view of one would keep the text of all.
        columns = {name: values.infer_objects().copy() for name, values in frame.items()}
        return pd.DataFrame(columns).assign(
            cluster=pd.util.hash_array(given["cluster"].to_numpy()),
            followed_up=["follow_up" in trial for trial in trials],
            from_reasoning=["from_reasoning" in trial for trial in trials],
            needs_follow_up=list(map(needs_follow_up, trials)),
        )

    def _headline_of(self, frame: pd.DataFrame) -> dict[str, Any]:
        counts = {name: int((frame["status"] == name).sum()) for name in ("unparsed", "truncated")}
        measured = self.measures.headline(frame) if len(frame) else {}
        return {
            "replies": len(frame),
            **measured,
            "followed_up": _count(frame, "followed_up"),
            **counts,
        }

    def _breakdown(self) -> Iterator[dict[str, Any]]:
        frame = self.frame
        names = [name for name in self.measures.BROKEN_DOWN if name in frame]
        narrow = frame[["cluster", *names]]
        for factor in factors_in([*self.columns, "curvature"]):
            if factor not in frame or (values := _values(frame, factor)).nunique() < 2:
                continue
            if values.dtype != float and values.nunique() > MAX_NAMES and factor not in CLASSES:
                continue
            for level, part in narrow.groupby(levels(values), observed=True):
                measured = {name: self.measures.measure(name, part) for name in names}
                yield {"factor": factor, "level": str(level), "replies": len(part), **measured}


def _values(frame: pd.DataFrame, factor: str) -> pd.Series:
    """Numbers as floats, and anything else as text, in which a blank cell is a level too."""
    values = frame[factor]
    if pd.api.types.is_numeric_dtype(values) and values.dtype != bool:
        return values.astype(float).round(4) + 0.0
    values = values.map(str).where(values.notna(), "(blank)")
    if factor == "photo" and "scene" in frame and "recipe" in frame:
        return frame["scene"] + "/" + values  # two scenes may each have a photograph of one name
    return values


def _count(frame: pd.DataFrame, flag: str) -> int:
    return int(frame[flag].sum()) if len(frame) else 0


def _joined(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    if not (parts := list(frames)):
        return pd.DataFrame({"status": []})
    frame = pd.concat(parts, ignore_index=True)
    return frame.assign(cluster=pd.factorize(frame["cluster"])[0])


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


def series_of(run: str, about: About, trials: Iterable[Trial]) -> list[Series]:
    groups: dict[tuple[Condition, bool], Shelf] = defaultdict(lambda: Shelf("key"))
    for trial in trials:
        groups[Condition.of(trial), trial.get("same_mask", False)].put(trial)
    order = {name: index for index, name in enumerate(about.planned)}
    ranked = sorted(groups, key=lambda group: (order.get(str(group[0]), 0), group[1]))
    return [Series(run, about, c, groups[c, same_mask], same_mask) for c, same_mask in ranked]
