"""The base classes of observers, and the turn-taking that all chat models share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from types import MappingProxyType
from typing import Any, ClassVar

from trompe.dataset.columns import Row
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.trials import Condition, Question, Reply, Request
from trompe.registry import Registry

OBSERVERS: Registry["Observer"] = Registry("observer", "evaluation/observers/*")


class Observer(ABC):
    """Whatever answers questions. For a model that reads prompts, subclass `trompe.ChatObserver`.

    Making one is cheap: a model is loaded only when it has something to answer.
    """

    registry: ClassVar[Registry[Any]] = OBSERVERS

    kind: ClassVar[str]
    """What comes before the colon in `--model`. The rest is the constructor's first argument."""
    argument: ClassVar[str] = "NAME"
    """What messages call the part after the colon."""
    sees: ClassVar[bool] = False
    """It is shown the images, so it takes the digit check."""
    reads: ClassVar[bool] = False
    """It is given our prompts."""
    remote: ClassVar[bool] = False
    """Requests pass through code that may drop some of their images, such as a server."""
    weighs: ClassVar[bool] = True
    """It can give the likelihood of each option, so the task `graded` needs no samples."""
    gets_every_image: ClassVar[bool] = False
    """We hand it the images ourselves, so a digit missed among several images is only a warning."""
    repair: ClassVar[str] = "check that the server is up and takes images"
    """The advice in the error message if every request fails."""

    name: str
    """As shown in reports: no path and no host."""
    fingerprint: str
    """Changes whenever the same request might get another reply."""
    users_version: str | None = None
    """The user's own label for the state of a model whose weights we can't see."""
    sampling: Mapping[str, Any] = MappingProxyType({})
    """Settings that it adds to requests with a temperature above 0. They are part of those keys."""
    adjustments: Mapping[str, str] = MappingProxyType({})
    """For each setting that it has had to change, a sentence that the report shows."""

    @property
    def converses(self) -> bool:
        """Whether it can be asked a follow-up."""
        return self.sees and self.reads

    def for_digit_check(self) -> "Observer":
        """The observer that takes the digit check, which is usually this one.

        The check asks whether images arrive. Where we change a model in a way that may stop it
        from naming digits, the unchanged model takes the check.
        """
        return self

    def check(self, stimuli: Stimuli, conditions: Sequence[Condition]) -> None:  # noqa: B027
        """Raises InputError if it can't answer about this data in these conditions."""

    def rows_of(self, stimuli: Stimuli, limit: int | None) -> Sequence[Row]:
        return stimuli.spread(limit)

    @abstractmethod
    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        """Yields each question with its reply, as soon as it is answered and in any order."""


class Model(Observer):
    """An observer under test. It gets requests, which hold no label and no name."""

    sees = True

    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        with closing(self.reply([question.request for question in questions])) as replies:
            for index, reply in replies:
                yield questions[index], reply

    @abstractmethod
    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        """Replies, each with the index of its request."""


Say = Callable[[Sequence[Request]], list[Reply]]
"""Gets the model's next reply in each conversation."""


def converse(requests: Sequence[Request], say: Say) -> Iterator[Reply]:
    """Replies to requests that share their settings. It draws samples, or asks a second turn."""
    if requests[0].samples:
        return (_sampled(request, say) for request in requests)
    replies = say(requests)
    waiting = {
        index: request.continued(first, request.follow_up)
        for index, (request, first) in enumerate(zip(requests, replies, strict=True))
        if request.follow_up and first.reply and not first.truncated
    }
    for index, second in zip(waiting, say(list(waiting.values())) if waiting else [], strict=True):
        first = replies[index]
        earlier = first.said or f"<think>{first.reply}</think>"
        replies[index] = second._replace(earlier_reply=earlier)
    return iter(replies)


def _sampled(request: Request, say: Say) -> Reply:
    """Samples that fail are asked again for as long as some succeed, so that few are wasted."""
    samples: list[Reply] = []
    while lacking := request.samples - len(samples):
        said = say([request] * lacking)
        if all(sample.error for sample in said):
            return said[0]
        samples += [sample for sample in said if not sample.error]
    counts = Counter(one.said for one in samples if not one.truncated)
    if not counts:
        return samples[0]
    weights = {reply: n / len(samples) for reply, n in counts.items()}
    return weighed(weights)._replace(prompt_tokens=samples[0].prompt_tokens)


def weighed(weights: dict[str, float]) -> Reply:
    rounded = {reply: float(f"{weight:.6g}") for reply, weight in weights.items()}
    return Reply(max(weights, key=weights.__getitem__), weights=rounded)
