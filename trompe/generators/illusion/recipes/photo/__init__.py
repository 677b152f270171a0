"""Hides a shape in a photograph, by rearranging the photograph's own patches."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal

import numpy as np
from PIL import Image

from trompe.dataset.columns import Column, Row
from trompe.generators.base import Pixels
from trompe.generators.illusion.photographs import PRESET
from trompe.generators.illusion.recipes.base import (
    DesignCell,
    Painter,
    Recipe,
    RowPainter,
    SubsetSettings,
)
from trompe.generators.illusion.scenes import Scene
from trompe.io.hardware import WorkerRequirements
from trompe.registry import register

MAX_SIZE = 1024
ODD = 0x9E3779B97F4A7C15  # multiplying by it mixes 64 bits


@register
class Photo(Recipe):
    kind: Literal["photo"]

    about: ClassVar[str] = (
        "**Shapes hidden in photographs.** This is trompe's own method and not IllusionBench's, "
        "so scores on it can't be compared with that paper's. Patches of a photograph are "
        "rearranged so that its own dark and light parts form the shape, and shading that follows "
        "its edges brings each image to the visibility that `signal` asks for. No model is "
        "involved. The shape is easiest to see in a small or blurred image."
    )
    takes: ClassVar[dict[str, Any]] = {
        "scenes": [PRESET],
        "signal": [0.5, 0.6, 0.7, 0.8, 0.9],
        "tone": ["dark"],
    }
    bytes_per_pixel: ClassVar[float] = 1.9
    signal_meaning: ClassVar[str] = "The visibility that the image was made to reach."

    def requirements(self, size: int) -> WorkerRequirements:
        return WorkerRequirements("none", batch=8, timeout_s=600, seconds=0.08 + 3e-7 * size**2)

    def check(self, settings: SubsetSettings) -> None:
        if settings.size > MAX_SIZE:
            raise ValueError(
                f"size is {settings.size}, and the recipe photo draws up to {MAX_SIZE} px"
            )
        for scene in settings.scenes:
            if not scene.photos:
                raise ValueError(
                    f"the recipe photo needs photographs, and the scene {scene.name!r} is a "
                    f"prompt; give scenes a folder of them, or {PRESET}"
                )

    def factors(self, settings: SubsetSettings) -> dict[str, Sequence[Any]]:
        return {**super().factors(settings), "scene": settings.scenes}

    def cell(self, *levels: Any) -> DesignCell:
        name, own = levels[1].name, super().cell(*levels)
        return own._replace(identity=[*own.identity, name], labels=own.labels | {"scene": name})

    def material(self, row: Row, signal: float, scene: Scene) -> tuple[object, Row]:
        assert scene.photos
        # The highest hash wins, so adding a photograph changes only the rows that it then gets.
        lots = [(photo.digest ^ row["seed"]) * ODD % 2**64 for photo in scene.photos]
        number = lots.index(max(lots))
        photo = scene.photos[number]
        return photo.digest, {"photo": photo.name, "photo_number": number}

    def columns(self, settings: SubsetSettings) -> list[Column]:
        names = [scene.name for scene in settings.scenes]
        return [
            Column(name="scene", type="class", meaning="The scene around it.", classes=names),
            Column(name="photo", type="string", meaning="Which of the scene's photographs."),
            *super().columns(settings),
        ]

    def caption(self, row: Row) -> str:
        return f"{row['scene']}, {super().caption(row)}"

    def painter(self, settings: SubsetSettings, gpu: bool, rows: int) -> Painter:
        from trompe.generators.illusion.recipes.photo.hide import hide  # imports numba

        photos = {scene.name: scene.photos or [] for scene in settings.scenes}

        @lru_cache(16)
        def opened(scene: str, number: int) -> Image.Image:
            return photos[scene][number].open()

        def paint(row: Row, control: Pixels, rng: np.random.Generator) -> Pixels:
            return hide(opened(row["scene"], row["photo_number"]), control, row["signal"], rng)

        return RowPainter(paint)
