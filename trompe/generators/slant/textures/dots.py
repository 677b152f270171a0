"""Dots, placed at random without overlap."""

import math
from functools import cached_property
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from trompe.generators.settings import StoredAsset, ValueOrRange, drawn_from
from trompe.generators.slant.centers import read_centers
from trompe.generators.slant.patterns import Elements
from trompe.generators.slant.surfaces import Floats
from trompe.generators.slant.textures.base import DENSEST, Radius, Spread, Texture, random_discs
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register


@register
class Dots(Texture):
    kind: Literal["dots"] = "dots"
    radius: Radius = 0.06
    """A dot's radius."""
    spread: Spread = 0.0
    """Radii are uniform within this share of `radius`."""
    coverage: float = Field(DENSEST, ge=0.02, le=DENSEST)
    """The share of the surface that is dark."""
    count: ValueOrRange[Annotated[float, Field(ge=20, le=5000)]] | None = None
    """How many dots are in view, whole or in part. If given, the radius is solved from it."""
    centers: Annotated[StoredAsset, BeforeValidator(read_centers)] | None = None
    """A CSV file with columns u and v, to draw a known pattern."""

    has_elements: ClassVar[bool] = True

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Elements:
        if self.centers:
            return Elements.discs(self._given, self.radius)
        radius = self._radius(extent, int(rng.integers(2**63)))
        return Elements.discs(*random_discs(rng, extent, radius, self.spread, self.coverage))

    def given_pattern(self) -> str | None:
        return self.centers.name if self.centers else None

    def elements_for(self, extent: VisibleExtent) -> float:
        return self.coverage * extent.u * extent.v / self._radius(extent, 0) ** 2

    def fits_view(self) -> bool:
        return self.count is not None

    def _radius(self, extent: VisibleExtent, seed: int) -> float:
        if self.count is None:
            return self.radius
        # A dot shows if its centre is within r of the view, an area of A + P r + π r².
        discs = drawn_from(self.count, seed) * (1 + self.spread**2 / 3) / self.coverage
        excess = math.pi * (discs - 1)
        root = math.sqrt(extent.perimeter**2 + 4 * excess * extent.area)
        return (extent.perimeter + root) / (2 * excess)

    @cached_property
    def _given(self) -> Floats:
        assert self.centers
        return np.loadtxt(self.centers.content.splitlines(), delimiter=",", skiprows=1, ndmin=2)
