"""What the rest of trompe may ask of a generator."""

import operator
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from trompe.generators.plan import Plan, Row
from trompe.generators.settings import Asset, Settings
from trompe.hardware import Demand

Pixels = NDArray[np.uint8]
"""Rows from the top, in grey or RGB."""


class Column(BaseModel, frozen=True):
    name: str
    type: Literal["string", "int64", "float64", "class", "classes", "boxes", "image"]
    meaning: str
    classes: list[str] = []
    drawn: bool = False
    """Whether the renderer gives it. Other columns come from the plan."""
    tallied: bool = False
    """Whether it holds phrases, joined by "; ", that the manifest counts."""
    optional: bool = Field(False, exclude_if=operator.not_)
    """Whether a row may have no class."""

    def number(self, value: Any) -> Any:
        """A planned value as it is stored, with numbers for the names of classes."""
        if self.type == "class":
            return None if value is None else self._numbers[value]
        return [self._numbers[name] for name in value] if self.type == "classes" else value

    def named(self, value: Any) -> Any:
        """A stored value as it was planned, with names for the numbers of classes."""
        if self.type == "class":
            return None if value is None else self.classes[value]
        return [self.classes[number] for number in value] if self.type == "classes" else value

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.classes)}


ID = Column(name="id", type="string", meaning="Unique and stable. It says nothing of the answer.")
KEY = Column(name="key", type="string", meaning="A hash of all that decides the pixels.")


@dataclass(frozen=True)
class Reject:
    """A row for which no acceptable image came out."""

    reason: str
    drop: bool
    """Whether the dataset goes without it. Otherwise it fails the build."""


class Renderer(Protocol):
    environment: dict[str, str]
    """The software and device that decide the pixels, with nothing that names the machine."""

    def draw(self, rows: Sequence[Row]) -> Iterator[Row | Reject]:
        """The drawn columns of each row in turn, with images as uint8 arrays, grey or RGB."""


class Generator(Settings):
    """Validated settings, from which a plan and a renderer follow."""

    kind: ClassVar[str]
    drawing_version: ClassVar[int]
    """Raised whenever the same settings and seed would give other pixels."""
    tolerance: ClassVar[float] = 0.5
    """The mean difference in grey levels, out of 255, that other hardware's rounding explains."""
    alternatives: ClassVar[tuple[str, ...]] = ()
    """Keys that say one thing in different ways, so that setting one unsets the others."""
    kinded: ClassVar[tuple[str, ...]] = ()
    """Keys whose tables have a `kind`, for which a bare word is short."""

    size: int
    """Pixels a side."""

    @abstractmethod
    def columns(self) -> list[Column]: ...

    @abstractmethod
    def splits(self) -> dict[str, int]:
        """How many times each split repeats the design."""

    @abstractmethod
    def plan(self, seed: int, split: str, repeats: int, limit: int | None = None) -> Plan:
        """Rows with an `id`, a `key` and every column that is not drawn. Classes are names."""

    @abstractmethod
    def renderer(self, gpu: bool, rows: int) -> Renderer:
        """Made once a worker, which has a GPU or not, and will draw about so many rows."""

    @abstractmethod
    def demand(self) -> Demand: ...

    @abstractmethod
    def row_bytes(self) -> int:
        """Roughly what a row takes on disk."""

    @abstractmethod
    def caption(self, row: Row) -> str:
        """A few short lines for under a row's image on a contact sheet."""

    @classmethod
    def unused_keys(cls, table: dict[str, Any]) -> dict[str, str]:
        """The dotted keys that can't affect these unvalidated settings, and what ignores each."""
        return {}

    @classmethod
    def outdated_keys(cls, base: dict[str, Any], table: dict[str, Any]) -> set[str]:
        """The keys whose values in a preset, `base`, don't suit what the user has made of it."""
        return set()

    @classmethod
    def upgraded(cls, settings: dict[str, Any], seed: int) -> dict[str, Any]:
        """A stored dataset's settings, with what it takes for this release to draw its rows."""
        return settings

    @classmethod
    def card_facts(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """What the template of its card needs to know, beyond a manifest's settings."""
        return {}

    def summary(self) -> str | None:
        """What was found in the user's files, for them to check before a long build."""
        return None

    def remembering(self, models: dict[str, str]) -> Self:
        """With the revisions of an earlier `models()`, wherever it has none of its own."""
        return self

    def pinned(self, hub: bool = True) -> Self:
        """With its models resolved to exact weights, which keys and renderers need."""
        return self

    def fetch(self) -> None:
        """Downloads what this machine lacks of the pinned models."""

    def stand_ins(self) -> dict[str, Any]:
        """The changes of settings under which it draws with no model, for a quick preview."""
        return {}

    def ceilings(self) -> dict[str, int]:
        """The most that a drawn column can be, under settings that are not in the key."""
        return {}

    def named_rows(self) -> set[str]:
        """The ids that the settings refer to."""
        return set()

    def drop_rule(self) -> str | None:
        """When a row is left out, if ever. Rows dropped under another rule are tried again."""
        return None

    def models(self) -> dict[str, str]:
        """The revision of each model, once pinned."""
        return {}

    def expanded(self) -> tuple[dict[str, Any], list[Asset]]:
        """The settings as a self-contained table, and the inputs to which it refers."""
        assets: list[Asset] = []
        return self.model_dump(mode="json", exclude_none=True, context=assets), assets
