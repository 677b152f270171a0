"""The labels of hidden shapes and their scenes, checked and spelled one way."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import Labels, Number
from trompe.evaluation.benchmarks.shapes import published
from trompe.evaluation.scoring.text import spelling
from trompe.evaluation.trials import NO_SHAPE, Classes

if TYPE_CHECKING:
    from datasets import Features

SCENELESS = ("silhouette", "textured")
"""Recipes that store the scene and scale of the published design, and draw neither."""
_OF_THE_SCENE = ("scene", "scene_group", "difficulty", "scale", "data_prompt")


class SceneLabels(Labels):
    subset: str
    scene: str | None = None
    scene_group: str | None = None
    difficulty: str | None = None
    scale: Number | None = None
    signal: Number | None = None
    visibility: Number | None = None
    mask_id: str | None = None
    tone: str | None = None


class ShapeLabels(SceneLabels):
    shape: str


def without_scene(row: Row, recipe: str) -> Row:
    """The row without the labels that the SCENELESS recipes store but don't draw."""
    textures = {"textures": row["scene"]} if recipe == "textured" and "scene" in row else {}
    return {name: value for name, value in row.items() if name not in _OF_THE_SCENE} | textures


def is_control(row: Row) -> bool:
    """Whether it is an image with no shape, among images that have exactly one."""
    return "shape" in row and row.get("signal") == 0


class Vocabulary:
    """What each subset's images are offered, with one spelling for each label."""

    def __init__(self, rows: Iterable[Row], features: "Features") -> None:
        # Dictionaries, since the first spelling to come is the one that stays.
        scenes: dict[str, None] = {}
        shapes: dict[str, dict[str, None]] = {}
        self.has_controls, sceneless = False, None
        for row in rows:
            self.has_controls |= is_control(row)
            sceneless = sceneless if "scene" in row else row["id"]
            if "scene" in row:
                scenes[row["scene"]] = None
            shapes.setdefault(row["subset"], {}).update(dict.fromkeys(hidden_in(row)))
        if scenes and sceneless is not None:
            raise InputError(
                f"Row {sceneless} has no scene in its picture, but other rows have one; "
                "put the two kinds of row in separate subsets, and evaluate one at a time."
            )
        offered, self._scenes = _classes_of(scenes, features.get("scene"), published.scenes())
        offered = offered if scenes else ()
        self._shapes: dict[str, dict[str, str]] = {}
        self.classes: dict[str, Classes] = {}
        for subset, found in sorted(shapes.items()):
            if "shapes" in features:
                named = getattr(getattr(features["shapes"], "feature", None), "names", None)
                own = tuple(named or sorted({shape for some in shapes.values() for shape in some}))
            else:
                usual = published.shapes_of(subset)
                own, self._shapes[subset] = _classes_of(found, features.get("shape"), usual)
            if self.has_controls and NO_SHAPE in map(spelling, own):
                raise InputError(
                    f"{subset} has a class named {NO_SHAPE}, which is also the answer for its "
                    "controls, whose signal is 0; rename the class."
                )
            self.classes[subset] = Classes(own, offered)

    def respelled(self, row: Row) -> Row:
        row = row | ({"scene": self._scenes[row["scene"]]} if "scene" in row else {})
        if "shape" in row and not is_control(row):
            row["shape"] = self._shapes[row["subset"]][row["shape"]]
        return row


def hidden_in(row: Row) -> list[str]:
    return list(row["shapes"]) if "shapes" in row else [] if is_control(row) else [row["shape"]]


def _classes_of(
    found: Iterable[str], feature: Any, usual: Iterable[str]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The classes, and the class of each label that was found."""
    if hasattr(feature, "names"):
        return tuple(feature.names), {name: name for name in feature.names}
    spelled = {spelling(label): label for label in reversed(list(found))}
    known = {spelling(label): label for label in usual}
    # A sample of a published subset is offered all of that subset's classes.
    classes = known if spelled.keys() <= known.keys() else dict(sorted(spelled.items()))
    return tuple(classes.values()), {label: classes[spelling(label)] for label in found}
