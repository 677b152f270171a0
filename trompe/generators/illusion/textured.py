"""A recipe with no model: one procedural texture for the figure, and another for the ground."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from trompe.generators.base import Pixels
from trompe.generators.plan import Row
from trompe.generators.settings import Settings
from trompe.generators.slant.easel import Easel
from trompe.generators.slant.surfaces import Plane
from trompe.generators.slant.textures import AnyTexture
from trompe.generators.slant.textures.base import MOST_DISCS, Texture
from trompe.generators.slant.view import View

# Each both ways round, so that no texture tells figure from ground.
COUPLES = (
    ("dots", "contours"),
    ("plaid", "blobs"),
    ("voronoi", "perlin"),
    ("ellipses", "noise"),
    ("lattice", "voronoi"),
)


class Textured(Settings):
    kind: Literal["textured"]
    pairs: list[Annotated[list[AnyTexture], Field(min_length=2, max_length=2)]] = Field(
        [list(pair) for couple in COUPLES for pair in (couple, couple[::-1])],
        min_length=1,
        validate_default=True,
    )
    """Figure, then ground."""
    width: float = Field(6.0, ge=0.5, le=20)
    """Of the frame, in the textures' unit of length. More makes them finer."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if len(self.by_name()) < len(self.pairs):
            raise ValueError("two pairs have the same textures; give one of the textures a name")
        for texture in (texture for pair in self.pairs for texture in pair):
            if texture.elements_for(self.view().sight()) > MOST_DISCS:
                raise ValueError(f"{texture.label} would have over {MOST_DISCS:,} elements")
        return self

    def by_name(self) -> dict[str, Sequence[Texture]]:
        return {f"{pair[0].label}_on_{pair[1].label}": pair for pair in self.pairs}

    def view(self) -> View:
        return View(Plane(0), self.width / 2, fov=0)


class TexturedPainter:
    def __init__(self, recipe: Textured, size: int, gpu: bool) -> None:
        self._pairs, self._view, self._easel = recipe.by_name(), recipe.view(), Easel(size, gpu)
        self.environment = self._easel.environment

    def paint(
        self, rows: Sequence[Row], controls: Sequence[Pixels], seeds: Sequence[int]
    ) -> Iterator[tuple[Pixels, str | None]]:
        for row, control, seed in zip(rows, controls, seeds, strict=True):
            rng = np.random.Generator(np.random.PCG64(seed))
            figure, ground = (self._fill(texture, rng) for texture in self._pairs[row["scene"]])
            dark, light = (figure, ground) if row["tone"] == "dark" else (ground, figure)
            share = control.astype(np.float32)
            yield np.asarray(cv2.blendLinear(dark, light, 255 - share, share), np.uint8), None

    def _fill(self, texture: Texture, rng: np.random.Generator) -> Pixels:
        levels = {c.name: rng.choice(getattr(texture, c.name)) for c in texture.factors()}
        pattern = texture.pattern(rng, self._view.sight(), **levels)
        return texture.toned(self._easel.draw(self._view, pattern))
