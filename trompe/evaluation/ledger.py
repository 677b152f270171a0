"""Which questions a run has answered already, and asking the rest."""

from collections.abc import Mapping, Sequence
from contextlib import closing

from trompe.evaluation.folder import Journal
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.scoring.trials import scored
from trompe.evaluation.trials import Classes, Condition, Question, Reply, Trial
from trompe.progress import bar

ERRORS_IN_A_ROW = 40


class Ledger:
    """A reply is reused only under its own key. One that no longer applies is set aside."""

    def __init__(
        self,
        questions: Sequence[Question],
        classes: Mapping[str, Classes],
        journal: Journal,
        set_aside: Journal | None = None,
    ) -> None:
        self.questions, self._classes = questions, classes
        self._journal, self._set_aside = journal, set_aside
        current = journal.read()
        old = {trial["key"]: trial for trial in (set_aside.read() if set_aside else []) + current}
        self._failed = {key for key, trial in old.items() if trial.get("error")}
        # Labels and scores are filled in afresh, so only the reply is taken on trust.
        self.trials = {
            question.key: self._trial(question, Reply.of(old[question.key]))
            for question in questions
            if question.key in old and question.key not in self._failed
        }
        conditions = {Condition.of(question.trial) for question in questions}
        observers = {question.trial["observer"] for question in questions}
        subjects = {question.trial["id"]: _subject(question.trial) for question in questions}
        self._others = {
            trial["key"]: trial
            for trial in current
            if Condition.of(trial) not in conditions
            and trial["observer"] in observers
            and subjects.get(trial["id"]) in (None, _subject(trial))
        }
        unused = old.keys() - self._failed - self.trials.keys() - self._others.keys()
        self._unused = [trial for key, trial in old.items() if key in unused]

    def lacking(self) -> list[Question]:
        """What failed before comes last, so that it can't keep the rest from being asked."""
        lacking = [question for question in self.questions if question.key not in self.trials]
        return sorted(lacking, key=lambda question: question.key in self._failed)

    def complete(self, observer: Observer, label: str) -> None:
        """Asks what is lacking. Gives up on an observer that only fails."""
        self._save()
        if not (lacking := self.lacking()):
            return
        errors = 0
        with (
            closing(observer.answer(lacking)) as replies,
            self._journal.appending() as append,
            bar(label, len(lacking), "trial") as progress,
        ):
            for question, reply in replies:
                progress.update()
                self.trials[question.key] = trial = self._trial(question, reply)
                append(trial)
                errors = errors + 1 if reply.error and observer.sees else 0
                if errors == ERRORS_IN_A_ROW:
                    break
        self._save()

    def only_present(self, planned: Mapping[str, int]) -> dict[str, int]:
        """Drops the conditions whose trials have all been set aside."""
        trials = [*self._others.values(), *(question.trial for question in self.questions)]
        present = {str(condition) for condition in set(map(Condition.of, trials))}
        return {name: count for name, count in planned.items() if name in present}

    def errors(self) -> list[str]:
        return [trial["error"] for trial in self.trials.values() if trial["status"] == "error"]

    def _trial(self, question: Question, reply: Reply) -> Trial:
        return scored(question.trial | reply.fields() | {"key": question.key}, self._classes)

    def _save(self) -> None:
        """In an order that leaves every reply in one file or the other, whenever it is killed."""
        ours = [self.trials[q.key] for q in self.questions if q.key in self.trials]
        if self._set_aside and self._unused:
            kept = {trial["key"]: trial for trial in self._set_aside.read() + self._unused}
            self._set_aside.write(kept.values())
        self._journal.write([*self._others.values(), *ours])
        if self._set_aside and self._set_aside.path.exists():
            self._set_aside.write(self._unused)


def _subject(trial: Trial) -> list[object]:
    """What was shown, and what it was of."""
    return [trial.get(name) for name in ("image", "signed_slant", "shape", "shapes", "scene")]
