"""IllusionBench's design, scenes × scales, which its recipe shares with two controls."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from trompe.dataset.columns import Column, Row
from trompe.generators.illusion.recipes.base import DesignCell, Recipe, SubsetSettings
from trompe.generators.illusion.scenes import Scene

EASY_FROM = 1.25
# Existing harnesses offer these spellings as their options.
SPELLINGS = {"stationery": "stationary", "mercedes_benz": "benz"}


class PublishedDesign(Recipe):
    takes: ClassVar[dict[str, Any]] = {
        "scenes": ["preset:IN"],
        "scales": [EASY_FROM],
        "tone": ["dark"],
        "preprocess": "none",
        "model": {},
        "safety_checker": True,
        "numbered": False,
    }
    rotates_classes: ClassVar[bool] = False  # stored datasets depend on the old order

    def scenes(self, settings: SubsetSettings) -> list[Scene]:
        return settings.scenes

    def backdrop(self, scene: Scene) -> object:
        """The part of a scene that affects the pixels, for a row's key."""
        return None

    def factors(self, settings: SubsetSettings) -> dict[str, Sequence[Any]]:
        return {"scene": self.scenes(settings), "scale": settings.scales}

    def cell(self, scene: Scene, scale: float) -> DesignCell:
        labels = {
            "scene": scene.name,
            "scene_group": scene.group,
            "difficulty": "Easy" if scale >= EASY_FROM else "Hard",
            "prompt": scene.prompt or scene.name,
            "scale": scale,
        }
        return DesignCell([scene.name, scale], labels)

    def material(self, row: Row, scene: Scene, scale: float) -> tuple[object, Row]:
        return self.backdrop(scene), {"image_name": _image_name(row)}

    def columns(self, settings: SubsetSettings) -> list[Column]:
        names = [scene.name for scene in self.scenes(settings)]
        group = "Simple or complex as published, or else custom."
        difficulty = f"Easy from a scale of {EASY_FROM} up, and Hard below."
        scale = "The weight of the ControlNet. More shows the shape more."
        return [
            Column(name="scene", type="class", meaning="The scene around it.", classes=names),
            Column(name="scene_group", type="string", meaning=group),
            Column(name="difficulty", type="string", meaning=difficulty),
            Column(name="prompt", type="string", meaning="The text that describes the scene."),
            Column(name="scale", type="float64", meaning=scale),
        ]

    def name_columns(self) -> list[Column]:
        meaning = "The labels in the published form. Show it to no observer."
        return [Column(name="image_name", type="string", meaning=meaning)]

    def caption(self, row: Row) -> str:
        return f"{row['scene']}, scale {row['scale']:g}"


def _image_name(row: Row) -> str:
    fields = [
        "+".join(_token(SPELLINGS.get(shape, shape)) for shape in row["shapes"]) or "none",
        *([str(row["mask_number"])] if row["mask_number"] else []),
        _token(row["scene"]),
        row["difficulty"],
        str(round(row["scale"], 4)),
        str(int(row["id"][:12], 16)),
    ]
    return "-".join(fields) + ".png"


def _token(text: str) -> str:
    """Hyphens separate the fields of a name, and harnesses look for the words Easy and Hard."""
    token = re.sub(r"\W+", "_", text)[:60]
    return f"{token}_" if token.lower() in ("easy", "medium", "hard") else token
