"""Requests, replies and trials. Models, baselines and people all produce trials of one form."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from trompe.evaluation.pictures import Picture

SAMPLES = 10
"""Replies to a graded question, by default, from an observer that gives no likelihoods."""

Trial = dict[str, Any]
"""A line of trials.jsonl. The fields are listed in docs/runs.md."""

CURVATURES = {-1: "concave", 0: "flat", 1: "convex"}
"""By the sign of a slant."""

NO_SHAPE = "none"
"""The shape of a control, which is an answer but not a class."""

PREFIX = "data_"
"""Goes before a column whose own name means something else in a trial or a report."""

DECIMALS = 9
"""Finer than any angle that is drawn, and coarser than the errors of floating-point sums."""

WRONG_SIZE = "wrong size"
"""The view of a person whose screen was too small for an image."""

MAX_ANSWER_IN_REASONING = 40
"""In characters. A longer text in a server's field for reasoning is taken for a thought."""

_canonical = json.JSONEncoder(sort_keys=True).encode


def digest(*parts: object) -> str:
    """A short hash of JSON values. Stored runs use it in their keys, so it must never change."""
    return hashlib.sha256(_canonical(parts).encode()).hexdigest()[:24]


def sign_of(angle: float) -> int:
    return (angle > 0) - (angle < 0)


class Classes(NamedTuple):
    """The names that a reply may give. A benchmark with only one list keeps it in `shapes`."""

    shapes: tuple[str, ...] = ()
    scenes: tuple[str, ...] = ()


class Condition(NamedTuple):
    """One way of asking about every image."""

    task: str
    style: str
    shots: int = 0
    context: str = "none"
    view: str = "plain"

    @classmethod
    def of(cls, trial: Trial) -> "Condition":
        return cls._make(map(trial.__getitem__, cls._fields))

    def __str__(self) -> str:
        shots = f"{self.shots}-shot" if self.shots else ""
        parts = (self.task, self.style, shots, self.context, self.view)
        return ", ".join(part for part in parts if part not in ("", "none", "plain"))


class Turn(NamedTuple):
    """The user's and the model's turns alternate. A picture comes before its turn's text."""

    text: str
    picture: "Picture | None" = None

    def images(self) -> "Sequence[Picture]":
        """The images that are sent with this turn. Some views send several for one picture."""
        return self.picture.parts() if self.picture else []


@dataclass(frozen=True)
class Request:
    """All that a model is given."""

    turns: tuple[Turn, ...]
    follow_up: str | None = None
    """A second question, asked after the reply to the first."""
    options: dict[str, str] = field(default_factory=dict)
    """Each reply that a model could be made to choose, with its caption for an encoder."""
    graded: bool = False
    """Asks for the weight of each reply: from samples if there are any, or else its likelihood."""
    samples: int = 0
    temperature: float = 0
    max_tokens: int | None = None
    lengthy: bool = False
    """The prompt invites reasoning."""
    temperature_given: bool = False
    """The user chose the temperature, so an observer must not change it."""
    sampling: dict[str, Any] = field(default_factory=dict)
    """The observer's own settings for sampling."""

    def calls(self) -> int:
        return self.samples or (2 if self.follow_up else 1)

    def continued(self, reply: "Reply", text: str) -> "Request":
        """The conversation with its replies so far, and then `text`."""
        said = [reply.earlier_reply, self.follow_up] if reply.earlier_reply else []
        turns = (Turn(one or "") for one in (*said, reply.reply, text))
        return replace(self, turns=(*self.turns, *turns), follow_up=None)

    def digest(self) -> str:
        """A hash of the request. Stored keys depend on it, so leave any new field out of it."""
        turns = [(text, seen and (seen.digest, str(seen.view))) for text, seen in self.turns]
        fields = vars(self) | {"turns": turns}
        del fields["temperature_given"]
        if not self.sampling:
            del fields["sampling"]
        return digest(fields)


class Reply(NamedTuple):
    reply: str | None = None
    earlier_reply: str | None = None
    """The reply to the first of two questions."""
    weights: dict[str, float] | None = None
    truncated: bool = False
    error: str | None = None
    """Why there is no reply. It is stored, so it quotes nothing that a server said."""
    from_reasoning: bool = False
    """The server gave the text only in its field for reasoning."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    follow_up: dict[str, Any] | None = None
    """Where the reply was unclear: the `prompt` for the answer alone, and that reply's fields."""

    @classmethod
    def of(cls, trial: Trial) -> "Reply":
        return cls(**{name: trial[name] for name in cls._fields if name in trial})

    @property
    def said(self) -> str:
        """The text, unless it is a thought."""
        text = self.reply or ""
        return "" if self.from_reasoning and len(text) > MAX_ANSWER_IN_REASONING else text

    def fields(self) -> Trial:
        return {"reply": self.reply} | {k: v for k, v in self._asdict().items() if v}


PEOPLE_FIELDS = ("participant", "list", "position", "ms", "start", "visual_angle", "fits")
TRIAL_FIELDS = frozenset(
    {
        *Condition._fields,
        *Reply._fields,
        *PEOPLE_FIELDS,
        *("prompt", "prompts", "truth", "image", "observer", "key", "synonyms", "may_be_none"),
        *("shown", "examples", "same_mask", "parser", "answer", "status", "convexity", "mode"),
        *("width_cm", "distance_cm"),
    }
)
"""All that a trial may hold besides the columns of its row."""


class Question(NamedTuple):
    request: Request
    trial: Trial
    """The trial as it stands before the reply. It holds the truth, so no model sees it."""

    @property
    def key(self) -> str:
        return str(self.trial["key"])

    def signed(self, observer: str) -> "Question":
        """Adds the observer's fingerprint, and a key that hashes whatever affects the reply."""
        request, trial = self
        key = digest(observer, trial["id"], Condition.of(trial), request.digest())
        return Question(request, trial | {"observer": observer, "key": key})
