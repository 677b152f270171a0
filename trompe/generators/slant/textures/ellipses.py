"""Ellipses, whose own shape confounds foreshortening."""

import math
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from trompe.generators.slant.patterns import Elements
from trompe.generators.slant.textures.base import (
    DENSEST,
    Orientation,
    Radius,
    Spread,
    Texture,
    random_discs,
)
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register


@register
class Ellipses(Texture):
    kind: Literal["ellipses"] = "ellipses"
    radius: Radius = 0.05
    """The radius of a dot of the same area."""
    aspect: float = Field(2.0, ge=1, le=8)
    """An ellipse's length over its width."""
    spread: Spread = 0.0
    """Sizes are uniform within this share of their mean."""
    coverage: float | None = Field(None, ge=0.02)
    """The share of the surface that is dark. By default, as much as fits."""
    orientation: Orientation | None = None
    """Degrees anticlockwise. By default, each has a random one."""

    has_elements: ClassVar[bool] = True

    @model_validator(mode="after")
    def _fit(self) -> Self:
        if self.coverage and self.coverage > DENSEST / self.aspect:
            raise ValueError(f"at this aspect, coverage can be {DENSEST / self.aspect:.3f} at most")
        return self

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Elements:
        # Each lies in a disc of its own, so none overlaps however it turns.
        packed = self.coverage * self.aspect if self.coverage else DENSEST
        major = self.radius * math.sqrt(self.aspect)
        centers, radii = random_discs(rng, extent, major, self.spread, packed)
        angles = rng.uniform(0, np.pi, len(radii))
        if self.orientation is not None:
            angles[:] = math.radians(self.orientation)
        cos, sin = radii * np.cos(angles), radii * np.sin(angles)
        axes = np.array([[cos, sin / self.aspect], [-sin, cos / self.aspect]])
        return Elements(centers, axes.transpose(2, 0, 1))

    def elements_for(self, extent: VisibleExtent) -> float:
        return DENSEST * extent.u * extent.v / (self.radius**2 * self.aspect)
