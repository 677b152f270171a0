"""Observers that users write in Python: a function, or a subclass of `ChatObserver`."""

import itertools
import secrets
import sys
import traceback
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence, Set
from functools import cached_property, partial
from typing import Any

from PIL import Image

from trompe.evaluation.observers.base import Model, converse
from trompe.evaluation.trials import Reply, Request, Turn, digest
from trompe.io import batches

BATCH = 8


class ChatObserver(Model):
    """A model that replies to a prompt and its images. A subclass defines `kind` and `respond`.

    It is then `--model KIND:NAME`, and takes part in examples, samples, follow-ups and the digit
    check. Stored replies are reused until its code or NAME changes. If they also depend on
    something else, such as a file of weights, set `fingerprint` to a text that changes with that.

    Args:
        name: What follows the colon. It is kept as `self.model`.

    Example:
        >>> @trompe.register
        ... class Constant(trompe.ChatObserver):
        ...     kind = "constant"
        ...     def respond(self, prompt, images):
        ...         return self.model
    """

    reads = True
    remote = True  # it may pass on only one of several images, as a server may
    weighs = False
    gets_every_image = True
    repair = "fix the function"
    _batch, _batched = 1, False

    def __init__(self, name: str) -> None:
        self.model = name

    @abstractmethod
    def respond(self, prompt: Any, images: Any) -> Any:
        """The reply, as a str, to a prompt and a list of PIL images.

        With examples or a follow-up, the prompt is a transcript, and the last image is the query.
        """

    @cached_property
    def _explained(self) -> set[str]:
        return set()

    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        for samples in dict.fromkeys(request.samples for request in requests):
            alike = (index for index, request in enumerate(requests) if request.samples == samples)
            for batch in batches.batched(alike, self._batch):
                replies = converse([requests[index] for index in batch], self._say)
                yield from zip(batch, replies, strict=True)

    def _say(self, requests: Sequence[Request]) -> list[Reply]:
        groups = batches.batched(requests, self._batch)
        return [reply for group in groups for reply in self._call(group)]

    def _call(self, requests: Sequence[Request]) -> list[Reply]:
        prompts = [prompt_of(request.turns) for request in requests]
        images = [_images_of(request.turns) for request in requests]
        try:
            if not self._batched:
                texts = [self.respond(prompts[0], images[0])]
            elif _is_ordered(texts := self.respond(prompts, images)):
                texts = list(texts)  # a generator does its work only now
        except Exception as error:
            cause = f"raised {type(error).__name__}"
            return [self._failure(cause, traceback.format_exc())] * len(requests)
        if not isinstance(texts, list) or len(texts) != len(requests):
            given = f"a list of {len(texts)}" if isinstance(texts, list) else type(texts).__name__
            cause = f"returned {given} for a batch of {len(requests)}"
            fix = "With batched=True, it must return a list with one str for each prompt."
            return [self._failure(cause, fix)] * len(requests)
        return [self._reply_in(text) for text in texts]

    def _reply_in(self, text: object) -> Reply:
        if isinstance(text, str):
            return Reply(str(text))
        fix = f"A reply must be a str, and this one was {text!r:.200}."
        return self._failure(f"returned {type(text).__name__} instead of text", fix)

    def _failure(self, cause: str, detail: str) -> Reply:
        """An error reply. The detail is printed but not stored, as it may hold a path or a key."""
        if cause not in self._explained:
            self._explained.add(cause)
            print(f"\n{self.name} {cause}. {detail}", file=sys.stderr)
        return Reply(error=cause)


class Function(ChatObserver):
    """A user's function. We can't see its state, so its `version` decides if replies are reused.

    Args:
        function: Takes a prompt and a list of images, and returns text.
        name: What reports call it. By default, its own name.
        version: By default a new random one, which no stored reply has.
        batched: It takes a list of prompts and a list of such lists, and returns a list of texts.
        batch: The most prompts in one call of a batched function.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None = None,
        version: str | None = None,
        batched: bool = False,
        batch: int | None = None,
    ) -> None:
        self._function, self._batched = function, batched
        self._batch = (batch or BATCH) if batched else 1
        self.model, self.users_version = name or _name_of(function), version or secrets.token_hex(6)
        self.name = f"python:{self.model}"
        self.fingerprint = digest("python", self.model, self.users_version)

    def respond(self, prompt: Any, images: Any) -> Any:
        return self._function(prompt, images)


def prompt_of(turns: Sequence[Turn]) -> str:
    """One turn as it is, and several as a transcript that ends with the question to answer."""
    if len(turns) == 1:
        return turns[0].text
    counts, numbers = [len(turn.images()) for turn in turns], itertools.count(1)
    # Not <image>, which many processors take for their own token.
    marks = ["".join(f"[Image {next(numbers)}]\n" for _ in range(count)) for count in counts]
    return "\n\n".join(
        f"{'Assistant' if place % 2 else 'User'}: {marks[place] * (sum(counts) > 1)}{turn.text}"
        for place, turn in enumerate(turns)
    )


def _images_of(turns: Sequence[Turn]) -> list[Image.Image]:
    return [part.open() for turn in turns for part in turn.images()]


def _is_ordered(texts: object) -> bool:
    return isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Mapping | Set)


def _name_of(function: Callable[..., Any]) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")
