"""What a spec can say about slant, and the geometry that follows. Angles are in degrees."""

import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, Strict, WrapSerializer, model_validator

from trompe.generators.base import Generator
from trompe.generators.settings import (
    Levels,
    LevelsOrRange,
    Range,
    Settings,
    ValueOrRange,
    as_list,
    ends,
)
from trompe.generators.slant.surfaces import Curvature, Fold, Plane
from trompe.generators.slant.textures.base import MAX_DISCS, AnyTexture
from trompe.generators.slant.view import View
from trompe.io.words import unknown

CUES = ("size", "foreshortening", "density")

Angle = Annotated[float, Field(ge=0, le=180)]
Count = Annotated[int, Field(ge=0, le=10**9)]
CueSlants = LevelsOrRange[Annotated[float, Field(gt=-90, lt=90)]]


class Repeats(Settings):
    """Patterns for each condition."""

    train: Count = 0
    validation: Count = 0
    test: Count = 0
    held_out: Count = 0


class HeldOut(Settings):
    """What the split `held_out` has, and no other."""

    slant: Range[Angle] | None = None
    textures: Annotated[list[str], BeforeValidator(as_list)] = []


class Cues(Settings):
    """Physical slants for single cues. Zero removes a cue, and below zero it has the other sign."""

    size: CueSlants | None = None
    foreshortening: CueSlants | None = None
    density: CueSlants | None = None


class Geometry(NamedTuple):
    """The geometry that the rows of a pair share."""

    fov: float
    slant: float
    """Optical or physical, as the spec has it."""
    tilt: float = 0.0
    offset: float = 0.0
    cues: tuple[tuple[str, float], ...] = ()


def _one_or_all(textures: list[Any], dump: Any) -> Any:
    tables = dump(textures)
    return tables[0] if len(tables) == 1 else tables


