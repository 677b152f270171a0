"""Picks the questions of an adaptive run from the replies so far."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from trompe.errors import InputError
from trompe.evaluation.psychophysics.adaptive import next_batch
from trompe.evaluation.psychophysics.measures import ThresholdMeasures
from trompe.evaluation.psychophysics.posterior import Trials, usable
from trompe.evaluation.psychophysics.threshold import MIN_TRIALS, too_few
from trompe.evaluation.statistics.series import Series
from trompe.evaluation.trials import Condition, Question, Trial, digest

if TYPE_CHECKING:
    from trompe.evaluation.benchmarks.base import Benchmark
    from trompe.evaluation.folder import About


class NextQuestions(NamedTuple):
    questions: list[Question]
    """What to ask next. Empty when it is time to stop."""
    asked: int
    stop: str | None = None
    """Why to stop."""


class Selection:
    """The rows of one condition, in the groups that are asked together.

    Args:
        questions: A question for every row, all in one condition.
        benchmark: It gives the axis and the groups.
        about: The run.
        budget: The most trials to ask.
        seed: Orders the rows of a level.

    Raises:
        InputError: These rows can't show a threshold.
    """

    def __init__(
        self,
        questions: Sequence[Question],
        benchmark: "Benchmark",
        about: "About",
        budget: int,
        seed: int,
    ) -> None:
        self.condition = condition = Condition.of(questions[0].trial)
        self._benchmark, self._about, self._budget = benchmark, about, budget
        if budget < MIN_TRIALS:
            raise InputError(f"--budget is {budget}; a threshold needs at least {MIN_TRIALS}.")
        # A report keeps trials apart whose example has the same mask, so they would be wasted.
        questions = [question for question in questions if not question.trial.get("same_mask")]
        rows, measures = pd.DataFrame([one.trial for one in questions]), benchmark.measures
        if not (
            questions
            and isinstance(measures, ThresholdMeasures)
            and (axis := measures.axis(rows, condition.task))
        ):
            raise InputError(
                f"{about.subset} has no axis of difficulty for '{condition}'. A threshold needs "
                "pairs with a difference, centred folds with a fov and an optical_slant, or "
                "single shapes of one recipe with a signal or a visibility."
            )
        self._measures, level = measures, axis.level.abs()
        problem = too_few(Trials.of(level, level, rows["cluster"], axis.chance))
        if axis.sides and not axis.level.min() < 0 < axis.level.max():
            problem = problem or f"it needs both {' and '.join(axis.sides)} rows"
        if problem:
            raise InputError(
                f"{about.subset} can't show a threshold along {axis.name}, since {problem}; "
                "use data with more rows, levels, masks or patterns."
            )
        table = rows[["id", "cluster"]].assign(
            level=level, stratum=axis.stratum, group=benchmark.limit_groups(rows)
        )
        table = table[usable(level.to_numpy(float))]
        members, groups = table.groupby("group").groups, _in_turns(table, seed)
        self._groups = [[questions[place] for place in members[group]] for group in groups.index]
        self._levels = groups["level"].to_numpy()
        self.most = min(budget, len(table))
        """The most trials that it will ask."""

    def next(self, stored: Iterable[Trial]) -> NextQuestions:
        """The next step, given the trials of the run so far, in any condition."""
        trials = [trial for trial in stored if Condition.of(trial) == self.condition]
        keys = {trial["key"] for trial in trials}
        lacking = [[one for one in group if one.key not in keys] for group in self._groups]
        is_new = [len(a) == len(b) for a, b in zip(lacking, self._groups, strict=True)]
        # After a kill or an error, a group may lack some of its rows.
        if rest := [q for some, new in zip(lacking, is_new, strict=True) if not new for q in some]:
            return NextQuestions(rest, len(trials))
        frame = Series("", self._about, self._benchmark, self.condition, trials).frame
        replies = self._measures.psychometric(frame)
        batch = next_batch(
            replies.trials if replies else Trials.of([], [], [], 0),
            self._levels[is_new],
            self._budget - len(trials),
            group=max(map(len, self._groups)),
        )
        unused = list(filter(None, lacking))
        return NextQuestions(
            [one for at in batch.places for one in unused[at]], len(trials), batch.stop
        )


def _in_turns(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A row for each group, so ordered that at every level clusters and strata take turns."""
    groups = rows.groupby("group").agg(
        {"id": "min", "cluster": "first", "stratum": "first", "level": "mean"}
    )
    groups = groups.sort_values("id", key=lambda ids: ids.map(lambda id: digest(seed, id)))
    groups["round"] = groups.groupby(["level", "cluster"]).cumcount()
    groups["turn"] = groups.groupby(["level", "round", "stratum"], dropna=False).cumcount()
    return groups.sort_values(["round", "turn"], kind="stable")
