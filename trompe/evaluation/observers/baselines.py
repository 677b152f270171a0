"""baseline: observers that never look, to show what a score is worth."""

from collections.abc import Callable, Generator, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from trompe.errors import InputError
from trompe.evaluation.data.labels import answer_labels
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.trials import (
    NO_SHAPE,
    Classes,
    Condition,
    Question,
    Reply,
    Trial,
    digest,
    digest_ending_in,
)
from trompe.io.words import unknown
from trompe.registry import register


class Rule(NamedTuple):
    title: str
    reply: Callable[[Trial, Classes, Random], object]


def _guess(trial: Trial, classes: Classes, random: Random) -> object:
    shapes = (*classes.shapes, NO_SHAPE) if trial.get("may_be_none") else classes.shapes
    lists = {"shape": shapes, "scene": classes.scenes}
    guesses = {kind: random.choice(names) for kind, names in lists.items() if names}
    return guesses.get(trial["task"]) or _said(guesses)


def _said(answer: Any) -> object:
    """On lines of their own, since a name may hold a comma."""
    if isinstance(answer, dict):
        return f"Shape: {answer['shape']}\nScene: {answer['scene']}"
    return "\n".join(answer) or "no shapes" if isinstance(answer, list | tuple) else answer


_COPY = Rule("copies an example", lambda t, _, random: _said(random.choice(t.get("shown", [""]))))
_TRUTH = Rule("always right", lambda trial, *_: _said(trial["truth"]))

RULES = {
    "slant": {
        "zero": Rule("always 0°", lambda *_: 0),
        "sign": Rule("right sign, always 45°", lambda trial, *_: -45 if trial["truth"] < 0 else 45),
        "random": Rule("a random angle", lambda _, __, random: random.randint(-90, 90)),
        "copy": _COPY,
        "truth": _TRUTH,
    },
    "illusion": {
        "random": Rule("a random class", _guess),
        "scene": Rule("always the scene", lambda trial, *_: trial["scene"]),
        "list": Rule("lists every option", lambda _, c, __: ", ".join(c.shapes + c.scenes)),
        "copy": _COPY,
        "truth": _TRUTH,
    },
    "shapes": {
        "random": Rule("a random class", lambda _, c, random: random.choice(c.shapes)),
        "none": Rule("never sees a shape", lambda *_: _said([])),
        "list": Rule("lists every option", lambda _, c, __: _said(c.shapes)),
        "truth": _TRUTH,
    },
}


def rules_for(benchmark: str, classes: Mapping[str, Classes]) -> dict[str, Rule]:
    """The rules that make sense for data with these classes."""
    has_scenes = any(offered.scenes for offered in classes.values())
    return {name: rule for name, rule in RULES[benchmark].items() if has_scenes or name != "scene"}


@register
class Baseline(Observer):
    kind = "baseline"

    def __init__(self, rule: str) -> None:
        self._rule = rule
        self.name = f"baseline:{rule}"
        self.fingerprint = digest("baseline", rule)

    def check(self, stimuli: Stimuli, conditions: Sequence[Condition]) -> None:
        rules = rules_for(stimuli.benchmark, stimuli.classes)
        if self._rule in RULES[stimuli.benchmark].keys() - rules.keys():
            raise InputError(f"The images of {stimuli.subset} have no scene; use another baseline.")
        if self._rule not in rules:
            raise InputError(
                f"--model: {unknown(f'{stimuli.benchmark} baseline', self._rule, rules)}"
            )
        self._reply, self._classes = rules[self._rule].reply, stimuli.classes
        labels = map(answer_labels, stimuli.rows)  # which it reads
        self.fingerprint = digest_ending_in(labels, "baseline", self._rule)

    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        for question in questions:
            classes = self._classes.get(question.trial.get("subset", ""), Classes())
            yield question, Reply(str(self._reply(question.trial, classes, Random(question.key))))
