"""A recipe with no model: one procedural texture for the figure, and another for the ground."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from trompe.dataset.columns import Row
from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.base import Painter, RowPainter, SubsetSettings
from trompe.generators.illusion.recipes.published import PublishedDesign
from trompe.generators.illusion.scenes import Scene
from trompe.generators.slant.gl.context import check_gpu
from trompe.generators.slant.gl.offscreen import OffscreenRenderer
from trompe.generators.slant.surfaces import Plane
from trompe.generators.slant.textures.base import MAX_DISCS, AnyTexture, Texture
from trompe.generators.slant.view import View
from trompe.io.hardware import WorkerRequirements
from trompe.registry import register

# Each pair is used both ways round, so that a texture doesn't reveal which part is the figure.
COUPLES = (
    ("dots", "contours"),
    ("plaid", "blobs"),
    ("voronoi", "perlin"),
    ("ellipses", "noise"),
    ("lattice", "voronoi"),
)


@register
class Textured(PublishedDesign):
    kind: Literal["textured"]
    pairs: list[Annotated[list[AnyTexture], Field(min_length=2, max_length=2)]] = Field(
        [list(pair) for couple in COUPLES for pair in (couple, couple[::-1])],
        min_length=1,
        validate_default=True,
    )
    """Pairs of textures: the first for the figure, and the second for the ground."""
    width: float = Field(6.0, ge=0.5, le=20)
    """The frame's width, in the textures' unit of length. A higher value makes them finer."""
    either_sign: bool = True
    """Whether min_visibility also passes a figure that came out lighter than its ground."""

    about: ClassVar[str] = (
        "**Shapes made of textures.** Figure and ground are filled with two procedural textures, "
        "and the column `scene` names the pair. No model is involved, and the method is trompe's "
        "own, not IllusionBench's."
    )
    ignores: ClassVar[tuple[str, ...]] = (
        "scenes",
        "safety_checker",
        "model.base",
        "model.controlnet",
        "model.vae",
        "model.safety_checker",
        "model.lora",
    )
    bytes_per_pixel: ClassVar[float] = 0.4

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if len(self.by_name) < len(self.pairs):
            raise ValueError("two pairs have the same textures; give one of the textures a name")
        for texture in (texture for pair in self.pairs for texture in pair):
            if texture.elements_for(self.view().extent()) > MAX_DISCS:
                raise ValueError(
                    f"{texture.label} would have over {MAX_DISCS:,} elements; make them larger, or "
                    "lower recipe.width"
                )
        return self

    @cached_property
    def by_name(self) -> dict[str, Sequence[Texture]]:
        return {f"{pair[0].label}_on_{pair[1].label}": pair for pair in self.pairs}

    def view(self) -> View:
        return View(Plane(0), self.width / 2, fov=0)

    def requirements(self, size: int) -> WorkerRequirements:
        batch = min(64, 2**23 // size**2)
        return WorkerRequirements(
            "shared", batch, timeout_s=600, seconds=0.02 + 8e-8 * size**2, check_gpu=check_gpu
        )

    def scenes(self, settings: SubsetSettings) -> list[Scene]:
        return [Scene(name=name, prompt=name) for name in sorted(self.by_name)]

    def backdrop(self, scene: Scene) -> object:
        return [texture.look() for texture in self.by_name[scene.name]]

    @classmethod
    def upgraded(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if "min_visibility" not in settings:
            return settings
        return settings | {"recipe": {"either_sign": False} | settings["recipe"]}  # up to 0.2.0

    def has_either_sign(self) -> bool:
        return self.either_sign

    def look(self) -> object:
        return self.model_dump(exclude={"pairs", "either_sign"}, exclude_defaults=True)

    def painter(self, settings: SubsetSettings, gpu: bool, rows: int) -> Painter:
        view, offscreen = self.view(), OffscreenRenderer(settings.size, gpu)

        def fill(texture: Texture, rng: np.random.Generator) -> Pixels:
            levels = {c.name: rng.choice(getattr(texture, c.name)) for c in texture.factors()}
            return texture.toned(
                offscreen.draw(view, texture.pattern(rng, view.extent(), **levels))
            )

        def paint(row: Row, control: Pixels, rng: np.random.Generator) -> Pixels:
            figure, ground = (fill(texture, rng) for texture in self.by_name[row["scene"]])
            dark, light = (figure, ground) if row["tone"] == "dark" else (ground, figure)
            share = control.astype(np.float32)
            return np.asarray(cv2.blendLinear(dark, light, 255 - share, share), np.uint8)

        return RowPainter(paint, offscreen.environment)
