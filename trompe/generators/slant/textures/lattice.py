"""Dots on a square lattice, each moved off its node at random."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from trompe.dataset.columns import Column
from trompe.generators.settings import Levels
from trompe.generators.slant.patterns import Elements, rotation
from trompe.generators.slant.textures.base import Orientation, Radius, Spread, Texture
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register


@register
class Lattice(Texture):
    kind: Literal["lattice"] = "lattice"
    radius: Radius = 0.05
    """A dot's radius."""
    spread: Spread = 0.0
    """Sizes are uniform within this share of their mean."""
    count: int = Field(12, ge=2, le=200)
    """Nodes across two faces, both ends included."""
    jitter: Levels[Annotated[float, Field(ge=0, le=0.5)]] = [0.0]
    """The most that a dot lies off its node each way."""
    shift: float = Field(0.03, gt=0, le=0.5)
    """The most that the whole lattice moves. It is never 0, so that patterns differ."""
    orientation: Orientation = 0.0
    """Degrees by which the pattern is turned anticlockwise."""

    has_elements: ClassVar[bool] = True

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Elements:
        jitter, spacing = condition["jitter"], 2 / (self.count - 1)
        reach = math.hypot(extent.u, extent.v) + 2 * self.radius + self.shift + jitter
        extra = math.ceil((reach - 1) / spacing)
        nodes = np.arange(-extra, self.count + extra) * spacing - 1
        centers = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
        centers += rng.uniform(-self.shift, self.shift, 2)
        centers += rng.uniform(-jitter, jitter, centers.shape)
        radii = self.radius * rng.uniform(1 - self.spread, 1 + self.spread, len(centers))
        return Elements.discs(centers @ rotation(self.orientation).T, radii)

    def factors(self) -> list[Column]:
        meaning = "The most that a lattice's dot lies off its node each way, in widths of a face."
        return [Column(name="jitter", type="float64", meaning=meaning)]

    def elements_for(self, extent: VisibleExtent) -> float:
        return (extent.u**2 + extent.v**2) * self.count**2
