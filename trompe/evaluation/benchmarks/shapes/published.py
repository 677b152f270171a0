"""The published IllusionBench, whose labels are in its file names."""

import re

from trompe.errors import InputError
from trompe.evaluation.scoring.text import spelling

SHAPES = {
    "IN": "airplane bicycle bird bottle car cat dog dolphin fork guitar mug panda paper_clip "
    "sailboat scooter teapot",
    "LOGO": "adidas amazon apple audi bmw facebook google instagram mcdonalds mercedes_benz nasa "
    "nike olympics playstation puma reebok spotify starbucks telegram tesla ubuntu",
    "ICON": "animal face_emoji music sport stationery vehicle",
}
SCENES = {
    "simple": "Ocean Origami Forest Cloud Sand_dune",
    "complex": "Medieval_Village City Underwater_ruins Museum Bazaar_market Time_square",
}

_GROUPS = {scene: group for group, scenes in SCENES.items() for scene in scenes.split()}
_RESPELLED = {"stationary": "stationery", "benz": "mercedes_benz"}
# A hyphen also occurs inside labels, so a known scene is tried before any single token.
_NAME = re.compile(
    rf"(?P<shape>.+?)(?:-(?P<mask>\d+))?-(?P<scene>{'|'.join(_GROUPS).replace('_', '[-_ ]')}|[^-]+)"
    r"-(?P<difficulty>Easy|Hard)-(?P<scale>\d+(?:\.\d+)?)-.+",
    re.IGNORECASE,
)


def shapes_of(subset: str) -> list[str]:
    return SHAPES.get(subset, "").split()


def scenes() -> list[str]:
    return list(_GROUPS)


def labels_in(image_name: str) -> dict[str, str | None]:
    match = _NAME.fullmatch(image_name)
    if not match:
        raise InputError(
            f"image_name {image_name!r} is not SHAPE-SCENE-DIFFICULTY-SCALE-ID.png; "
            "rename it, or give the data shape and scene columns."
        )
    shape = _RESPELLED.get(spelling(match["shape"]), match["shape"])
    groups = {spelling(scene): group for scene, group in _GROUPS.items()}
    return {
        "shape": shape,
        "scene": match["scene"],
        "scene_group": groups.get(spelling(match["scene"]), "custom"),
        "difficulty": match["difficulty"],
        "scale": match["scale"],
        "mask_id": match["mask"] and f"{shape}-{match['mask']}",
    }
