"""The shapes that a textured sheet is bent into. Angles are in degrees.

A texture lies on a flat, endless sheet with coordinates (u, v). A surface bends it along u
without stretching it, so it is all told by its section: x across, and z towards the eye, both
zero at u = 0. v runs straight down.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import trimesh

Floats = NDArray[np.float64]

# A curve is cut into strips out to NEAR, and one more runs on to FAR, past anything in view.
NEAR = 5.0
FAR = 64.0
STRIPS_PER_SIDE = 16
STEPS_PER_STRIP = 16


class Curvature(StrEnum):
    CONCAVE = "concave"
    CONVEX = "convex"
    FLAT = "flat"

    @property
    def sign(self) -> int:
        return {"concave": -1, "convex": 1, "flat": 0}[self]


class Section(NamedTuple):
    u: Floats
    z: Floats
    slope: Floats
    """dz / dx."""


@dataclass(frozen=True)
class Plane:
    """Its right side recedes."""

    slant: float

    def section(self, x: Floats) -> Section:
        slope = np.full_like(x, -math.tan(math.radians(self.slant)))
        return Section(x * np.hypot(1, slope), slope * x, slope)

    def x_at(self, u: Floats) -> Floats:
        return u * math.cos(math.radians(self.slant))

    def hit(self, start: Floats, lean: Floats) -> Floats:
        """Where the rays x = start − lean z meet the surface, or NaN if not from the front."""
        facing = 1 - lean * math.tan(math.radians(self.slant))
        return start / np.where(facing > 0, facing, np.nan)

    def mesh(self) -> tuple["trimesh.Trimesh", tuple[float, float]]:
        """A mesh, and how to scale its x and z, so that a new slant needs no new one."""
        slant = math.radians(self.slant)
        return _extruded(((-FAR, -FAR, FAR), (FAR, FAR, -FAR))), (math.cos(slant), math.sin(slant))


@dataclass(frozen=True)
class Fold:
    """A hyperbolic cylinder whose asymptotes lie at `slant`. With no `rounding`, a dihedral."""

    slant: float
    curvature: Curvature
    rounding: float = 0.0
    """The hyperbola's semi-axis along x."""

    def section(self, x: Floats) -> Section:
        run = np.hypot(x, self.rounding)
        if self.rounding:
            u = np.interp(x, self._arc[1], self._arc[0])
        else:
            u = x / math.cos(math.radians(self.slant))
        return Section(u, self._fall * (self.rounding - run), -self._fall * x / (run + 1e-300))

    def x_at(self, u: Floats) -> Floats:
        if self.rounding:
            return np.asarray(np.interp(u, self._arc[0], self._arc[1]))
        return u * math.cos(math.radians(self.slant))

    def hit(self, start: Floats, lean: Floats) -> Floats:
        # With run = hypot(x, rounding), a ray is x = near + rate × run, which is a quadratic.
        rate = lean * self._fall
        near = start - rate * self.rounding
        with np.errstate(invalid="ignore"):
            facing = np.sqrt(near**2 + self.rounding**2 * (1 - rate**2) + 1e-30) - near * rate
            run = (near**2 + self.rounding**2) / np.where(facing > 0, facing, np.nan)
        return np.asarray(near + rate * run)

    def mesh(self) -> tuple["trimesh.Trimesh", tuple[float, float]]:
        sign, slant = self.curvature.sign, math.radians(self.slant)
        if self.rounding:
            corners = self._arc[:, ::STEPS_PER_STRIP].copy()
            # A chord lies inside its curve. Moving its ends out by 2/3 of that centres it.
            middles = self._arc[1:, STEPS_PER_STRIP // 2 :: STEPS_PER_STRIP]
            chord = np.diff(corners[1:])
            normal = chord[::-1] * [[-1], [1]] / np.hypot(*chord)
            sag = normal * (normal * (middles - corners[1:, :-1])).sum(0)
            corners[1:, 2:-2] += (sag[:, 1:-2] + sag[:, 2:-1]) / 3
            return _extruded(tuple(map(tuple, corners.T.tolist()))), (1, sign)
        wedge = ((-FAR, -FAR, -FAR), (0, 0, 0), (FAR, FAR, -FAR))
        return _extruded(wedge), (math.cos(slant), sign * math.sin(slant))

    @property
    def _fall(self) -> float:
        return self.curvature.sign * math.tan(math.radians(self.slant))

    @cached_property
    def _arc(self) -> Floats:
        """Rows u, x and z of points along the convex form, closest where it bends most."""
        # Steps in the hyperbolic angle that keep every chord equally near the curve.
        last = 1 - math.exp(-math.asinh(NEAR / self.rounding) / 2)
        angles = -2 * np.log(1 - np.linspace(0, last, (STRIPS_PER_SIDE - 1) * STEPS_PER_STRIP + 1))
        x = np.append(
            self.rounding * np.sinh(angles), np.geomspace(NEAR, FAR, STEPS_PER_STRIP + 1)[1:]
        )
        z = abs(self._fall) * (self.rounding - np.hypot(x, self.rounding))
        right = np.array([np.hypot(np.diff(x, prepend=0), np.diff(z, prepend=0)).cumsum(), x, z])
        return np.hstack([right[:, :0:-1] * [[-1], [-1], [1]], right])


Surface = Plane | Fold


@lru_cache(256)
def _extruded(section: tuple[tuple[float, ...], ...]) -> "trimesh.Trimesh":
    """Strips between the (u, x, z) points of a section, from v = -1 to 1."""
    import trimesh

    vertices = [(x, -v, z) for _, x, z in section for v in (-1, 1)]
    uv = np.array([(u, v) for u, _, _ in section for v in (-1, 1)], float)
    strip = np.array([[0, 1, 2], [2, 1, 3]])
    faces = np.concatenate([strip + 2 * index for index in range(len(section) - 1)])
    return trimesh.Trimesh(vertices, faces, vertex_attributes={"uv": uv}, process=False)
