"""Scores a reply without its dataset. This module must stay quick to import."""

import json
from typing import Any, NamedTuple, Self

from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import BENCHMARKS, Benchmark
from trompe.evaluation.scoring.text import is_thinking
from trompe.evaluation.scoring.trials import scored
from trompe.evaluation.trials import Classes, Reply, Trial


class Scoring(NamedTuple):
    """Everything needed to score a reply to one question. The question's row holds it as JSON."""

    benchmark: Benchmark
    trial: Trial
    follow_up: str
    """What `trompe eval` asks after an unclear reply."""

    def to_json(self) -> str:
        about = {"benchmark": self.benchmark.kind, "classes": self.benchmark.classes}
        return json.dumps(self._asdict() | about)

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            fields = json.loads(text)
            kind, trial, follow_up = (fields[name] for name in cls._fields)
            classes = {name: Classes(*map(tuple, both)) for name, both in fields["classes"].items()}
        except (ValueError, TypeError, KeyError):
            raise InputError(
                f"`scoring` holds {text!r:.60}; give that column of trompe.questions unchanged."
            ) from None
        return cls(BENCHMARKS.find(kind)(classes), trial, follow_up)

    def scored(self, reply: Reply) -> Trial:
        """The trial as `trompe eval` would store it."""
        return scored(self.trial | reply.fields(), self.benchmark)

    def reward(self, reply: Reply) -> float:
        """From 0 to 1. A follow-up earns nothing, so that a model learns to answer clearly."""
        answer = self.scored(reply._replace(follow_up=None))["answer"]
        if answer is None or is_thinking(reply.said):
            return 0.0
        return self.benchmark.reward(answer, self.trial["truth"], reply.said)


def text_of(completion: Any) -> str:
    """The text of a string, of a chat message, or of the last of several messages."""
    match completion:
        case str():
            return completion
        case [*_, dict(last)]:
            return text_of(last)
        case {"content": list(parts)}:
            return "".join(part["text"] for part in parts if part["type"] == "text")
        case {"role": _}:  # a message that holds only reasoning has no content
            return str(completion.get("content") or "")
    raise InputError(f"A completion is {completion!r:.60}; give a string or chat messages.")
