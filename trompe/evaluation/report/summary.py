"""The sentences that open a report: who is better, and how surely."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from trompe.evaluation.report.differences import (
    CLEAR_P,
    PROBABLE_P,
    Difference,
    Measure,
    cluster_noun,
    judged_measures,
)
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import Table, cell, flat, glossary_of, text_of
from trompe.evaluation.statistics.series import Series
from trompe.io.words import counted

MAX_NAMES = 3
"""The most names in one list. A longer list ends with the number of the others."""
MAX_LEFT_OUT = 0.05
"""If a measure leaves out a larger share of a run's replies, the claim says so."""
MAX_MODELS = 2
"""How many models get a sentence that compares their own conditions."""


class Summary(NamedTuple):
    sentences: list[str]
    method: str
    """A note on the statistics. It is empty if nothing was compared."""


def summary_of(runs: Sequence[Run], tables: Sequence[Table]) -> Summary:
    """The runs are those of one section, and every claim is a row of its paired comparisons."""
    series = {f"{one.run}: {one.setting}": one for run in runs for one in run.series}
    rows = [row for table in tables if table.kind == "comparisons" for row in table.rows]
    differences = [Difference.of(row, series) for row in rows]
    claims = [*_between_runs(differences), *_between_conditions(differences)]
    sentences = list(_single_run(runs[0], tables)) if len(runs) == 1 else []
    sentences += [sentence for sentence, _ in claims]
    sentences += _thresholds(runs)
    sentences += _not_compared(runs, differences, [one for _, told in claims for one in told])
    if not differences:
        return Summary(sentences, "")
    shown = sum(one.is_shown for one in differences)
    return Summary(
        sentences,
        f"{shown:,} of {counted(len(rows), 'paired comparison')} showed a difference. "
        f"“Clearly” means p < {CLEAR_P} and “probably” p < {PROBABLE_P}, with each "
        f"{cluster_noun(differences[0].subject)} as one observation. The p values are corrected "
        "for the number of comparisons, and the intervals are not. Runs that can't be told apart "
        "may still differ.",
    )


Claim = tuple[str, Sequence[Difference]]
"""A sentence, and the differences that it is about."""


def _between_runs(differences: Sequence[Difference]) -> Iterator[Claim]:
    """A sentence for each measure, in the condition that most runs share."""
    paired = [one for one in differences if one.subject.condition == one.other.condition]
    if not paired:
        return
    paired += [one.turned() for one in paired]
    conditions = {one.subject.condition: list[Series]() for one in paired}
    for series in dict.fromkeys(one.subject for one in paired):
        conditions[series.condition].append(series)
    members = max(conditions.values(), key=len)
    has_others = any(one.subject not in members or one.other not in members for one in differences)
    asked = f" in “{members[0].setting}”" * has_others
    for measure in judged_measures(members[0]):
        of_measure = [one for one in paired if one.measure == measure]
        if not (here := [one for one in of_measure if one.subject in members]):
            continue
        leader = _leader(here)
        own = [one for one in here if one.subject is leader]
        if len(own) > 1 and not any(one.is_shown for one in here):
            text = f"no difference is shown among the {len(members)} runs."
        else:
            text = _against_others(own, attrgetter("run"))
        compared = {leader, *(one.other for one in own)}
        if lacking := [series.run for series in members if series not in compared]:
            text += f" {leader.run} could not be compared with {_listed(lacking)} in this measure."
        losses = [
            f"{one.other.run} in “{one.other.setting}”"
            for one in of_measure
            if one.subject.run == leader.run and one.subject is not leader
            if one.is_shown and one.lead < 0
        ]
        if losses:
            behind = "worse" if measure.better else "lower"
            text += f" But {leader.run} is {behind} than {_listed(losses)}."
        yield (
            f"Measured by {measure.title}{asked}, {text}{_unanswered_note(members, measure)}",
            here,
        )


def _leader(differences: Sequence[Difference]) -> Series:
    """The series that is shown to be ahead of most others. Its summed leads break a tie."""

    def merit(series: Series) -> tuple[int, float]:
        own = [one for one in differences if one.subject is series]
        return sum(one.is_shown and one.lead > 0 for one in own), sum(one.lead for one in own)

    return max((one.subject for one in differences), key=merit)


def _between_conditions(differences: Sequence[Difference]) -> Iterator[Claim]:
    """A sentence for each model, which sets its first condition against its others."""
    by_first: dict[Series, list[Difference]] = {}
    for one in differences:
        if one.subject.condition != one.other.condition:
            by_first.setdefault(one.other, []).append(one.turned())
    for first, found in list(by_first.items())[:MAX_MODELS]:
        for measure in judged_measures(first):
            if own := [one for one in found if one.measure.name == measure.name]:
                yield _against_first(own), own
                break


