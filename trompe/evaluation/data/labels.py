"""The labels of a split's rows, checked and spelled one way."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

import datasets
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data import published
from trompe.evaluation.data.columns import namer_of, other_columns, reader_of
from trompe.evaluation.data.sources import Split
from trompe.evaluation.trials import NO_SHAPE, Classes
from trompe.io.tables import as_typed

Benchmark = Literal["slant", "illusion", "shapes"]
SCENELESS = ("silhouette", "textured")
"""Recipes that store the scene and scale of the published design, and draw neither."""
_OF_THE_SCENE = ("scene", "scene_group", "difficulty", "scale", "data_prompt")
VERSION = 2
"""Of the labels that runs and studies store. Up to 1, those recipes kept their false scenes."""

Number = Annotated[float, BeforeValidator(as_typed)]


class Labels(BaseModel):
    """The columns whose meaning evaluation relies on. Others reach a trial unchecked."""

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
_BENCHMARKS: dict[str, Benchmark] = {
    "signed_slant": "slant",
    "shapes": "shapes",
    "shape": "illusion",
    "image_name": "illusion",
}
"""By the first of these columns that the data has."""


def benchmark_of(split: Split) -> Benchmark:
    columns = set(split.rows.column_names)
    for name, benchmark in _BENCHMARKS.items():
        if {"image", name} <= columns:
            return benchmark
    raise InputError(
        f"{split.subset} needs images, and a column shape or signed_slant; "
        f"it has {', '.join(sorted(columns)) or 'no rows'}."
    )


def checked_labels(split: Split, benchmark: Benchmark) -> Iterator[Row]:
    model, features = LABELS[benchmark], split.rows.features
    columns = [name for name in [*model.model_fields, "image_name"] if name in features]
    namers = {name: namer for name in columns if (namer := namer_of(features[name]))}
    others = other_columns(split.rows, columns)
    readers = {name: reader_of(split.rows, name) for name in others}
    tables = split.rows.select_columns([*columns, *others]).with_format("arrow").iter(1000)
    for index, row in enumerate(row for table in tables for row in table.to_pylist()):
        rest = {name: readers[column](row.pop(column)) for column, name in others.items()}
        row |= {name: namer(row[name]) for name, namer in namers.items()}
        if benchmark == "illusion" and "image_name" in row and not {"shape", "scene"} <= row.keys():
            row |= published.labels_in(row["image_name"])
        given = {name: value for name, value in row.items() if value not in (None, "")}
        given = {"id": row.get("image_name", index), "subset": split.subset} | given
        if benchmark == "illusion" and _is_zero(given.get("signal")):
            given["shape"] = NO_SHAPE
        is_sceneless = benchmark != "slant" and rest.get("recipe") in SCENELESS
        if "scene" in row and "scene" not in given and not is_sceneless:
            raise InputError(f"Row {given['id']} of {split.subset} has no scene; add it.")
        try:
            labels = model.model_validate(given).model_dump(exclude_none=True)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise InputError(
                f"Row {given['id']} of {split.subset} has {name} {row.get(name)!r}: "
                f"{first['msg'].lower()}."
            ) from None
        labels |= {name: value for name, value in rest.items() if value not in (None, "")}
        yield without_scene(labels, labels["recipe"]) if is_sceneless else labels


def names_in_trials(rows: datasets.Dataset, benchmark: Benchmark) -> list[str]:
    """What the columns that reach a trial are called there."""
    checked = [name for name in LABELS[benchmark].model_fields if name in rows.features]
    return [*checked, *other_columns(rows, checked).values()]


def without_scene(row: Row, recipe: str) -> Row:
    """Only what is true of a picture by one of the SCENELESS recipes."""
    textures = {"textures": row["scene"]} if recipe == "textured" and "scene" in row else {}
    return {name: value for name, value in row.items() if name not in _OF_THE_SCENE} | textures


def answer_labels(row: Row) -> Row:
    """The checked labels and the cluster. Stored runs hash these, so they can't change."""
    model = next(LABELS[kind] for name, kind in _BENCHMARKS.items() if name in row)
    names = {*model.model_fields, "cluster", "masks", "count"} - {"mask_id", "pattern_id"}
    return {name: value for name, value in row.items() if name in names}


def _is_zero(cell: Any) -> bool:
    return bool(re.fullmatch(r"0+([.,]0*)?", str(cell)))


def is_control(row: Row) -> bool:
    """Whether it is an image with no shape, among images that have exactly one."""
    return "shape" in row and row.get("signal") == 0


class Vocabulary:
    """What each subset's images are offered, with one spelling for each label."""

    def __init__(self, rows: Iterable[Row], features: datasets.Features) -> None:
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
                f"Row {sceneless} has no scene in its picture, and others do; "
                "give the two kinds a subset each, and name one."
            )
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
            if self.has_controls and NO_SHAPE in map(published.spelling, own):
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
