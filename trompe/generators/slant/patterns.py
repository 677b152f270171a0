"""What a texture hands to the renderer: plain data on the (u, v) sheet."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trompe.generators.slant.surfaces import Floats


@dataclass(frozen=True)
class Elements:
    """Black ellipses on white. Where they overlap, they are drawn as a union."""

    centers: Floats
    """Shape (n, 2)."""
    axes: Floats
    """Shape (n, 2, 2). The columns are an ellipse's semi-axes."""

    @classmethod
    def discs(cls, centers: Floats, radii: Floats | float) -> "Elements":
        return cls(centers, np.broadcast_to(radii, len(centers))[:, None, None] * np.eye(2))

    def scaled(self, factor: float) -> "Elements":
        """The same elements in the same places, `factor` times as wide and as high."""
        return Elements(self.centers, factor * self.axes)

    def touches(self, bounds: Floats) -> NDArray[np.bool_]:
        """For each element, whether its box overlaps the box between two corners."""
        extents = np.hypot(self.axes[..., 0], self.axes[..., 1])
        overlaps = (self.centers + extents > bounds[0]) & (self.centers - extents < bounds[1])
        return np.asarray(overlaps[:, 0] & overlaps[:, 1])


@dataclass(frozen=True)
class Raster:
    """Samples that are interpolated linearly, and mirrored beyond their edges without end."""

    values: NDArray[np.float32]
    """Grey from 0 to 1, or for an `outline` a smooth field that is negative where it is black."""
    span: tuple[float, float]
    """The width and height that they span on the sheet."""
    outline: bool = False
    """An outline stays sharp however near it comes, since its edges are found pixel by pixel."""
    orientation: float = 0.0
    center: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        if np.ndim(self.values) != 2:
            raise ValueError(f"a Raster's values have two axes, not {np.ndim(self.values)}")

    def from_sheet(self) -> Floats:
        """Takes (u, v, 1) to a place in `values`, from 0 to 1 along a row and down a column."""
        linear = rotation(-self.orientation) / np.array(self.span)[:, None]
        return np.vstack([np.column_stack([linear, 0.5 - linear @ self.center]), [0, 0, 1]])


Pattern = Elements | Raster


def rotation(degrees: float) -> Floats:
    """Anticlockwise as seen, where v runs down."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])
