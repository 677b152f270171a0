"""A run as a report reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from trompe.errors import InputError
from trompe.evaluation.folder import About, RunFolder
from trompe.evaluation.report.tables import flat
from trompe.evaluation.statistics.series import Series, series_of
from trompe.evaluation.trials import WRONG_SIZE, Trial
from trompe.words import counted

ENOUGH_DIGITS = 0.8


@dataclass(frozen=True)
class Run:
    name: str
    about: About
    series: list[Series]
    checks: list[Trial]
    thumbnails: dict[str, str]
    participants: list[dict[str, Any]]
    """Of a study, with those whom it excludes."""

    @classmethod
    def read(cls, folder: RunFolder, name: str | None = None) -> Self:
        name, about = name or folder.path.resolve().name, folder.about()
        if not (series := series_of(name, about, folder.trials.read())):
            raise InputError(f"{folder.path} has no trials yet; run its `trompe eval` again.")
        checks = [trial for trial in folder.checks.read() if trial["status"] != "error"]
        people = list(folder.participants.read())
        return cls(name, about, series, checks, folder.thumbnails(), people)

    @property
    def digits_read(self) -> int:
        return sum(trial["answer"] == trial["truth"] for trial in self.checks)

    @property
    def blind(self) -> bool:
        return self.digits_read < ENOUGH_DIGITS * len(self.checks)

    @property
    def prompts(self) -> str:
        return ", ".join(dict.fromkeys(one.trials[0].get("prompts", "") for one in self.series))

    def overlaps(self, other: "Run") -> bool:
        """Whether both were asked about some of the same rows."""
        ours, theirs = ([s.frame["stimulus"] for s in r.series if s.replies] for r in (self, other))
        return self.about.benchmark == other.about.benchmark and any(
            one.isin(another).any() for one in ours for another in theirs
        )

    def warnings(self) -> Iterator[str]:
        if self.blind:
            yield (
                f"{self.name} failed the digit check: it read {self.digits_read} of "
                f"{len(self.checks)} large printed digits. Images may not be reaching the model, "
                "so its scores may say nothing about what it sees."
            )
        lacking = sum(self.about.planned.values()) - sum(one.replies for one in self.series)
        if lacking > 0:
            yield f"{self.name} is unfinished: it has no reply to {counted(lacking, 'trial')}."
        if unfit := sum(one.replies for one in self.series if one.condition.view == WRONG_SIZE):
            yield (
                f"{self.name} has {counted(unfit, 'trial')} whose image did not fit the screen at "
                "its field of view. They are reported apart, as 'wrong size'."
            )
        if cut := sum(one.headline["truncated"] for one in self.series):
            yield (
                f"{self.name} ran into the token limit on {counted(cut, 'trial')}, where it counts "
                "as giving no answer. Raise --max-tokens."
            )

    def metrics(self) -> dict[str, Any]:
        check = {"read": self.digits_read, "shown": len(self.checks), "passed": not self.blind}
        conditions = [
            one.condition._asdict()
            | {"same_mask": one.same_mask}
            | flat(one.headline)
            | {kind: [flat(row) for row in rows] for kind, rows in one.details.items()}
            for one in self.series
        ]
        about = self.about.model_dump(exclude={"classes", "planned"})
        return about | {"digit_check": check if self.checks else None, "conditions": conditions}
