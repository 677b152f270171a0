"""The wording of questions: ours, under a user's file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from trompe.errors import InputError
from trompe.evaluation.trials import digest
from trompe.files import read_toml
from trompe.words import unknown

OURS = Path(__file__).with_name("prompts.toml")
# Only a word in braces is a blank, so that a prompt can show JSON.
BLANK = re.compile(r"\{(\w+)\}")
_LISTS = ("options", "shapes", "scenes")
_BLANKS = {
    "slant": ("example",),
    "reasoned": ("example",),
    "staged": ("example",),
    "shape": _LISTS,
    "scene": _LISTS,
    "both": _LISTS,
    "shapes": _LISTS,
    "digit": (),
    "captions.illusion": ("name",),
    "captions.slant": ("curvature", "angle"),
    "captions.digit": ("name",),
}


@dataclass(frozen=True)
class Prompts:
    version: str
    tables: dict[str, dict[str, Any]]

    @classmethod
    def read(cls, path: Path | None = None) -> Self:
        tables = read_toml(OURS)
        version = tables.pop("version")
        if path is None:
            return cls(version, tables)
        theirs = read_toml(path)
        version = f"{theirs.pop('version', 'custom')} ({digest(repr(theirs))[:6]})"
        for task, styles in theirs.items():
            if task not in tables:
                raise InputError(f"{path}: {unknown('table', task, tables)}")
            if not isinstance(styles, dict):
                raise InputError(f'{path}: write [{task}], and under it style = "text".')
            for style, text in styles.items():
                _check(path, task, style, text)
            tables[task] |= styles
        return cls(version, tables)

    def styles(self, task: str) -> list[str]:
        return list(self._table(task))

    def texts(self, task: str, style: str) -> list[str]:
        """One text for each turn."""
        text = self._table(task)[style]
        return [text] if isinstance(text, str) else text

    def caption(self, kind: str, **blanks: object) -> str:
        return filled(self.tables["captions"][kind], blanks)

    def _table(self, task: str) -> dict[str, Any]:
        return self.tables["slant" if task == "graded" else task]


def filled(text: str, blanks: dict[str, Any]) -> str:
    return BLANK.sub(lambda match: str(blanks[match[1]]), text)


def _check(path: Path, task: str, style: str, text: Any) -> None:
    texts = text if isinstance(text, list) else [text]
    turns = 2 if task == "staged" else 1
    if len(texts) != turns or not all(isinstance(part, str) and part.strip() for part in texts):
        form = '["first question", "second question"]' if turns == 2 else "text in quotes"
        raise InputError(f"{path}: {task}.{style} must be {form}.")
    known = _BLANKS.get(task, _BLANKS.get(f"{task}.{style}"))
    if known is None:
        raise InputError(f"{path}: {unknown('caption', style, ['illusion', 'slant', 'digit'])}")
    for blank in BLANK.findall(" ".join(texts)):
        if blank not in known:
            allowed = ", ".join(f"{{{name}}}" for name in known) or "no blank"
            raise InputError(f"{path}: {task}.{style} has {{{blank}}}, but may have {allowed}.")
