"""What the rest of trompe may ask of a generator."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from trompe.dataset.columns import Column, Row
from trompe.generators.plan import Plan
from trompe.generators.settings import Asset, Settings
from trompe.io.hardware import WorkerRequirements

Pixels = NDArray[np.uint8]
"""Rows from the top, in grey or RGB."""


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
    def requirements(self) -> WorkerRequirements: ...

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
