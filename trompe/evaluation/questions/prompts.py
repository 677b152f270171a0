"""The wording of questions: our prompts, and a user's file that may override them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import BENCHMARKS, Benchmark, Tables
from trompe.evaluation.scoring.text import spelling
from trompe.evaluation.trials import Condition, Trial, digest
from trompe.io.files import read_toml
from trompe.io.words import unknown
from trompe.registry import is_plugin

SHARED = read_toml(Path(__file__).with_name("prompts.toml"))
# Only a word in braces is a blank, so that a prompt can show JSON.
BLANK = re.compile(r"\{(\w+)\}")
PLUGIN = "plug-in "
"""Starts the version of a plug-in's own wording."""


@dataclass(frozen=True)
class PromptFile:
    """A user's tables. It may hold those of several benchmarks, and is empty if there is none."""

    tables: Tables = field(default_factory=dict)
    version: str | None = None

    @classmethod
    def read(cls, path: Path | None = None) -> Self:
        if path is None:
            return cls()
        theirs = read_toml(path)
        version = f"{theirs.pop('version', 'custom')} ({digest(repr(theirs))[:6]})"
        ours = [Prompts(kind()) for kind in BENCHMARKS.values() if hasattr(kind, "prompts")]
        for table, styles in theirs.items():
            if not (owners := [one for one in ours if table in one.tables]):
                known = dict.fromkeys(name for one in ours for name in one.tables)
                raise InputError(f"{path}: {unknown('table', table, known)}")
            if not isinstance(styles, dict):
                raise InputError(f'{path}: write [{table}], and under it style = "text".')
            for style, text in styles.items():
                _check(path, table, style, text, owners)
        return cls(theirs, version)


class Prompts:
    """The wording for one benchmark's data: the shared tables, then its own, then the user's."""

    def __init__(self, benchmark: Benchmark, file: PromptFile | None = None) -> None:
        self.benchmark, self._file = benchmark, file or PromptFile()
        layers = SHARED, benchmark.wording(), self._file.tables
        names = [*SHARED, *(name for name, task in benchmark.tasks.items() if not task.prompts_of)]
        self.tables: Tables = {
            name: {key: text for layer in layers for key, text in layer.get(name, {}).items()}
            for name in names
        }

    def version(self, condition: Condition) -> str:
        """A plug-in's version is a hash of its wording, so that nobody has to raise it."""
        if self._file.version or not is_plugin(type(self.benchmark)):
            return str(self._file.version or self.benchmark.prompts["version"])
        return PLUGIN + digest(self._table(condition.task).get(condition.style))[:6]

    def is_outdated(self, trial: Trial) -> bool:
        """Whether a plug-in has changed the wording that this trial was asked with."""
        stored = str(trial.get("prompts"))
        return stored.startswith(PLUGIN) and stored != self.version(Condition.of(trial))

    def styles(self, task: str) -> list[str]:
        return list(self._table(task))

    def texts(self, task: str, style: str) -> list[str]:
        """One text for each turn."""
        text = self._table(task)[style]
        return [text] if isinstance(text, str) else text

    def blanks(self, condition: Condition) -> set[str]:
        """The names in braces that a condition's prompts hold."""
        return set(BLANK.findall(" ".join(self.texts(condition.task, condition.style))))

    def follow_up(self, task: str) -> str:
        """The prompt that asks for the answer alone. By default, it is that of the first task."""
        texts, first = self.tables["follow_up"], next(iter(self.benchmark.tasks))
        return str(texts.get(task) or texts.get(first) or texts["default"])

    def caption(self, kind: str, **blanks: object) -> str:
        """A class's own caption if it has one, or else that of its `kind`."""
        own = {spelling(name): text for name, text in self.tables["class_captions"].items()}
        text = own.get(spelling(str(blanks.get("name", "")))) if kind != "digit" else None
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
        shared = task in self.benchmark.tasks and self.benchmark.tasks[task].prompts_of
        return dict(self.tables.get(shared or task, {}))


def filled(text: str, blanks: dict[str, Any]) -> str:
    try:
        return BLANK.sub(lambda match: str(blanks[match[1]]), text)
    except KeyError as error:
        raise InputError(
            f"The prompt {text!r} has an unknown placeholder, {error}; remove it."
        ) from None


def _check(path: Path, table: str, style: str, text: Any, owners: list[Prompts]) -> None:
    """`owners` are the prompts of the benchmarks that have this table."""
    if table == "synonyms":
        if not isinstance(text, list) or not all(map(_is_text, text)):
            raise InputError(f'{path}: {table}.{style} must be a list, like ["tabby", "Katze"].')
        return
    ours = {key: value for owner in owners for key, value in owner.tables[table].items()}
    if table in ("follow_up", "captions"):
        if style not in ours:
            what = "caption" if table == "captions" else "follow-up"
            raise InputError(f"{path}: {unknown(what, style, ours)}")
        allowed = BLANK.findall(ours[style])
    elif table in SHARED:
        allowed = ["name"] if table == "class_captions" else []
    else:
        allowed = [name for owner in owners for name in owner.benchmark.tasks[table].blanks]
    texts, usual = text if isinstance(text, list) else [text], next(iter(ours.values()), "")
    turns = len(usual) if isinstance(usual, list) else 1
    if (texts is text and table in SHARED) or len(texts) != turns or not all(map(_is_text, texts)):
        form = '["first question", "second question"]' if turns == 2 else "text in quotes"
        raise InputError(f"{path}: {table}.{style} must be {form}.")
    for blank in BLANK.findall(" ".join(texts)):
        if blank not in allowed:
            listed = ", ".join(f"{{{name}}}" for name in allowed) or "no placeholder"
            raise InputError(f"{path}: {table}.{style} has {{{blank}}}, but may have {listed}.")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())
