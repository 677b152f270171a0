"""An evaluation from start to end: data → questions → replies → scores → report."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trompe.errors import InputError, TrompeError
from trompe.evaluation.data import labels
from trompe.evaluation.data.sources import Data, load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.folder import About, RunFolder
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.questions.checks import (
    DIGIT_CHECK,
    is_blind,
    layout_of,
    multi_image_checks,
)
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.questions.plan import QuestionPlan
from trompe.evaluation.questions.prompts import Prompts
from trompe.evaluation.replies import ReplyCache
from trompe.evaluation.report.thumbnails import thumbnails
from trompe.evaluation.scoring.trials import up_to_date
from trompe.evaluation.trials import Condition, Question
from trompe.io.words import counted

if TYPE_CHECKING:
    from trompe.evaluation.psychophysics.selection import Selection

UNFINISHED = "it was interrupted"
MIN_FAILED_BATCH = 20
"""An adaptive run gives up when a batch of at least this many trials gets only errors."""


class MissingReplies(TrompeError):
    """Some trials got no reply. From `trompe.evaluate`, `run` has the result so far."""

    run: Any = None
    summary = ""
    """How many trials, and why."""


def evaluate(
    data: Data,
    subset: str | None,
    observer: Observer,
    out: Path,
    design: QuestionOptions,
    *,
    budget: int | None = None,
    dry_run: bool = False,
    conclude: Callable[[RunFolder], object] | None = None,
    stimuli: Stimuli | None = None,
) -> None:
    """Asks the questions that the run at `out` has no reply to yet, and stores the trials.

    Args:
        data: A dataset's folder, `REPO[@VERSION]`, or loaded rows.
        subset: Which subset, if the data has several.
        observer: Who answers.
        out: The run's folder.
        design: The conditions to ask in, and how replies are decoded.
        budget: Chooses rows adaptively, up to this many in each condition, to find a threshold.
        dry_run: Only prints the number of requests and the first prompt.
        conclude: Called with the folder at the end, while it is still locked.
        stimuli: The rows to ask about, in place of the test split.
    """
    stimuli = stimuli or Stimuli(load_split(data, subset, None))
    benchmark = stimuli.benchmark
    plan = QuestionPlan(
        design, observer, stimuli, lambda: train_split(data, subset, benchmark.kind)
    )
    questions = plan.questions()
    folder = RunFolder(out)
    about = About(
        model=observer.name,
        function_version=observer.users_version,
        benchmark=benchmark.kind,
        subset=stimuli.subset,
        split=stimuli.split,
        labels=labels.VERSION,
        classes=stimuli.classes,
        planned=Counter(str(Condition.of(question.trial)) for question in questions),
    )
    selections = _selections(questions, stimuli, about, budget, design.seed) if budget else []
    if selections:
        about.planned = {str(one.condition): one.most for one in selections}
        about.adaptive = dict.fromkeys(about.planned, UNFINISHED)
    about = folder.continued(about)

    def store_adjustments() -> None:
        if observer.adjustments.items() - about.adjustments.items():
            about.adjustments |= observer.adjustments
            folder.describe(folder.about().model_copy(update={"adjustments": about.adjustments}))

    def caches() -> tuple[ReplyCache, ReplyCache]:
        stored = [up_to_date(trial, DIGIT_CHECK) for trial in folder.checks.read()]
        # The server may have been given a longer context since.
        failed = {check.layout for check in multi_image_checks(stored) if not check.passed}
        failed = set() if is_blind(stored) else failed
        checks = ReplyCache(
            plan.checks(),
            DIGIT_CHECK,
            folder.checks,
            still_applies=lambda _: True,
            ask_again=lambda trial: layout_of(trial) in failed,
            on_reply=store_adjustments,
        )
        # Other conditions are kept only if their options, images and prompts are still current.
        alike = folder.trials.path.exists() and folder.about().classes == stimuli.classes
        own = Prompts(benchmark)
        trials = ReplyCache(
            questions,
            benchmark,
            folder.trials,
            folder.set_aside,
            still_applies=lambda t: alike and stimuli.has_shown(t) and not own.is_outdated(t),
            on_reply=store_adjustments,
        )
        if not (checks.reuses or trials.reuses):
            about.adjustments = {}
        return checks, trials

    def set_aside_old_replies(trials: ReplyCache) -> None:
        if trials.is_outdated:
            folder.remove_summaries()
        trials.save()
        folder.describe(about.model_copy(update={"planned": trials.only_present(about.planned)}))

    if dry_run:
        print(_forecast(plan, about, observer, *caches(), bool(budget)))
        if observer.reads:
            print(f"\nThe first prompt:\n{questions[0].trial['prompt']}")
        return
    with folder.claimed():
        checks, trials = caches()
        print(_forecast(plan, about, observer, checks, trials, bool(budget)), file=sys.stderr)
        if not folder.trials.path.exists():
            folder.describe(about)
        elif observer.users_version:
            # Even if the function fails at once, the run must not keep another version's replies.
            set_aside_old_replies(trials)
        checks.save()
        checks.complete(observer.for_digit_check(), "digit check", plan.prompts.follow_up)
        _refuse_failed_checks(observer, checks)
        set_aside_old_replies(trials)  # only now, so that a mistyped server changes nothing
        for selection in selections:
            _ask_adaptively(selection, trials, observer, plan, folder)
        if not selections:
            trials.complete(observer, stimuli.subset, plan.prompts.follow_up)
            if about.adaptive and trials.answered == len(questions):
                _mark_as_fixed(plan.conditions, folder)
        folder.write_json("examples.json", thumbnails(trials.trials(), stimuli))
        if conclude:
            conclude(folder)
    _refuse_errors(trials.errors, 0 if selections else len(questions) - trials.answered)


def _selections(
    questions: Sequence[Question], stimuli: Stimuli, about: About, budget: int, seed: int
) -> "list[Selection]":
    from trompe.evaluation.psychophysics.selection import Selection  # seconds to import

    by_condition: dict[Condition, list[Question]] = {}
    for question in questions:
        by_condition.setdefault(Condition.of(question.trial), []).append(question)
    return [Selection(q, stimuli.benchmark, about, budget, seed) for q in by_condition.values()]


def _ask_adaptively(
    selection: "Selection",
    trials: ReplyCache,
    observer: Observer,
    plan: QuestionPlan,
    folder: RunFolder,
) -> None:
    """Asks batch after batch, and then records why it stopped."""
    name, follow_up = str(selection.condition), plan.prompts.follow_up
    trials.complete(observer, name, follow_up, only=[])  # follow-ups that a kill left out
    while (step := selection.next(trials.trials())).questions:
        trials.complete(observer, f"{name}, from {step.asked + 1:,}", follow_up, step.questions)
        keys = {question.key for question in step.questions}
        replied = any(t["key"] in keys and t["status"] != "error" for t in trials.trials())
        # The few rows that complete a group may fail each time, which is no reason to give up.
        if not replied and len(keys) >= MIN_FAILED_BATCH:
            return
    about = folder.about()
    about.planned[name] = step.asked
    about.adaptive = (about.adaptive or {}) | {name: str(step.stop)}
    folder.describe(about)
    print(f"{name}: stopped after {counted(step.asked, 'trial')}: {step.stop}", file=sys.stderr)


def _mark_as_fixed(conditions: Sequence[Condition], folder: RunFolder) -> None:
    """Once `eval` has asked all of its rows, it no longer matters who chose some of them first."""
    about, done = folder.about(), set(map(str, conditions))
    about.adaptive = {c: why for c, why in (about.adaptive or {}).items() if c not in done} or None
    folder.describe(about)


def train_split(data: Data, subset: str | None, kind: str) -> Stimuli:
    try:
        return Stimuli(load_split(data, subset, "train"), kind)
    except InputError as error:
        raise InputError(f"--shots takes its examples from the train split. {error}") from None


def _forecast(
    plan: QuestionPlan,
    about: About,
    observer: Observer,
    checks: ReplyCache,
    trials: ReplyCache,
    adaptive: bool,
) -> str:
    asked = Counter(str(Condition.of(trial)) for trial in trials.trials())
    most = sum(max(about.planned[name] - asked[name], 0) for name in map(str, plan.conditions))
    requests, images = map(sum, zip(trials.cost(most), checks.cost(), strict=True))
    up_to = "up to " * adaptive
    lines = [f"{about.model} on {about.subset} ({about.split}), {counted(len(plan.rows), 'row')}"]
    for condition in map(str, plan.conditions):
        count = about.planned[condition]
        is_short = count < len(plan.rows) and not adaptive
        left_out = f" ({len(plan.rows) - count:,} more lack examples)" * is_short
        lines.append(f"  {condition}: {up_to}{counted(count, 'trial')}{left_out}")
    check = f", {len(checks.lacking)} of them for the digit check" * bool(checks.lacking)
    lines.append(
        f"  {trials.answered:,} answered already; {up_to}{counted(requests, 'request')} to make"
        f"{check}, with {counted(images, 'image')}"
    )
    if about.function_version and trials.answered:
        lines.append(
            f"  reusing the replies of version {about.function_version!r}; "
            "if the model has changed since, give another version"
        )
    if observer.converses:
        waiting = len(trials.unclear())
        lines.append(
            "  and a follow-up for each unclear reply" + f" ({waiting:,} so far)" * bool(waiting)
        )
    return "\n".join(lines)


def _refuse_failed_checks(observer: Observer, checks: ReplyCache) -> None:
    trials, causes = list(checks.trials()), ", ".join(checks.errors)
    if trials and all(trial["status"] == "error" for trial in trials):
        raise TrompeError(
            f"{observer.name} answered none of the first requests ({causes}); "
            f"{observer.repair}, then repeat the command."
        )
    if observer.gets_every_image:  # so a digit that it misses is only a warning
        return
    # If the model can't read single digits, missing one among several images proves nothing.
    for check in () if is_blind(trials) else multi_image_checks(trials):
        if not check.passed:
            raise TrompeError(
                f"{observer.name} doesn't get every image: {check}{causes and f' ({causes})'}. "
                "Raise the server's context length or its limit on images, or send fewer images "
                "with a lower --shots or another --view. If the run already has replies to such "
                "requests, give a new --out."
            )


def _refuse_errors(errors: Counter[str], unasked: int) -> None:
    if errors:
        causes = ", ".join(f"{n} × {cause}" for cause, n in errors.most_common())
        summary = f"{counted(errors.total() + unasked, 'trial')} got no reply ({causes})"
        error = MissingReplies(
            f"{summary}. The other trials are kept, and the same command asks only what is missing."
        )
        error.summary = summary
        raise error
