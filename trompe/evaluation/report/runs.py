"""A run as a report reads it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from trompe.errors import InputError
from trompe.evaluation.data import labels
from trompe.evaluation.folder import About, RunFolder
from trompe.evaluation.questions.checks import (
    DIGIT_CHECK,
    ImageLayout,
    MultiImageCheck,
    digits_read,
    is_blind,
    multi_image_checks,
    single_image_checks,
)
from trompe.evaluation.questions.prompts import Prompts
from trompe.evaluation.report.tables import flat
from trompe.evaluation.scoring.trials import up_to_date
from trompe.evaluation.statistics.series import Series, series_of
from trompe.evaluation.trials import WRONG_SIZE, Trial
from trompe.io.files import name_of
from trompe.io.words import counted


@dataclass(frozen=True)
class Run:
    name: str
    about: About
    series: list[Series]
    checks: list[Trial]
    thumbnails: dict[str, str]
    participants: list[dict[str, Any]]
    """The participants of a study, including the excluded ones."""
    multi_image_checks: list[MultiImageCheck] = field(default_factory=list)
    correction: str = ""
    """What was wrong with the labels that an older release stored."""
    path: Path | None = None
    """The folder that it is named after, unless it has a name of its own."""

    @classmethod
    def read(cls, folder: RunFolder, name: str | None = None) -> Self:
        path = None if name else folder.path.resolve()
        name, about = name or name_of(folder.path.resolve()), folder.about()
        benchmark, note = folder.benchmark(), ""
        stored = {trial["key"]: trial for trial in folder.trials.read()}
        trials = [up_to_date(trial, benchmark) for trial in stored.values()]
        if about.labels < labels.VERSION and trials and (found := benchmark.corrected(trials)):
            if not found.trials:
                raise InputError(f"{folder.path} {found.warning}")
            planned = dict(Counter(about.planned) - found.left_out)
            about = about.model_copy(update={"classes": found.classes, "planned": planned})
            trials, benchmark, note = found.trials, type(benchmark)(found.classes), found.warning
        series = series_of(name, about, benchmark, trials)
        if not series:
            raise InputError(f"{folder.path} has no trials yet; run its `trompe eval` again.")
        checks = [up_to_date(trial, DIGIT_CHECK) for trial in folder.checks.read()]
        single = single_image_checks(checks)
        several = [
            check
            for check in multi_image_checks(checks)
            if any(check.layout == ImageLayout.of(one.condition) for one in series)
        ]
        people = list(folder.participants.read())
        return cls(name, about, series, single, folder.thumbnails(), people, several, note, path)

    def named(self, name: str) -> Self:
        if name == self.name:
            return self
        return replace(self, name=name, series=[replace(one, run=name) for one in self.series])

    @property
    def digits_read(self) -> int:
        return digits_read(self.checks)

    @property
    def blind(self) -> bool:
        return is_blind(self.checks)

    @property
    def prompts(self) -> str:
        return ", ".join(dict.fromkeys(one.trials[0].get("prompts", "") for one in self.series))

    def warnings(self) -> Iterator[str]:
        if self.blind:
            yield (
                f"{self.name} failed the digit check: it read {self.digits_read} of "
                f"{len(self.checks)} large printed digits. Either the images don't reach the "
                "model, and its scores say nothing about what it sees, or it can't answer this "
                "question, as after fine-tuning on another task. The replies in the run's "
                "checks.jsonl may show which."
            )
        if self.correction:
            yield f"{self.name} {self.correction}"
        for adjustment in self.about.adjustments.values():
            yield f"{self.name}: {adjustment}"
        for one in self.series:
            if Prompts(one.benchmark).is_outdated(one.trials[0]):
                yield (
                    f"{self.name} was asked '{one.condition}' with a prompt that its plug-in has "
                    "changed since. Run its `trompe eval` again."
                )
        for check in self.multi_image_checks:
            if not (check.read_all or self.blind):
                cause = "ignore" if check.counted else "not have been given"
                yield f"{self.name} may {cause} some of the images: {check}."
        if thoughts := sum(one.count("from_reasoning") for one in self.series):
            yield (
                f"{self.name} got {counted(thoughts, 'trial')} whose text the server gave only as "
                "reasoning. A short text was read as the reply, and a longer one as thinking. "
                "Check the server's reasoning parser."
            )
        live = (one for one in self.series if self.checks and one.trials[0]["prompt"])
        if unclear := sum(one.count("needs_follow_up") for one in live):
            yield (
                f"{self.name} has {counted(unclear, 'trial')} with an unclear reply and no "
                "follow-up yet. Run its `trompe eval` again, which asks only the follow-ups."
            )
        lacking = sum(self.about.planned.values()) - sum(one.replies for one in self.series)
        if lacking > 0:
            yield f"{self.name} is unfinished: it has no reply to {counted(lacking, 'trial')}."
        if unfit := sum(one.replies for one in self.series if one.condition.view == WRONG_SIZE):
            yield (
                f"{self.name} has {counted(unfit, 'trial')} whose image did not fit the screen at "
                "its field of view. They are reported separately, as 'wrong size'."
            )
        if cut := sum(one.headline["truncated"] for one in self.series):
            yield (
                f"{self.name} ran into the token limit on {counted(cut, 'trial')}. A reply that is "
                "cut off counts as no answer, so raise --max-tokens."
            )

    def headlines(self) -> list[dict[str, Any]]:
        """Each condition with its main measures."""
        return [
            one.condition._asdict() | {"same_mask": one.same_mask} | flat(one.headline)
            for one in self.series
        ]

    def metrics(self) -> dict[str, Any]:
        check = {"read": self.digits_read, "shown": len(self.checks), "passed": not self.blind}
        conditions = [
            headline | {kind: [flat(row) for row in rows] for kind, rows in one.details.items()}
            for one, headline in zip(self.series, self.headlines(), strict=True)
        ]
        about = self.about.model_dump(exclude={"labels", "classes", "planned"}, exclude_none=True)
        if not self.about.adjustments:
            del about["adjustments"]
        if self.multi_image_checks:
            about["few_shot_checks"] = [  # the name that stored runs use
                one.layout._asdict() | {"read": one.read, "counted": one.counted}
                for one in self.multi_image_checks
            ]
        return about | {"digit_check": check if self.checks else None, "conditions": conditions}
