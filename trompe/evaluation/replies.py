"""Which questions a run has answered already, and asking the rest."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain

from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.folder import Journal
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.scoring.trials import needs_follow_up, scored, up_to_date
from trompe.evaluation.trials import Condition, Question, Reply, Trial
from trompe.io import progress

ERRORS_IN_A_ROW = 40

Outcome = tuple[Trial, str | None]
"""A trial as it now stands, and the error of the request that was just made for it."""


class ReplyCache:
    """A reply is reused only under its own key. One that no longer applies is set aside."""

    def __init__(
        self,
        questions: Sequence[Question],
        benchmark: Benchmark,
        journal: Journal,
        set_aside: Journal | None = None,
        *,
        still_applies: Callable[[Trial], bool] = lambda trial: False,
        ask_again: Callable[[Trial], bool] = lambda trial: False,
        on_reply: Callable[[], object] = lambda: None,
    ) -> None:
        """`still_applies` says whether a trial of a condition that isn't asked now fits the data.

        `ask_again` picks stored trials to ask again although they have a reply.
        `on_reply` is called before each new reply is stored.
        """
        self._questions, self._benchmark = questions, benchmark
        self._journal, self._set_aside = journal, set_aside
        self._answered: dict[str, Trial] = {}
        self._on_reply = on_reply
        self.errors: Counter[str] = Counter()
        self._conditions = {Condition.of(question.trial) for question in questions}
        observers = {question.trial["observer"] for question in questions}
        stored = _by_key(journal.read())
        self._others = _by_key(
            up_to_date(trial, benchmark)
            for trial in stored.values()
            if Condition.of(trial) not in self._conditions
            and trial["observer"] in observers
            and still_applies(trial)
        )
        old, fresh, failed = _by_key(set_aside.read() if set_aside else ()) | stored, [], []
        for question in questions:
            if not (before := old.get(question.key)):
                fresh.append(question)
            elif before.get("error") or ask_again(before):
                failed.append(question)
            else:  # only the reply is reused; labels and scores are computed again
                self._keep(question.trial, Reply.of(before))
        self.lacking = fresh + failed
        """What failed before comes last, so that it can't keep the rest from being asked."""
        self._unused = _by_key(filter(self._is_unused, old.values()))
        self.is_outdated = not self._unused.keys().isdisjoint(stored)
        """Whether the journal holds replies that no longer apply, until the next `save`."""
        self.reuses = bool(self._answered or self._others)

    @property
    def answered(self) -> int:
        """The number of trials that have a reply, or that got an error in this command."""
        return len(self._answered)

    def trials(self) -> Iterator[Trial]:
        """The answered trials, in the order of the questions."""
        return filter(None, (self._answered.get(question.key) for question in self._questions))

    def cost(self, most: int | None = None) -> tuple[int, int]:
        """The requests that it takes to ask what is lacking, or `most` of it, and their images."""
        requests = [question.request for question in self.lacking[:most]]
        images = (one.calls() * len(turn.images()) for one in requests for turn in one.turns)
        return sum(one.calls() for one in requests), sum(images)

    def save(self) -> None:
        """Rewrites both files. The order of the writes ensures that a kill loses no reply."""
        if self._set_aside and self._unused:
            self._set_aside.write((_by_key(self._set_aside.read()) | self._unused).values())
        self._journal.write(chain(self._others.values(), self.trials()))
        self.is_outdated = False
        if self._set_aside and self._set_aside.path.exists():
            self._set_aside.write(self._unused.values())

    def unclear(self) -> list[Question]:
        """The questions whose replies give no answer, and have had no follow-up."""
        answered = (question for question in self._questions if question.key in self._answered)
        return [question for question in answered if needs_follow_up(self._answered[question.key])]

    def complete(
        self,
        observer: Observer,
        label: str,
        follow_up: Callable[[str], str],
        only: Sequence[Question] | None = None,
    ) -> None:
        """Asks what is lacking, or `only` these, after a `save`, and follows up on unclear replies.

        `follow_up` gives the text for a task. A first reply is stored before its follow-up is
        asked, so neither is ever asked twice.
        """
        asked = self.lacking if only is None else only
        answers = self._record(self._replies(observer, asked), len(asked), label, observer)
        if answers and observer.converses:
            unclear = self.unclear()
            replies = self._follow_ups(observer, unclear, follow_up)
            self._record(replies, len(unclear), f"{label}, follow-ups", observer)

    def _record(
        self, trials: Generator[Outcome], count: int, label: str, observer: Observer
    ) -> bool:
        """Stores each trial as it comes. Returns False if it gave up after too many errors."""
        if not count:
            return True
        in_a_row = 0
        with (
            closing(trials),
            self._journal.appending() as append,
            progress.bar(label, count, "trial") as bar,
        ):
            for trial, error in trials:
                self._on_reply()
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
        present = set(map(str, {*self._conditions, *map(Condition.of, self._others.values())}))
        return {name: count for name, count in planned.items() if name in present}

    def _is_unused(self, trial: Trial) -> bool:
        key = trial["key"]
        return not (trial.get("error") or key in self._answered or key in self._others)

    def _replies(self, observer: Observer, questions: Sequence[Question]) -> Generator[Outcome]:
        with closing(observer.answer(questions)) as replies:
            for question, reply in replies:
                yield self._keep(question.trial, reply), reply.error

    def _follow_ups(
        self, observer: Observer, unclear: Sequence[Question], wording: Callable[[str], str]
    ) -> Generator[Outcome]:
        def continued(question: Question) -> Question:
            trial = self._answered[question.key]
            request = question.request.continued(Reply.of(trial), wording(trial["task"]))
            return Question(request, trial)

        with closing(observer.answer(list(map(continued, unclear)))) as replies:
            for (request, trial), reply in replies:
                turn = {"prompt": request.turns[-1].text} | reply.fields()
                # After an error the first reply stands, and the next command follows it up.
                both = Reply.of(trial)._replace(follow_up=None if reply.error else turn)
                yield self._keep(trial, both), reply.error

    def _keep(self, trial: Trial, reply: Reply) -> Trial:
        trial = scored(trial | reply.fields(), self._benchmark)
        self._answered[trial["key"]] = trial
        return trial


def _by_key(trials: Iterable[Trial]) -> dict[str, Trial]:
    """A later line of a journal replaces an earlier one."""
    return {trial["key"]: trial for trial in trials}
