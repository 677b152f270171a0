"""Which questions a run has answered already, and asking the rest."""

from array import array
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain

from trompe import progress
from trompe.batches import batched
from trompe.evaluation.folder import Journal
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.questions.posed import Posed
from trompe.evaluation.scoring.trials import scored
from trompe.evaluation.shelf import Shelf
from trompe.evaluation.trials import Classes, Condition, Question, Reply, Trial

ERRORS_IN_A_ROW = 40
# Questions in memory. The wait for the last reply of each lot is nothing beside the lot.
AT_ONCE = 5000


class Ledger:
    """A reply is reused only under its own key. One that no longer applies is set aside."""

    def __init__(
        self,
        posed: Posed,
        classes: Mapping[str, Classes],
        journal: Journal,
        set_aside: Journal | None = None,
        stands: Callable[[Trial], bool] = lambda trial: False,
    ) -> None:
        """`stands` says whether a trial of a condition that isn't asked now fits the data still."""
        self._posed, self._classes = posed, classes
        self._journal, self._set_aside = journal, set_aside
        self._answered = Shelf("key")
        self.errors: Counter[str] = Counter()
        old, self._others = Shelf("key", set_aside.read() if set_aside else ()), Shelf("key")
        for trial in journal.read():
            old.put(trial)
            is_other = Condition.of(trial) not in posed.counts
            if is_other and trial["observer"] in posed.observers and stands(trial):
                self._others.put(trial)
        fresh, failed = array("q"), array("q")
        for number, trial in enumerate(posed.trials):
            if not (before := old.get(trial["key"])):
                fresh.append(number)
            elif before.get("error"):
                failed.append(number)
            else:  # labels and scores are filled in afresh, so only the reply is taken on trust
                self._keep(trial, Reply.of(before))
        self.lacking: Sequence[int] = fresh + failed
        """What failed before comes last, so that it can't keep the rest from being asked."""
        self._unused = Shelf("key", filter(self._is_unused, old))

    @property
    def answered(self) -> int:
        """With those that got an error this time."""
        return len(self._answered)

    def trials(self) -> Iterator[Trial]:
        """In the order of the questions."""
        return filter(None, map(self._answered.get, self._posed.trials.keys()))

    def cost(self) -> tuple[int, int]:
        """The requests that it takes to ask what is lacking, and the images in them."""
        return self._posed.cost(self.lacking)

    def save(self) -> None:
        """In an order that leaves every reply in one file or the other, whenever it is killed."""
        if self._set_aside and self._unused:
            self._set_aside.write(Shelf("key", chain(self._set_aside.read(), self._unused)))
        self._journal.write(chain(self._others, self.trials()))
        if self._set_aside and self._set_aside.path.exists():
            self._set_aside.write(self._unused)

    def complete(self, observer: Observer, label: str) -> None:
        """Asks what is lacking, after a `save`. Gives up on an observer that only fails."""
        if not self.lacking:
            return
        in_a_row = 0
        with (
            closing(self._replies(observer)) as replies,
            self._journal.appending() as append,
            progress.bar(label, len(self.lacking), "trial") as bar,
        ):
            for question, reply in replies:
                append(self._keep(question.trial, reply))
                bar.update()
                in_a_row = in_a_row + 1 if reply.error and observer.sees else 0
                if in_a_row == ERRORS_IN_A_ROW:
                    break
        self.save()

    def only_present(self, planned: Mapping[str, int]) -> dict[str, int]:
        """Drops the conditions whose trials have all been set aside."""
        present = set(map(str, {*self._posed.counts, *map(Condition.of, self._others)}))
        return {name: count for name, count in planned.items() if name in present}

    def _is_unused(self, trial: Trial) -> bool:
        key = trial["key"]
        kept = (self._answered, self._others)
        return not trial.get("error") and all(shelf.place(key) is None for shelf in kept)

    def _replies(self, observer: Observer) -> Generator[tuple[Question, Reply]]:
        for numbers in batched(self.lacking, AT_ONCE):
            yield from observer.answer([self._posed[number] for number in numbers])

    def _keep(self, trial: Trial, reply: Reply) -> Trial:
        self._answered.put(trial := scored(trial | reply.fields(), self._classes))
        if reply.error:
            self.errors[reply.error] += 1
        return trial
