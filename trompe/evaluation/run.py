"""The whole story of an evaluation: data → questions → replies → scores → report."""

import sys
from collections import Counter
from pathlib import Path

from trompe.errors import InputError, TrompeError
from trompe.evaluation.data.sources import load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.folder import About, RunFolder
from trompe.evaluation.ledger import Ledger
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.questions.design import Design
from trompe.evaluation.questions.plan import Plan
from trompe.evaluation.report.examples import thumbnails
from trompe.words import counted


def evaluate(
    data: str,
    subset: str | None,
    observer: Observer,
    out: Path,
    design: Design,
    *,
    split: str | None = None,
    dry_run: bool = False,
    report: bool = True,
    stimuli: Stimuli | None = None,
) -> None:
    """Asks what the run at `out` lacks, or prints how much that is. `stimuli` replace the split."""
    stimuli = stimuli or Stimuli(load_split(data, subset, split))
    plan = Plan(design, observer, stimuli, lambda: _train(data, subset))
    questions = plan.questions()
    folder = RunFolder(out)
    about = folder.continued(
        About(
            model=observer.name,
            benchmark=stimuli.benchmark,
            subset=stimuli.subset,
            split=stimuli.split,
            classes=stimuli.classes,
            planned={str(condition): count for condition, count in questions.counts.items()},
        )
    )

    def ledgers() -> tuple[Ledger, Ledger]:
        checks = Ledger(plan.checks(), {}, folder.checks)
        # Replies to other options, or to other images, say nothing of this data.
        alike = folder.trials.path.exists() and folder.about().classes == stimuli.classes
        journals = folder.trials, folder.set_aside
        return checks, Ledger(
            questions, stimuli.classes, *journals, lambda trial: alike and stimuli.has_shown(trial)
        )

    if dry_run:
        print(_forecast(plan, about, *ledgers()))
        if observer.reads:
            print(f"\nThe first prompt:\n{questions[0].trial['prompt']}")
        return
    with folder.claimed():
        checks, trials = ledgers()
        print(_forecast(plan, about, checks, trials), file=sys.stderr)
        if not folder.trials.path.exists():
            folder.describe(about)
        checks.save()
        checks.complete(observer, "digit check")
        if checks.errors and checks.errors.total() == checks.answered:
            raise TrompeError(
                f"{observer.name} answered none of the first requests "
                f"({', '.join(checks.errors)}); check that the server is up and takes images, "
                "then repeat the command."
            )
        # Only now that the observer answers are old replies set aside, and then described anew.
        trials.save()
        folder.describe(about.model_copy(update={"planned": trials.only_present(about.planned)}))
        trials.complete(observer, stimuli.subset)
        folder.write_json("examples.json", thumbnails(trials.trials(), stimuli))
        if report:
            from trompe.evaluation.report.command import summarise  # seconds to import

            summarise(folder)
    _refuse_errors(trials.errors, len(questions) - trials.answered)


def _train(data: str, subset: str | None) -> Stimuli:
    try:
        return Stimuli(load_split(data, subset, "train"))
    except InputError as error:
        raise InputError(f"--shots takes its examples from the train split. {error}") from None


def _forecast(plan: Plan, about: About, checks: Ledger, trials: Ledger) -> str:
    requests, images = map(sum, zip(trials.cost(), checks.cost(), strict=True))
    lines = [f"{about.model} on {about.subset} ({about.split}), {counted(len(plan.rows), 'row')}"]
    for condition in map(str, plan.conditions):
        count = about.planned[condition]
        left_out = f" ({len(plan.rows) - count:,} more lack examples)" * (count < len(plan.rows))
        lines.append(f"  {condition}: {counted(count, 'trial')}{left_out}")
    check = f", {len(checks.lacking)} of them for the digit check" * bool(checks.lacking)
    lines.append(
        f"  {trials.answered:,} answered already; {counted(requests, 'request')} to make{check}"
        f", with {counted(images, 'image')}"
    )
    return "\n".join(lines)


def _refuse_errors(errors: Counter[str], unasked: int) -> None:
    if errors:
        causes = ", ".join(f"{n} × {cause}" for cause, n in errors.most_common())
        raise TrompeError(
            f"{counted(errors.total() + unasked, 'trial')} got no reply ({causes}); "
            "the rest are kept, and the same command asks only what is missing."
        )
