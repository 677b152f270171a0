"""What a spec can say about pairs of planes. Angles are in degrees."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from trompe.generators.base import Generator
from trompe.generators.settings import Levels, Range, Settings, ValueOrRange
from trompe.generators.slant.settings import Count
from trompe.generators.slant.surfaces import Plane
from trompe.generators.slant.textures.base import DENSEST
from trompe.generators.slant.view import View

SIDES = ("left", "right")

Grey = Annotated[float, Field(ge=0, le=255)]


class Repeats(Settings):
    """How many times each condition is shown, each time with either side steeper."""

    train: Count = 0
    validation: Count = 0
    test: Count = 0


class PairSettings(Generator):
    size: int = Field(ge=16, le=4096)
    """Pixels a side."""
    reference_slant: Levels[Annotated[float, Field(gt=0, lt=90)]]
    """The mean of the two slants, in degrees."""
    difference: Levels[Annotated[float, Field(ge=0.001, lt=90)]]
    """Degrees by which one plane is steeper than the other."""
    fov: float = Field(ge=0.1, le=120)
    """The field of view in degrees, from the top of the image to the bottom."""
    count: ValueOrRange[Annotated[float, Field(ge=20, le=5000)]]
    """How many dots a side shows, whole or in part."""
    coverage: ValueOrRange[Annotated[float, Field(ge=0.02, le=DENSEST)]]
    """The share of a plane that its dots cover."""
    dot_grey: ValueOrRange[Grey]
    """The grey of a side's dots, from 0 (black) to 255 (white)."""
    background_grey: ValueOrRange[Grey]
    """The grey between a side's dots."""
    repeats: Repeats
    """How many pairs of rows each condition has in each split. 0 drops the split."""

    @property
    def window_width(self) -> int:
        """Pixels across each side. It has the parity of `size`, so that it can be centred."""
        width = self.size * 31 // 64
        return width - (self.size - width) % 2

    def view(self, slant: float) -> View:
        """A plane whose top recedes, seen through the window of one side."""
        return View(Plane(slant), 0.5, self.fov, tilt=90, window=self.window_width / self.size)

    @model_validator(mode="after")
    def _validate_design(self) -> Self:
        if not self.splits():
            raise ValueError("repeats leaves no split; set repeats.test to 1 or more")
        half = self.difference[-1] / 2
        if self.reference_slant[0] < half:
            raise ValueError(
                f"a difference of {2 * half:g} needs a reference_slant of at least {half:g}, or "
                "one plane would lean the other way"
            )
        steepest = self.reference_slant[-1] + half
        if flaw := self.view(steepest).flaw():
            raise ValueError(
                f"the steepest plane, at {steepest:g}°, {flaw}; lower reference_slant, difference "
                "or fov"
            )
        dots, background = (
            (grey.min, grey.max) if isinstance(grey, Range) else (grey,)
            for grey in (self.dot_grey, self.background_grey)
        )
        if max(dots) + 1 > min(background):
            raise ValueError("dot_grey must always be darker (lower) than background_grey")
        return self
