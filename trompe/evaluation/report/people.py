"""The tables that people add to a report. Their columns are defined in glossary.toml."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from trompe.dataset.columns import Row
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import Table, glossary_of
from trompe.evaluation.statistics.agreement import error_consistency, split_half
from trompe.evaluation.statistics.intervals import Estimate, mean
from trompe.evaluation.statistics.series import Series


def people_tables(runs: Sequence[Run]) -> list[Table]:
    """The tables on participants, for runs on the same images. There are none without a study."""
    if not (people := [one for run in runs if run.participants for one in run.series]):
        return []
    benchmark = people[0].benchmark
    correct = benchmark.measures.correct(people[0].condition.task)
    models = [
        one
        for run in runs
        if not run.participants
        for one in run.series
        if one.measures.correct(one.condition.task) == correct and correct in one.frame
        if not one.adaptive  # its own answers chose its images, which would bias kappa
    ]
    rows = {
        "participants": [row for run in runs for row in _participants(run)],
        "reliability": [row for one in people for row in _reliability(one)],
        "consistency": [row for one in people for row in _consistency(one, models, correct)],
    }
    return [Table(kind, some, "", benchmark) for kind, some in rows.items() if some]


def _participants(run: Run) -> Iterator[Row]:
    if not run.participants:
        return
    trials = pd.concat([one.frame for one in run.series])
    names = [name for name in run.series[0].measures.of_people if name in trials]
    scores = trials.groupby("participant")[names].mean()
    if "fits" in trials:
        scores["wrong_size"] = (
            1 - trials["fits"].astype(float).groupby(trials["participant"]).mean()
        )
    scores = scores.reindex([person["participant"] for person in run.participants])
    for person, measured in zip(run.participants, scores.to_dict("records"), strict=True):
        # A report gets passed around, and a recruiting site's id says who someone is.
        anonymous = {name: value for name, value in person.items() if name != "external_id"}
        yield {"run": run.name, **anonymous, **measured}


def _reliability(people: Series) -> Iterator[Row]:
    lists = people.frame.groupby("participant")["list"].first()
    for name in filter(people.frame.columns.__contains__, people.measures.of_people):
        scores = _matrix(people, name)
        over_people = mean(scores.mean(axis=1), scores.index)
        if glossary_of([people.benchmark])["columns"][name].get("unit") == "share":
            over_people = _within(over_people, 0, 1)
        yield {
            "run": people.run,
            "condition": people.setting,
            "outcome": name,
            "people": len(scores),
            "over_people": over_people,
            "split_half": split_half(scores, lists),
        }


def _consistency(people: Series, models: Sequence[Series], correct: str) -> Iterator[Row]:
    theirs = _matrix(people, correct)
    for other in (people, *models):
        others = _matrix(other, correct)
        kappas = error_consistency(theirs, others)
        shared = theirs.columns.intersection(others.columns)
        if other is people:
            shared = theirs.columns[theirs.count() > 1]
            kappas = kappas.mask(np.eye(len(theirs), dtype=bool))
        each = kappas.mean(axis=1).dropna()
        kappa = _within(mean(each, each.index), -1, 1)
        yield {
            "run": people.run,
            "condition": people.setting,
            "against": "each other" if other is people else f"{other.run}: {other.setting}",
            "people": len(each),
            "images": len(shared),
            # Pairs of people share their members, so an interval over them would be too narrow.
            "kappa": Estimate(kappa.value) if other is people else kappa,
        }


def _within(estimate: Estimate, least: float, most: float) -> Estimate:
    """With few people, Student's interval reaches beyond the values that are possible."""
    low, high = np.clip([estimate.low, estimate.high], least, most).tolist()
    return estimate._replace(low=low, high=high)


def _matrix(series: Series, name: str) -> pd.DataFrame:
    frame = series.frame
    who = frame["participant" if "participant" in frame else "task"]
    return frame[name].groupby([who, frame["stimulus"]]).mean().unstack().dropna(axis=1, how="all")
