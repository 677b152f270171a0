"""The labels of a split's rows, checked and spelled one way."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Literal

import datasets
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from trompe.errors import InputError
from trompe.evaluation.data import published
from trompe.evaluation.data.sources import Split
from trompe.evaluation.trials import Classes
from trompe.tables import as_typed

Row = dict[str, Any]
Benchmark = Literal["slant", "illusion", "shapes"]
NO_SHAPE = "none"
"""The shape of a control, which is not a class."""

Number = Annotated[float, BeforeValidator(as_typed)]


class Labels(BaseModel):
    """The only columns that enter a run. Seeds, paths and masks stay out of it."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    id: str


class SlantLabels(Labels):
    signed_slant: Number = Field(ge=-90, le=90)
    fov: Number | None = None
    optical_slant: Number | None = None
    pattern_id: str | None = None
    surface: str | None = None
    texture: str | None = None
    jitter: Number | None = None
    tilt: Number | None = None
    offset: Number | None = None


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


class IllusionLabels(SceneLabels):
    shape: str


class ShapesLabels(SceneLabels):
    # A spreadsheet holds a list as JSON.
    shapes: Annotated[list[str], BeforeValidator(lambda c: json.loads(c) if type(c) is str else c)]


LABELS: dict[Benchmark, type[Labels]] = {
    "slant": SlantLabels,
    "illusion": IllusionLabels,
    "shapes": ShapesLabels,
}


def benchmark_of(split: Split) -> Benchmark:
    columns = set(split.rows.column_names)
    if {"image", "signed_slant"} <= columns:
        return "slant"
    if {"image", "shapes"} <= columns:
        return "shapes"
    if {"image", "shape"} <= columns or {"image", "image_name"} <= columns:
        return "illusion"
    raise InputError(
        f"{split.subset} needs images, and a column shape or signed_slant; "
        f"it has {', '.join(sorted(columns)) or 'no rows'}."
    )


def checked_labels(split: Split, benchmark: Benchmark) -> Iterator[Row]:
    model, features = LABELS[benchmark], split.rows.features
    columns = [name for name in [*model.model_fields, "image_name"] if name in features]
    namers = {name: namer for name in columns if (namer := _namer(features[name]))}
    tables = split.rows.select_columns(columns).with_format("arrow").iter(1000)
    for index, row in enumerate(row for table in tables for row in table.to_pylist()):
        row |= {name: namer(row[name]) for name, namer in namers.items()}
        if benchmark == "illusion" and "image_name" in row and not {"shape", "scene"} <= row.keys():
            row |= published.labels_in(row["image_name"])
        given = {name: value for name, value in row.items() if value not in (None, "")}
        given = {"id": row.get("image_name", index), "subset": split.subset} | given
        if benchmark == "illusion" and _is_zero(given.get("signal")):
            given["shape"] = NO_SHAPE
        if benchmark != "slant" and "scene" in row and "scene" not in given:
            raise InputError(f"Row {given['id']} of {split.subset} has no scene; add it.")
        try:
            yield model.model_validate(given).model_dump(exclude_none=True)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise InputError(
                f"Row {given['id']} of {split.subset} has {name} {row.get(name)!r}: "
                f"{first['msg'].lower()}."
            ) from None


def _is_zero(cell: Any) -> bool:
    return bool(re.fullmatch(r"0+([.,]0*)?", str(cell)))


def is_control(row: Row) -> bool:
    """Whether it is an image with no shape, among images that have exactly one."""
    return "shape" in row and row.get("signal") == 0


def _namer(feature: Any) -> Callable[[Any], Any] | None:
    """From the numbers that a column of classes holds to their names."""
    if isinstance(feature, datasets.ClassLabel):
        return dict(enumerate(feature.names)).get
    each = getattr(feature, "feature", None)
    return each.int2str if isinstance(each, datasets.ClassLabel) else None


class Vocabulary:
    """What each subset's images are offered, with one spelling for each label."""

    def __init__(self, rows: Iterable[Row], features: datasets.Features) -> None:
        # Dictionaries, since the first spelling to come is the one that stays.
        scenes: dict[str, None] = {}
        shapes: dict[str, dict[str, None]] = {}
        for row in rows:
            if "scene" in row:
                scenes[row["scene"]] = None
            shapes.setdefault(row["subset"], {}).update(dict.fromkeys(hidden_in(row)))
        offered, self._scenes = _settled(scenes, features.get("scene"), published.scenes())
        offered = offered if scenes else ()
        self._shapes: dict[str, dict[str, str]] = {}
        self.classes: dict[str, Classes] = {}
        for subset, found in sorted(shapes.items()):
            if "shapes" in features:
                named = getattr(getattr(features["shapes"], "feature", None), "names", None)
                own = tuple(named or sorted({shape for some in shapes.values() for shape in some}))
            else:
                usual = published.shapes_of(subset)
                own, self._shapes[subset] = _settled(found, features.get("shape"), usual)
            self.classes[subset] = Classes(own, offered)

    def respelled(self, row: Row) -> Row:
        row = row | ({"scene": self._scenes[row["scene"]]} if "scene" in row else {})
        if "shape" in row and not is_control(row):
            row["shape"] = self._shapes[row["subset"]][row["shape"]]
        return row


def hidden_in(row: Row) -> list[str]:
    return list(row["shapes"]) if "shapes" in row else [] if is_control(row) else [row["shape"]]


def _settled(
    found: Iterable[str], feature: Any, usual: Iterable[str]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The classes, and the class of each label that was found."""
    if isinstance(feature, datasets.ClassLabel):
        return tuple(feature.names), {name: name for name in feature.names}
    spelled = {published.spelling(label): label for label in reversed(list(found))}
    known = {published.spelling(label): label for label in usual}
    # A sample of a published subset is offered all of that subset's classes.
    classes = known if spelled.keys() <= known.keys() else dict(sorted(spelled.items()))
    return tuple(classes.values()), {label: classes[published.spelling(label)] for label in found}
