"""What the rest of trompe may ask of a generator."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from trompe.dataset.columns import Column, Row
from trompe.generators.plan import Plan
from trompe.generators.settings import Asset, Part
from trompe.io.hardware import WorkerRequirements
from trompe.io.hashing import derive_seed, digest
from trompe.registry import Registry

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


@dataclass(frozen=True)
class RowRenderer:
    """Draws one row at a time, from the row and random numbers that follow from its seed."""

    draw_row: Callable[[Row, np.random.Generator], Row]
    environment: dict[str, str] = field(default_factory=dict)

    def draw(self, rows: Sequence[Row]) -> Iterator[Row | Reject]:
        return (
            self.draw_row(row, np.random.Generator(np.random.PCG64(row["seed"]))) for row in rows
        )


@dataclass(frozen=True)
class ImageComparison:
    """How `verify --regenerate` judges an image that it has drawn again."""

    distance: Callable[[NDArray[Any], NDArray[Any]], float]
    """Of the stored pixels and the new ones, which have the same shape."""
    tolerance: float
    """The largest distance that other hardware's rounding explains."""
    unit: str
    """What follows a distance in a message."""


def mean_difference(first: NDArray[Any], second: NDArray[Any]) -> float:
    return float(np.abs(first.astype(np.int32) - second).mean())


class SpecRules:
    """How a generator's settings combine, when a spec is laid over a preset or a dataset."""

    alternatives: tuple[str, ...] = ()
    """Keys that say one thing in different ways, so that setting one unsets the others."""
    kinded: tuple[str, ...] = ()
    """Keys whose tables have a `kind`, for which a bare word is short."""

    def defaults(self, table: dict[str, Any]) -> dict[str, Any]:
        """The values of keys that unvalidated settings leave out, where they depend on others."""
        return {}

    def unused_keys(self, table: dict[str, Any]) -> dict[str, str]:
        """The dotted keys that can't affect these unvalidated settings, and what ignores each."""
        return {}

    def outdated_keys(self, base: dict[str, Any], table: dict[str, Any]) -> set[str]:
        """The keys whose values in a preset, `base`, don't suit what the user has made of it."""
        return set()

    def upgraded(self, settings: dict[str, Any], seed: int) -> dict[str, Any]:
        """A stored dataset's settings, with what it takes for this release to draw its rows."""
        return settings


GENERATORS: Registry["Generator"] = Registry("generator", "generators/*/generator.py")


class Generator(Part):
    """Validated settings, from which a plan of rows and a renderer follow.

    A subclass gives its `kind`, its settings as fields, `columns`, `renderer`, and either `factors`
    or a `plan` of its own. `generators/abilities.py` has what only some generators do.
    """

    registry: ClassVar[Registry[Any]] = GENERATORS

    kind: ClassVar[str]
    drawing_version: ClassVar[int] = 1
    """Raised whenever the same settings and seed would give other pixels."""
    tolerance: ClassVar[float] = 0.5
    """The mean difference in grey levels, out of 255, that other hardware's rounding explains."""
    rules: ClassVar[SpecRules] = SpecRules()

    size: int
    """Pixels a side."""

    @abstractmethod
    def columns(self) -> list[Column]:
        """Its columns in order, which include `ID`, `KEY` and a drawn "image"."""

    @abstractmethod
    def renderer(self, gpu: bool, rows: int) -> Renderer:
        """Makes what draws the rows, once in each worker. `trompe.RowRenderer` is the simplest.

        Args:
            gpu: Whether the worker has a GPU.
            rows: About how many rows it will draw.
        """

    def factors(self) -> Mapping[str, Sequence[Any]]:
        """The levels of each column that the default plan crosses, as JSON values."""
        return {}

    def splits(self) -> dict[str, int]:
        """How many times each split repeats the design."""
        return {"test": 1}

    def plan(self, seed: int, split: str, repeats: int, limit: int | None = None) -> Plan:
        """Rows with an `id`, a `key` and every column that is not drawn. Classes are names.

        By default each combination of `factors` is a row with a `seed` of its own. A key must
        change with everything that decides the row, since a build keeps rows whose keys it has.
        """
        factors, settings = self.factors(), self.expanded()[0]
        look = digest(self.kind, self.drawing_version, settings)

        def trial(levels: Sequence[Any], repeat: int) -> list[Row]:
            labels = dict(zip(factors, levels, strict=True))
            own = derive_seed(seed, self.kind, split, labels, repeat)
            return [labels | {"id": digest("id", own)[:20], "seed": own, "key": digest(look, own)}]

        return Plan(list(factors.values()), trial, repeats=repeats, limit=limit)

    def requirements(self) -> WorkerRequirements:
        """What a worker needs. By default, a core of a CPU."""
        return WorkerRequirements("none", batch=32, timeout_s=600)

    def comparison(self, column: str, environments: Sequence[dict[str, str]]) -> ImageComparison:
        """How to judge a redrawn image of this column. By default, by its mean difference.

        Args:
            column: The name of an image column.
            environments: The software and devices that drew the images, then and now.
        """
        return ImageComparison(mean_difference, self.tolerance, "grey levels")

    def row_bytes(self) -> int:
        """Roughly what a row takes on disk."""
        return self.size**2

    def caption(self, row: Row) -> str:
        """A few short lines for under a row's image on a contact sheet."""
        return "\n".join(f"{name} {row[name]}" for name in self.factors())

    def summary(self) -> str | None:
        """What the subset is made of, for the user to check before a long build."""
        return None

    def expanded(self) -> tuple[dict[str, Any], list[Asset]]:
        """The settings as a self-contained table, and the inputs to which it refers."""
        assets: list[Asset] = []
        return self.model_dump(mode="json", exclude_none=True, context=assets), assets
