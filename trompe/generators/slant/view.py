"""A surface as the camera sees it. Angles are in degrees.

The eye is on the z axis and looks down it. Points of the image run from -1 to 1, rightward and
upward. `across` and `along` are the same, turned with the surface so that its fold is upright.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from trompe.generators.slant.surfaces import Floats, Fold, Section, Surface

# Beyond this many face widths, elements are too many and too small to mean anything.
MAX_EXTENT = 12


class VisibleExtent(NamedTuple):
    """The part of the sheet that a pattern must cover, and the measure of the part in view."""

    u: float
    v: float
    area: float
    perimeter: float


@dataclass(frozen=True)
class View:
    surface: Surface
    half: float
    """Half the width of the frame at z = 0, where a plane's middle or a fold's sides lie."""
    fov: float
    """Zero is an orthographic camera."""
    tilt: float = 0.0
    offset: float = 0.0
    """Where the fold is seen, as `across`."""
    round: bool = False
    window: float = 1.0
    """The share of the frame's width, around its middle, that the pattern must fill."""

    @cached_property
    def nearness(self) -> float:
        """One over the distance of the eye from z = 0."""
        return math.tan(math.radians(self.fov / 2)) / self.half

    @cached_property
    def origin(self) -> tuple[float, float]:
        """The x and z of the surface's middle."""
        if not isinstance(self.surface, Fold):
            return 0.0, 0.0
        z = -float(self.surface.section(np.array(self.half)).z)
        return self.offset * self.half * (1 - self.nearness * z), z

    def pose(self) -> Floats:
        x, z = self.origin
        scale_x, scale_z = self.surface.mesh()[1]
        cos, sin = self.turn
        return np.array(
            [
                [cos * scale_x, -sin, 0, cos * x],
                [sin * scale_x, cos, 0, sin * x],
                [0, 0, scale_z, z],
                [0, 0, 0, 1],
            ]
        )

    @cached_property
    def turn(self) -> tuple[float, float]:
        """The cosine and sine of the tilt, exact at right angles."""
        tilt = math.radians(self.tilt)
        return round(math.cos(tilt), 15), round(math.sin(tilt), 15)

    def turned(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        cos, sin = self.turn
        return x * cos + y * sin, y * cos - x * sin

    def cast(self, across: Floats) -> Section:
        """What is seen there, with z measured from the picture plane."""
        x, z = self.origin
        start = across * self.span(z) - x
        seen = self.surface.section(self.surface.hit(start, across * self.half * self.nearness))
        return seen._replace(z=seen.z + z)

    def project(self, u: Floats) -> Floats:
        """Where a line of the sheet is seen. Lines out of view stay just out of the frame."""
        first, last = self.bounds[:, 0]
        x = self.surface.x_at(np.clip(u.astype(float), first, last))
        return np.asarray(
            (x + self.origin[0]) / self.span(self.surface.section(x).z + self.origin[1])
        )

    def span(self, z: Floats | float) -> Floats:
        """Half the width of the frame at a depth."""
        return np.asarray(self.half * (1 - self.nearness * z))

    @cached_property
    def outline(self) -> Floats:
        """The (u, v) points of the sheet that lie around the edge of the frame."""
        x, y = _frame(self.round)
        across, along = self.turned(self.window * x, y)
        seen = self.cast(across)
        return np.column_stack([seen.u, -along * self.span(seen.z)])

    @cached_property
    def bounds(self) -> Floats:
        """The least and the greatest (u, v) in view, with room for what the outline cuts off."""
        least, greatest = self.outline.min(0), self.outline.max(0)
        margin = 0.015 * (greatest - least)
        return np.array([least - margin, greatest + margin])

    def extent(self, *partners: "View") -> VisibleExtent:
        """One that also covers the views which share this one's pattern."""
        u, v = np.abs([view.bounds for view in (self, *partners)]).max((0, 1)).tolist()
        steps = np.diff(self.outline, axis=0)
        area = abs(self.outline[:-1, 0] @ steps[:, 1] - self.outline[:-1, 1] @ steps[:, 0]) / 2
        return VisibleExtent(u, v, float(area), float(np.hypot(*steps.T).sum()))

    def flaw(self) -> str | None:
        """Why this view can't be shown, if it can't."""
        slant = self.surface.slant
        if isinstance(self.surface, Fold) and slant <= 0:
            return (
                f"would need a physical slant of {slant:g}°, so it isn't {self.surface.curvature}"
            )
        x, z = self.origin
        under_the_eye = self.surface.section(np.array(-x)).z + z
        in_front = (
            slant < 90 and self.half > 1e-6 and self.nearness * max(z, float(under_the_eye)) < 0.999
        )
        if not in_front or np.isnan(self.outline).any():
            return "has a face seen edge-on or from behind"
        if np.abs(self.outline).max() > MAX_EXTENT:
            return f"has a face seen so nearly edge-on that it runs for over {MAX_EXTENT} widths"
        return None


@cache
def _frame(round: bool) -> tuple[Floats, Floats]:
    """A closed path around the picture."""
    if round:
        angles = np.linspace(0, 2 * np.pi, 129)
        return np.cos(angles), np.sin(angles)
    steps, corners = np.linspace(0, 4, 257), range(5)
    x, y = ([-1, 1, 1, -1, -1], [1, 1, -1, -1, 1])
    return np.interp(steps, corners, x), np.interp(steps, corners, y)
