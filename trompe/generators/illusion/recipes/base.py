"""What the illusion generator may ask of a recipe."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from trompe.dataset.columns import Column, Row
from trompe.generators.base import ImageComparison, Pixels
from trompe.generators.illusion.scenes import Scene
from trompe.generators.illusion.visibility import visibility
from trompe.generators.settings import Part
from trompe.generators.sources import Source
from trompe.io.hardware import WorkerRequirements
from trompe.registry import Registry


class SubsetSettings(Protocol):
    """The settings of a subset that its recipe may read."""

    @property
    def size(self) -> int: ...
    @property
    def scenes(self) -> list[Scene]: ...
    @property
    def scales(self) -> list[float]: ...
    @property
    def signal(self) -> list[float]: ...
    @property
    def safety_checker(self) -> bool: ...

    def sources(self) -> dict[str, Source]:
        """The recipe's models by role."""


class DesignCell(NamedTuple):
    """One combination of a recipe's own factors."""

    identity: list[Any]
    """The values that identify it. They go into a row's id and seed."""
    labels: Row
    """The values of the recipe's columns."""
    has_shape: bool = True


class Painter(Protocol):
    @property
    def environment(self) -> dict[str, str]:
        """The software and device that decide the pixels."""

    def paint(
        self, rows: Sequence[Row], controls: Sequence[Pixels], seeds: Sequence[int]
    ) -> Iterator[tuple[Pixels, str | None]]:
        """Each row's picture, and what is wrong with it if anything."""


@dataclass(frozen=True)
class RowPainter:
    """Paints one row at a time, from the row, its control image and its own random numbers."""

    paint_row: Callable[[Row, Pixels, np.random.Generator], Pixels]
    environment: dict[str, str] = field(default_factory=dict)

    def paint(
        self, rows: Sequence[Row], controls: Sequence[Pixels], seeds: Sequence[int]
    ) -> Iterator[tuple[Pixels, str | None]]:
        for row, control, seed in zip(rows, controls, seeds, strict=True):
            yield self.paint_row(row, control, np.random.Generator(np.random.PCG64(seed))), None


RECIPES: Registry["Recipe"] = Registry("recipe", "generators/illusion/recipes/*")


class Recipe(Part):
    """A way of hiding a shape: what it needs, which factors and columns it has, and its painter.

    A subclass gives its `kind`, its settings as fields, and `painter`. Unless it says otherwise, it
    runs on a CPU, has no scenes, and its only factor is `signal`.
    """

    registry: ClassVar[Registry[Any]] = RECIPES

    kind: str

    about: ClassVar[str]
    """A paragraph for the dataset's card, in Markdown. A plug-in's docstring takes its place."""
    card: ClassVar[str | None] = None
    """A template whose macros `facts`, `code`, `limits` and `licence` add to the card."""
    takes: ClassVar[dict[str, Any]] = {"signal": [0.25, 0.5, 1.0]}
    """Which recipe-specific keys, such as `scenes` and `signal`, it takes, with their defaults."""
    ignores: ClassVar[tuple[str, ...]] = ()
    """Dotted keys that have no effect on it. A preset may have them, but users can't set them."""
    roles: ClassVar[tuple[str, ...]] = ()
    """The keys of `model` that it loads."""
    stand_in: ClassVar[str | None] = None
    """The recipe to show instead in a preview that may not load a model."""
    rotates_classes: ClassVar[bool] = True
    """Whether a limit varies the order of the classes, so that no class always gets one level."""
    bytes_per_pixel: ClassVar[float] = 2
    """The rough size of its PNG files, for estimating a dataset's size."""
    signal_meaning: ClassVar[str] = "How plainly the shape is shown, from 0 to 1."
    visibility_meaning: ClassVar[str] = "From -1 to 1: how well luminance follows the mask."

    def requirements(self, size: int) -> WorkerRequirements:
        """What a worker needs, for images of `size` pixels a side."""
        batch = min(64, 2**24 // size**2)
        return WorkerRequirements("none", batch, timeout_s=600, seconds=0.004 + 4e-8 * size**2)

    def factors(self, settings: SubsetSettings) -> dict[str, Sequence[Any]]:
        """The levels of each factor that is crossed with the masks."""
        return {"signal": settings.signal}

    def cell(self, *levels: Any) -> DesignCell:
        """The condition for these levels, one for each of `factors`."""
        signal, *_ = levels
        return DesignCell([self.kind, signal], {"signal": signal}, has_shape=signal > 0)

    def columns(self, settings: SubsetSettings) -> list[Column]:
        """The columns that hold a condition's labels."""
        meaning = f"{self.signal_meaning} At 0 the image is a control, and has no shape."
        return [Column(name="signal", type="float64", meaning=meaning)]

    def caption(self, row: Row) -> str:
        """The row's condition, in a short line."""
        return f"signal {row['signal']:g}"

    @abstractmethod
    def painter(self, settings: SubsetSettings, gpu: bool, rows: int) -> Painter:
        """Creates the painter, once in each worker. `trompe.RowPainter` is the simplest.

        Args:
            settings: The subset's settings.
            gpu: Whether the worker has a GPU.
            rows: About how many rows it will paint.
        """

    def check(self, settings: SubsetSettings) -> None:
        """Raises ValueError if it can't paint with these settings."""

    def check_installed(self) -> None:
        """Raises TrompeError, with the install line, if a package that it needs is missing."""

    def model_files(self, role: str, settings: SubsetSettings, all_parts: bool) -> Sequence[str]:
        """The files of one of the recipe's models, as paths in its repo or folder.

        Args:
            role: One of `roles`.
            settings: The subset's settings, whose `sources()` name the models.
            all_parts: Whether to include parts that these settings don't load, such as a base
                model's own VAE. They are never downloaded, but they count in a folder's digest.
        """
        return ()

    def check_models(self, settings: SubsetSettings) -> None:
        """Raises InputError if the pinned models can't paint with these settings."""

    def has_own_checker(self, base: Source) -> bool:
        """Whether the base model includes a safety checker."""
        return False

    @classmethod
    def upgraded(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Updates settings that an older release stored, so that they still give the same rows."""
        return settings

    def comparison(self, environments: Sequence[dict[str, str]]) -> ImageComparison | None:
        """How `verify` compares a redrawn picture, or None to use `Generator.comparison`."""
        return None

    def has_either_sign(self) -> bool:
        """Whether a negative visibility shows the shape as plainly as a positive one."""
        return False

    def look(self) -> object:
        """Its settings that affect every row's pixels, as JSON values. They go into each key."""
        return self.model_dump(exclude_defaults=True)

    def material(self, row: Row, *levels: Any) -> tuple[object, Row]:
        """Returns any other input to this row's key, as JSON values, and any further labels."""
        return None, {}

    def name_columns(self) -> list[Column]:
        """The columns that name a row for other programs."""
        return []

    def visibility(self, picture: Pixels, control: Pixels) -> float:
        """How plainly the picture shows its control image, in the cue that this recipe uses."""
        return visibility(picture, control)


AnyRecipe = Annotated[SerializeAsAny[Recipe], BeforeValidator(Recipe.by_kind)]
