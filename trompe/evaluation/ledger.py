"""Which questions a run has answered already, and asking the rest."""

from array import array
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain

from trompe.evaluation.folder import Journal
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.questions.posed import Posed
from trompe.evaluation.scoring.trials import needs_follow_up, scored, up_to_date
from trompe.evaluation.shelf import Shelf
from trompe.evaluation.trials import Classes, Condition, Question, Reply, Trial
from trompe.io import progress
from trompe.io.batches import batched

ERRORS_IN_A_ROW = 40
# Questions in memory. The wait for the last reply of each lot is nothing beside the lot.
AT_ONCE = 5000

Outcome = tuple[Trial, str | None]
"""A trial as it now stands, and the error of the request that was just made for it."""


class Ledger:
    """A reply is reused only under its own key. One that no longer applies is set aside."""

    def __init__(
        self,
        posed: Posed,
        classes: Mapping[str, Classes],
        journal: Journal,
        set_aside: Journal | None = None,
        stands: Callable[[Trial], bool] = lambda trial: False,
        again: Callable[[Trial], bool] = lambda trial: False,
    ) -> None:
        """`stands` says whether a trial of a condition that isn't asked now fits the data still.

        `again` picks stored trials to ask again although they have a reply.
        """
        self._posed, self._classes = posed, classes
        self._journal, self._set_aside = journal, set_aside
        self._answered = Shelf("key")
        self.errors: Counter[str] = Counter()
        old, self._others = Shelf("key", set_aside.read() if set_aside else ()), Shelf("key")
        for trial in journal.read():
            old.put(trial)
            is_other = Condition.of(trial) not in posed.counts
            if is_other and trial["observer"] in posed.observers and stands(trial):
                self._others.put(up_to_date(trial, classes))
        fresh, failed = array("q"), array("q")
        for number, trial in enumerate(posed.trials):
            if not (before := old.get(trial["key"])):
                fresh.append(number)
            elif before.get("error") or again(before):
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

    @property
    def is_outdated(self) -> bool:
        """Whether the journal holds replies that no longer apply, until the next `save`."""
        stored = (trial["key"] for trial in self._journal.read())
        return bool(self._unused) and any(self._unused.place(key) is not None for key in stored)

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

    def unclear(self) -> Sequence[int]:
        """The questions whose replies give no answer, and have had no follow-up."""
        found = enumerate(map(self._answered.get, self._posed.trials.keys()))
        return array("q", (number for number, trial in found if trial and needs_follow_up(trial)))

    def complete(self, observer: Observer, label: str, follow_up: Callable[[str], str]) -> None:
        """Asks what is lacking, after a `save`, and then follows up on each unclear reply.

        `follow_up` gives the text for a task. A first reply is stored before its follow-up is
        asked, so neither is ever asked twice.
        """
        answers = self._record(self._replies(observer), len(self.lacking), label, observer)
        if answers and observer.converses:
            unclear = self.unclear()
            replies = self._follow_ups(observer, unclear, follow_up)
            self._record(replies, len(unclear), f"{label}, follow-ups", observer)

    def _record(
        self, trials: Generator[Outcome], count: int, label: str, observer: Observer
    ) -> bool:
        """False if it gave up on an observer that only fails."""
        if not count:
            return True
        in_a_row = 0
        with (
            closing(trials),
            self._journal.appending() as append,
            progress.bar(label, count, "trial") as bar,
        ):
            for trial, error in trials:
                append(trial)
                bar.update()
                self.errors.update([error] if error else [])
                in_a_row = in_a_row + 1 if error and observer.sees else 0
                if in_a_row == ERRORS_IN_A_ROW:
                    break
        self.save()
        return in_a_row < ERRORS_IN_A_ROW

    def only_present(self, planned: Mapping[str, int]) -> dict[str, int]:
        """Drops the conditions whose trials have all been set aside."""
        present = set(map(str, {*self._posed.counts, *map(Condition.of, self._others)}))
        return {name: count for name, count in planned.items() if name in present}

    def _is_unused(self, trial: Trial) -> bool:
        key = trial["key"]
        kept = (self._answered, self._others)
        return not trial.get("error") and all(shelf.place(key) is None for shelf in kept)

    def _replies(self, observer: Observer) -> Generator[Outcome]:
        for numbers in batched(self.lacking, AT_ONCE):
            with closing(observer.answer([self._posed[number] for number in numbers])) as replies:
                for question, reply in replies:
                    yield self._keep(question.trial, reply), reply.error

    def _follow_ups(
        self, observer: Observer, unclear: Sequence[int], wording: Callable[[str], str]
    ) -> Generator[Outcome]:
        def continued(question: Question) -> Question:
            trial = self._answered.get(question.key) or {}
            request = question.request.continued(Reply.of(trial), wording(trial["task"]))
            return Question(request, trial)

        for numbers in batched(unclear, AT_ONCE):
            questions = [continued(self._posed[number]) for number in numbers]
            with closing(observer.answer(questions)) as replies:
                for (request, trial), reply in replies:
                    turn = {"prompt": request.turns[-1].text} | reply.fields()
                    # After an error the first reply stands, and the next command follows it up.
                    both = Reply.of(trial)._replace(follow_up=None if reply.error else turn)
                    yield self._keep(trial, both), reply.error

    def _keep(self, trial: Trial, reply: Reply) -> Trial:
        self._answered.put(trial := scored(trial | reply.fields(), self._classes))
        return trial
