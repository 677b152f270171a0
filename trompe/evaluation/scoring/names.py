"""The shape and the scene that a reply commits to."""

import re
from collections import defaultdict
from functools import lru_cache

from trompe.evaluation.scoring import text
from trompe.evaluation.scoring.statements import PLAIN, TOPICAL, Subject, among, sentences_of
from trompe.evaluation.scoring.text import WORDS, any_of, plain_text, spelling, without_thoughts
from trompe.evaluation.trials import Classes

SYNONYMS = text.SYNONYMS | {number: [word] for word, number in text.NUMBERS.items()}
_SUBJECTS = {"shape": Subject("shape"), "scene": Subject("scene")}
_KNOWN = {word for one in _SUBJECTS.values() for word in re.split("[ _]", one.words)}
_WHOLE = any_of(" ".join([*_KNOWN, *WORDS["continuation"].split()])) + r"\b"
_NO_SHAPE = re.compile(rf" (?:[A-Z]+ |there \w+ |i (?:see )?)?{any_of(WORDS['no_shape'])} (?!.*¤)")


class NameReader:
    """Reads replies. `synonyms` are a user's other names, each with its class."""

    def __init__(self, classes: Classes, synonyms: tuple[tuple[str, str], ...] = ()) -> None:
        slots = {label: f"¤{n}" for n, label in enumerate(classes.shapes + classes.scenes)}
        self._all = {slot: label for label, slot in slots.items()}
        self._slots = {"shape": {slots[c]: c for c in classes.shapes}}
        self._slots["scene"] = {slots[c]: c for c in classes.scenes}
        ours = [(n, c) for c in slots for n in [c.rstrip(".!?"), *SYNONYMS.get(spelling(c), [])]]
        # "A mountain" names the scene "mountains". Not so for shapes: "a glass" is not "glasses".
        ours += [(_singular(spelling(scene)), scene) for scene in classes.scenes]
        meanings: dict[str, set[str]] = {}
        for names in (ours, synonyms, zip(slots, slots, strict=True)):
            layer = defaultdict(set)  # a name that two classes share is no answer
            for name, label in names:
                layer[spelling(plain_text(name))].add(slots[label])
            meanings |= layer
        spelled = sorted(filter(None, meanings), key=len, reverse=True)
        self._meanings = ["", *(" or ".join(meanings[name]) + " " for name in spelled)]
        groups = "|".join(f"({_forms(name)})" for name in spelled) or "(?!)"
        # In "a bird-like beak", the bird describes only a part.
        end = rf"(?![\w+#]|[.,]\d|'\w|-(?!shaped|like)\w|-\w+ (?!{_WHOLE})\w)"
        self._pattern = re.compile(rf"(?<![\w'])(?<!\d[.,])(?:{groups}){end}")

    def one(self, reply: str, kind: str) -> str | None:
        """A class of this `kind` (shape or scene), or one of the other kind given in its place."""
        if exact := [one for one in (reply, without_thoughts(reply)) if one in self._all.values()]:
            return exact[0]
        subject, own, sentences = _SUBJECTS[kind], self._slots[kind], self._sentences(reply)
        deciding = subject.deciding(sentences, own)
        if deciding is sentences and not any(subject.claim(one, own) >= PLAIN for one in sentences):
            deciding = subject.deciding(sentences, self._all)
        if among(deciding, own):
            # Beside a scene, a shape may be a mere part of it: "a boat on the ocean".
            beside = kind == "shape" and among(deciding, self._slots["scene"])
            return own.get(subject.stated(deciding, own, TOPICAL if beside else 0))
        # Naming the scene when asked for the shape is an answer, and the benchmark's typical one.
        found = max(one.stated(deciding, self._all, PLAIN) for one in _SUBJECTS.values())
        return self._all.get(found) if {*"".join(deciding).split()} <= {*_KNOWN, found} else None

    def under_heading(self, reply: str, kind: str) -> str | None:
        """For a reply that gives both kinds, where "Shape: City" says nothing of the scene."""
        subject, own = _SUBJECTS[kind], self._slots[kind]
        exact = re.fullmatch("Shape: (?P<shape>.*)\nScene: (?P<scene>.*)", reply)
        if exact and exact[kind] in own.values():
            return exact[kind]
        return own.get(subject.stated(subject.deciding(self._sentences(reply), own), own))

    def several(self, reply: str) -> list[str] | None:
        """An empty list for a reply that denies any shape, or gives only the scene."""
        subject, own, sentences = _SUBJECTS["shape"], self._slots["shape"], self._sentences(reply)
        if (lines := {*reply.split("\n")}) <= {*own.values()}:
            return sorted(lines)
        deciding = subject.deciding(sentences, own if " MARK " in "".join(sentences) else ())
        denies = _denies(deciding)
        if not (named := among(deciding, own)):
            return [] if denies or self.one(reply, "shape") else None
        stated = all(subject.claim(one, [s]) for one in deciding for s in among([one], own))
        return sorted(own[slot] for slot in named) if stated and not denies else None

    def denies(self, reply: str) -> bool:
        """Whether it says that there is no shape, and names none."""
        sentences = self._sentences(reply)
        return _denies(sentences) and not among(sentences, self._slots["shape"])

    def _sentences(self, reply: str) -> list[str]:
        said = plain_text(without_thoughts(reply))
        said = self._pattern.sub(lambda match: self._meanings[match.lastindex or 0], said)
        # "A mug or a cup" is one candidate.
        return sentences_of(re.sub(r"(¤\d+) +(?:(?:or |/ ?)(?:an? )?)?(?=\1 )", "", said))


name_reader = lru_cache(NameReader)


def _denies(sentences: list[str]) -> bool:
    return any(map(_NO_SHAPE.match, sentences[:1] + sentences[-1:]))


def _singular(name: str) -> str:
    """The name without the ending of a regular English plural, if it has one."""
    name = re.sub(r"(?<=\w{3})ies$", "y", name)
    return re.sub(r"(?<=\w{3})(?:(?<=[cs]h|ss|.x)es|(?<!s)s)$", "", name)


def _forms(name: str) -> str:
    """Matches the name's plural and its possessive, however its words are joined."""
    words = "[- ]?".join(map(re.escape, name.split("_")))
    if name in _KNOWN or name in ("one", "no"):  # "A" is a class only if it leads to no other word
        return rf"{words}(?= ?(?:[^\w\s:]|\n|$)| (?:and|or|is|formed|made)\b)"
    plural = f"{words[:-1]}(?:ys?|ies)" if name.endswith("y") else f"{words}(?:s|(?<=[sxh])es)?"
    return f"(?<![-−]){words}" if len(name) < 3 else f"{plural}(?:'s)?(?: head| face)?"