class SlantSettings(Generator):
    size: int = Field(ge=16, le=4096)
    """Pixels a side."""
    surface: Literal["dihedral", "hyperbolic", "plane"] = "dihedral"
    """A sheet with a sharp fold (dihedral), a rounded fold (hyperbolic), or none (plane)."""
    rounding: float = Field(0.3, ge=0.02, le=2)
    """A hyperbolic surface's semi-axis, as a share of half the frame."""
    curvature: Levels[Annotated[Curvature, Strict(False)]]
    """Whether the fold points away from the viewer (concave) or towards them (convex)."""
    fov: LevelsOrRange[Annotated[float, Field(ge=0.1, le=120)]]
    """The camera's field of view, in degrees."""
    optical_slant: LevelsOrRange[Angle] | None = None
    """Degrees between the line of sight and the normal, halfway across a face."""
    physical_slant: LevelsOrRange[Angle] | None = None
    """Degrees between a face and the picture plane. It replaces the optical slant."""
    tilt: LevelsOrRange[Annotated[float, Field(ge=-360, le=360)]] = [0.0]
    """Degrees by which the surface turns anticlockwise about the line of sight."""
    offset: LevelsOrRange[Annotated[float, Field(ge=-0.8, le=0.8)]] = [0.0]
    """How far the fold lies from the middle of the image, as a share of half its width."""
    cues: Cues = Cues()
    """A physical slant of its own for the size, foreshortening or density of the elements."""
    conflict: float | None = Field(None, gt=0, le=45)
    """Each cue indicates the physical slant plus its own uniform draw from within ± this."""
    image_coverage: ValueOrRange[Annotated[float, Field(ge=0.02, le=0.5)]] | None = None
    """Elements are resized together until they cover this share of the image."""
    projection: Literal["perspective", "orthographic"] = "perspective"
    """An orthographic view has no perspective."""
    aperture: Literal["square", "circle"] = "square"
    """The shape of the window that the surface is seen through."""
    maps: bool = False
    """Adds depth and normal maps to each row."""
    repeats: Repeats
    """How many patterns each condition has in each split. 0 drops the split."""
    held_out: HeldOut = HeldOut()
    """Slants or textures that only the split held_out has."""
    texture: Annotated[
        list[AnyTexture],
        Field(min_length=1, max_length=100),
        BeforeValidator(as_list),
        WrapSerializer(_one_or_all),
    ]
    """The pattern on the surface. A face is 1 wide."""

    @property
    def slant_name(self) -> str:
        return "optical_slant" if self.physical_slant is None else "physical_slant"

    @property
    def separates_cues(self) -> bool:
        return self.conflict is not None or self.cues != Cues()

    def curvatures(self) -> list[Curvature]:
        return [Curvature.FLAT] if self.surface == "plane" else self.curvature

    def angles(self) -> dict[str, list[float] | Range[float]]:
        """The factors of the geometry, less those that the spec leaves alone."""
        angles = {"fov": self.fov, self.slant_name: getattr(self, self.slant_name)}
        angles |= {name: at for name in ("tilt", "offset") if (at := getattr(self, name)) != [0]}
        if self.conflict:
            return angles | dict.fromkeys(CUES, Range(min=-self.conflict, max=self.conflict))
        return angles | {cue: levels for cue, levels in self.cues if levels is not None}

    def geometry(self, values: dict[str, float]) -> Geometry:
        base = values[self.slant_name] if self.conflict else 0
        cues = tuple((cue, base + values[cue]) for cue in CUES if cue in values)
        tilt, offset = values.get("tilt", 0.0), values.get("offset", 0.0)
        return Geometry(values["fov"], values[self.slant_name], tilt, offset, cues)

    def slants(self, geometry: Geometry, curvature: Curvature) -> tuple[float, float]:
        """The physical and the optical slant."""
        if curvature is Curvature.FLAT:
            slant = geometry.slant if self.surface == "plane" else 0.0
            return slant, slant
        # The middle of a face is seen a quarter of the field of view off the axis.
        off_axis = curvature.sign * geometry.fov / 4
        if self.physical_slant is None:
            physical, optical = geometry.slant - off_axis, geometry.slant
        else:
            physical, optical = geometry.slant, abs(geometry.slant + off_axis)
        return physical, optical if self.projection == "perspective" else physical

    def view(self, geometry: Geometry, curvature: Curvature, cue: str | None = None) -> View:
        """The row's own view, or the one that a cue indicates, at the same scale."""
        slant = self.slants(geometry, curvature)[0]
        # A catch trial is as near as the folds that it hides among, so its dots are as large.
        half = math.cos(math.radians(geometry.slant if curvature is Curvature.FLAT else slant))
        if geometry.cues:  # or the overall scale would give the slant away
            half = math.sqrt(0.5)
        cue_slant = dict(geometry.cues).get(cue or "")
        surface: Plane | Fold
        if curvature is Curvature.FLAT:
            surface = Plane(slant if cue_slant is None or self.surface != "plane" else cue_slant)
        elif cue_slant == 0:
            surface = Plane(0)
        else:
            if cue_slant is not None:
                slant = abs(cue_slant)
                curvature = (
                    Curvature.CONVEX if cue_slant * curvature.sign > 0 else Curvature.CONCAVE
                )
            surface = Fold(slant, curvature, self.rounding * half * (self.surface == "hyperbolic"))
        fov = geometry.fov if self.projection == "perspective" else 0.0
        return View(surface, half, fov, geometry.tilt, geometry.offset, self.aperture == "circle")

    @model_validator(mode="after")
    def _validate_design(self) -> Self:
        if (self.optical_slant is None) == (self.physical_slant is None):
            raise ValueError("give either optical_slant or physical_slant")
        if not self.splits():
            raise ValueError("repeats leaves no split; set repeats.test to 1 or more")
        if self.surface == "plane" and self.offset != [0]:
            raise ValueError("a plane has no fold to offset; remove offset")
        if self.conflict and self.cues != Cues():
            raise ValueError("conflict and cues both set the slant of each cue; remove one")
        if self.conflict and self.conflict >= ends(self.physical_slant or [0])[0]:
            raise ValueError("conflict needs a physical_slant that is always larger than it")
        labels = [texture.label for texture in self.texture]
        for texture in self.texture:
            if labels.count(texture.label) > 1:
                raise ValueError(f"two textures are called {texture.label!r}; give each a name")
            for key in ("cues", "conflict", "image_coverage"):
                if getattr(self, key) not in (None, Cues()) and not texture.has_elements:
                    raise ValueError(f"{key} needs elements, which {texture.label} lacks; use dots")
        for label in set(self.held_out.textures) - set(labels):
            raise ValueError(f"held_out.textures: {unknown('texture', label, labels)}")
        if self.repeats.held_out and self.held_out == HeldOut():
            raise ValueError("repeats.held_out needs held_out.slant or held_out.textures")
        for values in self._corners():
            self._check(values)
        return self

    def _corners(self) -> Iterator[dict[str, float]]:
        """The extremes of the design, where a face is nearest to edge-on."""
        extremes = {name: set(ends(levels)) for name, levels in self.angles().items()}
        if isinstance(self.tilt, Range):
            diagonals = (
                tilt for tilt in range(-315, 360, 90) if self.tilt.min < tilt < self.tilt.max
            )
            extremes["tilt"] |= set(itertools.islice(diagonals, 1))
        elif "tilt" in extremes:
            extremes["tilt"] = {min(self.tilt, key=lambda tilt: abs(tilt % 90 - 45))}
        for corner in itertools.product(*map(sorted, extremes.values())):
            yield dict(zip(extremes, corner, strict=True))

    def _check(self, values: dict[str, float]) -> None:
        geometry = self.geometry(values)
        where = " and ".join(f"{name} {value:g}" for name, value in values.items())
        for curvature, cue in itertools.product(self.curvatures(), {None, *dict(geometry.cues)}):
            view = self.view(geometry, curvature, cue)
            if flaw := view.flaw():
                raise ValueError(f"a {curvature} surface at {where} {flaw}; change one of them")
            for texture in self.texture:
                if texture.elements_for(view.extent()) > MAX_DISCS:
                    raise ValueError(
                        f"{texture.label} would have over {MAX_DISCS:,} elements at {where}; "
                        "make them larger"
                    )
