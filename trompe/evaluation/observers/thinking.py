"""Giving a model that thinks before it answers the tokens to do so."""

from collections.abc import Callable
from typing import Any

from trompe.evaluation.scoring.text import without_thoughts

THINKING_TOKENS = 16_384


class TokenLimit:
    """A stopping criterion for `generate`, under which thoughts don't count towards the limit.

    After every `limit` tokens it stops each reply that has added nothing to a thought since the
    last check. So a model that doesn't think stops after exactly `limit` tokens.

    Args:
        limit: The tokens that an answer may take.
        start: The length of the prompts, in tokens.
        opening: The text that the chat template puts before a reply, which may open a thought.
        decode: Turns a reply's tokens into text, and keeps the tags around thoughts.
    """

    def __init__(
        self, limit: int, start: int, opening: str, decode: Callable[[list[int]], str]
    ) -> None:
        self._limit, self._start, self._opening, self._decode = limit, start, opening, decode
        self.stopped: dict[int, int] = {}
        """How many tokens a row had when it was stopped. `generate` pads it from there."""

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        length = input_ids.shape[1] - self._start
        if length % self._limit == 0:
            for row, tokens in enumerate(input_ids[:, self._start :].tolist()):
                if row not in self.stopped and not self._has_just_thought(tokens):
                    self.stopped[row] = length
        return input_ids.new_tensor([row in self.stopped for row in range(len(input_ids))]).bool()

    def _has_just_thought(self, tokens: list[int]) -> bool:
        return self._thought_length(tokens) > self._thought_length(tokens[: -self._limit])

    def _thought_length(self, tokens: list[int]) -> int:
        """In characters, not counting white space."""
        text = self._opening + self._decode(tokens)
        return len("".join(text.split())) - len("".join(without_thoughts(text).split()))
