"""The wording of questions: ours, under a user's file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from trompe.errors import InputError
from trompe.evaluation.data.published import spelling
from trompe.evaluation.trials import digest
from trompe.io.files import read_toml
from trompe.io.words import unknown

OURS = Path(__file__).with_name("prompts.toml")
# Only a word in braces is a blank, so that a prompt can show JSON.
BLANK = re.compile(r"\{(\w+)\}")
_LISTS = ("options", "shapes", "scenes")
_CAPTIONS = ("illusion", "control", "slant", "digit")
_BLANKS = {
    "slant": ("example",),
    "reasoned": ("example",),
    "staged": ("example",),
    "shape": _LISTS,
    "scene": _LISTS,
    "both": _LISTS,
    "shapes": _LISTS,
    "digit": (),
    "follow_up": (),
    "class_captions": ("name",),
    "captions.illusion": ("name",),
    "captions.control": (),
    "captions.slant": ("curvature", "angle"),
    "captions.digit": ("name",),
}


@dataclass(frozen=True)
class Prompts:
    version: str
    tables: dict[str, dict[str, Any]]
    no_scene: dict[str, dict[str, str]]
    """Our wording for images without a scene, where the user's file has none for that style."""
    controls: str
    """The sentence that allows the answer "none"."""
    theirs: frozenset[tuple[str, str]] = frozenset()
    """The tables and styles that the user's file sets."""

    @classmethod
    def read(cls, path: Path | None = None) -> Self:
        tables = read_toml(OURS)
        version, no_scene = tables.pop("version"), tables.pop("no_scene")
        controls = tables.pop("controls")["sentence"]
        if path is None:
            return cls(version, tables, no_scene, controls)
        theirs = read_toml(path)
        version = f"{theirs.pop('version', 'custom')} ({digest(repr(theirs))[:6]})"
        for task, styles in theirs.items():
            if task not in tables:
                raise InputError(f"{path}: {unknown('table', task, tables)}")
            if not isinstance(styles, dict):
                raise InputError(f'{path}: write [{task}], and under it style = "text".')
            for style, text in styles.items():
                if task == "follow_up" and style not in tables[task]:
                    raise InputError(f"{path}: {unknown('follow-up', style, tables[task])}")
                (_check_synonyms if task == "synonyms" else _check)(path, task, style, text)
                no_scene.get(task, {}).pop(style, None)
            tables[task] |= styles
        given = frozenset((task, style) for task, styles in theirs.items() for style in styles)
        return cls(version, tables, no_scene, controls, given)

    def with_controls(self) -> Self:
        """Our wording then allows the answer "none". A user's stays as it is."""
        tables = {name: dict(styles) for name, styles in self.tables.items()}
        for task in ("shape", "both"):
            places = {("follow_up", task), *((task, style) for style in tables[task])}
            for name, style in places - self.theirs:
                tables[name][style] += f" {self.controls}"
        return replace(self, tables=tables)

    def without_scenes(self) -> Self:
        tables = {
            task: styles | self.no_scene.get(task, {}) for task, styles in self.tables.items()
        }
        return replace(self, tables=tables)

    def styles(self, task: str) -> list[str]:
        return list(self._table(task))

    def texts(self, task: str, style: str) -> list[str]:
        """One text for each turn."""
        text = self._table(task)[style]
        return [text] if isinstance(text, str) else text

    def follow_up(self, task: str) -> str:
        """What asks for the answer alone. The tasks about slant share one text."""
        return str(self.tables["follow_up"].get(task, self.tables["follow_up"]["slant"]))

    def caption(self, kind: str, **blanks: object) -> str:
        """A class's own caption if it has one, or else that of its `kind`."""
        own = {spelling(name): text for name, text in self.tables["class_captions"].items()}
        text = own.get(spelling(str(blanks["name"]))) if kind == "illusion" else None
        return filled(text or self.tables["captions"][kind], blanks)

    def for_classes(self, table: str, labels: Iterable[str]) -> dict[str, Any]:
        """The entries of `synonyms` or `class_captions` by label, each one of `labels`."""
        known = {spelling(label): label for label in labels}
        for name in self.tables[table]:
            if spelling(name) not in known:
                why = unknown("class", name, known.values()) if known else "the data has no classes"
                raise InputError(f"--prompts, under [{table}]: {why}")
        return {known[spelling(name)]: entry for name, entry in self.tables[table].items()}

    def synonyms(self, labels: Iterable[str]) -> dict[str, str]:
        """Each of the user's other names, with its class."""
        meanings = {spelling(label): label for label in labels}
        found = {}
        for label, names in self.for_classes("synonyms", meanings.values()).items():
            for name in names:
                if (other := meanings.setdefault(spelling(name), label)) != label:
                    raise InputError(
                        f"--prompts: {name!r} names both {other} and {label}; keep one."
                    )
                found[name] = label
        return found

    def _table(self, task: str) -> dict[str, Any]:
        return self.tables["slant" if task == "graded" else task]


def filled(text: str, blanks: dict[str, Any]) -> str:
    return BLANK.sub(lambda match: str(blanks[match[1]]), text)


def _check_synonyms(path: Path, table: str, label: str, names: Any) -> None:
    if not isinstance(names, list) or not all(isinstance(n, str) and n.strip() for n in names):
        raise InputError(f'{path}: {table}.{label} must be a list, like ["tabby", "Katze"].')


def _check(path: Path, task: str, style: str, text: Any) -> None:
    texts = text if isinstance(text, list) else [text]
    turns = 2 if task == "staged" else 1
    is_list = isinstance(text, list) and task in ("follow_up", "captions", "class_captions")
    if (
        is_list
        or len(texts) != turns
        or not all(isinstance(part, str) and part.strip() for part in texts)
    ):
        form = '["first question", "second question"]' if turns == 2 else "text in quotes"
        raise InputError(f"{path}: {task}.{style} must be {form}.")
    known = _BLANKS.get(task, _BLANKS.get(f"{task}.{style}"))
    if known is None:
        raise InputError(f"{path}: {unknown('caption', style, _CAPTIONS)}")
    for blank in BLANK.findall(" ".join(texts)):
        if blank not in known:
            allowed = ", ".join(f"{{{name}}}" for name in known) or "no blank"
            raise InputError(f"{path}: {task}.{style} has {{{blank}}}, but may have {allowed}.")