def _against_first(differences: Sequence[Difference]) -> str:
    first, measure = differences[0].subject, differences[0].measure
    members = [first, *(one.other for one in differences)]
    is_one_run = all(series.run == first.run for series in members)

    def name(series: Series) -> str:
        if is_one_run:
            return f"“{series.setting.removeprefix(f'{first.setting}, ')}”"
        return f"{series.run} in “{series.setting}”"

    start = f"For {first.run}, measured" if is_one_run else "Measured"
    text = _against_others(differences, name)
    return f"{start} by {measure.title}, {text}{_unanswered_note(members, measure, name)}"


def _unanswered_note(
    members: Sequence[Series], measure: Measure, name: Callable[[Series], str] = attrgetter("run")
) -> str:
    """Says how many replies the measure leaves out, since skipping hard images flatters a score."""
    shares = []
    for series in members:
        unanswered = series.frame["answer"].isna()
        outcomes = series.frame.get(series.measures.outcome_of(measure.name))
        if (
            unanswered.mean() > MAX_LEFT_OUT
            and outcomes is not None
            and outcomes[unanswered].isna().all()
        ):
            shares.append(f"{unanswered.mean():.0%} for {name(series)}")
    if not shares:
        return ""
    return f" {measure.title} leaves out replies without an answer, which are {_listed(shares)}."


def _against_others(differences: Sequence[Difference], name: Callable[[Series], str]) -> str:
    """How one series fares against each of the others."""
    first = differences[0]
    if len(differences) == 1:
        ahead = first.turned() if first.lead < 0 else first
        return ahead.sentence(name(ahead.subject), name(ahead.other))
    relations: dict[str, list[str]] = {}
    for one in sorted(differences, key=lambda one: (not one.is_shown, -one.lead)):
        relations.setdefault(one.relation, []).append(name(one.other))
    clauses = (f"{relation} {_listed(names)}" for relation, names in relations.items())
    text = f"{name(first.subject)} {'. It '.join(clauses)}."
    if all(one.is_shown and one.lead > 0 for one in differences):
        closest = min(differences, key=lambda one: one.lead)
        text += f" The smallest gap, to {name(closest.other)}, is {closest.size()}."
    return text


def _single_run(run: Run, tables: Sequence[Table]) -> Iterator[str]:
    """The scores of a section's only run, and those of the best baseline."""
    for series in run.series:
        measures = [one for one in judged_measures(series) if _has_value(series.headline, one.name)]
        if not measures:
            continue
        glossary = glossary_of([series.benchmark])
        scores = [
            f"{' '.join(filter(None, cell(series.headline, one.name, glossary)))} in {one.title}"
            for one in measures
        ]
        yield (
            f"{run.name} is the only run on these images. Asked as “{series.setting}”, it scores "
            f"{_listed(scores)}.{_unanswered_note([series], measures[0])}"
        )
        measure = measures[0]
        trivial = [
            row
            for table in tables
            if table.kind == "headline" and table.task in ("", series.condition.task)
            for row in table.rows
            if row["condition"] == "baseline" and row["replies"] == series.replies
            if _has_value(row, measure.name)
        ]
        if trivial and measure.better:
            best = max(trivial, key=lambda row: measure.sign * row[measure.name].value)
            yield (
                f"On the same trials, the best baseline, “{best['run']}”, scores "
                f"{text_of(best[measure.name].value, measure.unit)} in {measure.title}."
            )
        return


def _thresholds(runs: Sequence[Run]) -> Iterator[str]:
    """What each adaptive run found in its first condition, since it has no other scores."""
    for run in runs:
        for series in [one for one in run.series if one.adaptive][:1]:
            if found := series.measures.summary(series.headline):
                yield f"{run.name} in “{series.setting}”: {'; '.join(found)}."


def _has_value(row: dict[str, object], name: str) -> bool:
    return flat(row).get(name) is not None


def _not_compared(
    runs: Sequence[Run], differences: Sequence[Difference], told: Sequence[Difference]
) -> Iterator[str]:
    """Explains each run that the claims don't mention. `told` are the differences that they use."""
    paired, named = _runs_paired_in(differences), _runs_paired_in(told)
    reasons: dict[str, list[str]] = {}
    for run in runs:
        if not any(one.replies for one in run.series):
            reason = "there are no replies"
        elif all(one.adaptive for one in run.series):
            reason = "an adaptive run's images depend on its answers, which would bias a comparison"
        elif len(runs) == 1 or run.name in named:
            continue
        elif run.participants:
            reason = "people's answers can't be paired with those of another run"
        elif run.name in paired:
            reason = "see the table of paired comparisons"
        else:
            reason = "no other run has enough comparable trials in the same condition"
        reasons.setdefault(reason, []).append(run.name)
    for reason, names in reasons.items():
        yield f"{_listed(names)} {'is' if len(names) == 1 else 'are'} not ranked here: {reason}."


def _runs_paired_in(differences: Sequence[Difference]) -> set[str]:
    pairs = ({one.subject.run, one.other.run} for one in differences)
    return {name for pair in pairs if len(pair) == 2 for name in pair}


def _listed(names: Sequence[str]) -> str:
    if len(names) > MAX_NAMES:
        names = [*names[: MAX_NAMES - 1], f"{len(names) - MAX_NAMES + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
