"""A split's rows as checked labels and pictures."""

import json
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import datasets
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from trompe.errors import InputError
from trompe.evaluation.data import published
from trompe.evaluation.data.pictures import Picture
from trompe.evaluation.data.sources import Split
from trompe.evaluation.trials import Classes, digest
from trompe.tables import as_typed

Row = dict[str, Any]
Benchmark = Literal["slant", "illusion", "shapes"]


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
    scene: str
    scene_group: str | None = None
    difficulty: str | None = None
    scale: Number | None = None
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


class Stimuli:
    def __init__(self, split: Split) -> None:
        self.subset, self.split = split.subset, split.name
        self.benchmark = _benchmark(split)
        self._images = split.rows.select_columns("image").cast_column(
            "image", datasets.Image(decode=False)
        )
        self.rows = _labels(split, self.benchmark)
        self._index = {row["id"]: index for index, row in enumerate(self.rows)}
        if len(self._index) < len(self.rows):
            twice = Counter(row["id"] for row in self.rows).most_common(1)[0][0]
            raise InputError(f"{twice!r} is in {self.subset} twice; each row needs its own id.")
        self._pictures: dict[str, Picture] = {}
        self.classes = _classes(self.rows, split.rows.features)
        for row in self.rows:
            # Where masks are not named, any two images of a class may share one.
            shared = row.pop("pattern_id", None) or row.pop("mask_id", None) or row.get("shape")
            row["cluster"] = shared or row["id"]
            if "shapes" in row:  # the first mask is the one that the design is built around
                masks = row["cluster"].split(" + ")
                row |= {"cluster": masks[0], "masks": masks, "count": len(row["shapes"])}

    def slant_style(self) -> str | None:
        """The style of prompt that these surfaces need, if they aren't upright, centred folds."""
        if any(row.get("surface") == "plane" for row in self.rows):
            return "plane"
        return "turned" if any(row.get("tilt") or row.get("offset") for row in self.rows) else None

    def picture(self, row: Row) -> Picture:
        id = row["id"]
        if id not in self._pictures:
            try:
                self._pictures[id] = Picture.of(partial(self._read, self._index[id]))
            except (OSError, SyntaxError):
                raise InputError(f"The image of {id!r} can't be read; replace it.") from None
        return self._pictures[id]

    def spread(self, limit: int | None) -> list[Row]:
        """Rows from all over the design. Limits nest, and an even one keeps pairs whole."""
        if limit is None:
            return self.rows
        taken: Counter[object] = Counter()
        order = []
        for lot, index in sorted((_lot(row), index) for index, row in enumerate(self.rows)):
            row = self.rows[index]
            level = row.get("shape", row.get("count"))
            if self.benchmark == "slant":
                level = row.get("fov"), row["signed_slant"] < 0
            taken[level] += 1
            order.append((taken[level], lot, index))
        return [self.rows[index] for *_, index in sorted(order)[:limit]]

    def _read(self, index: int) -> bytes:
        image = self._images[index]["image"]
        return bytes(image["bytes"] or Path(image["path"]).read_bytes())


def _lot(row: Row) -> str:
    return digest(row["id"] if "scene" in row else (row["cluster"], row.get("fov")))


def _benchmark(split: Split) -> Benchmark:
    columns = set(split.rows.column_names)
    if {"image", "signed_slant"} <= columns:
        return "slant"
    if {"image", "shapes", "scene"} <= columns:
        return "shapes"
    if {"image", "shape", "scene"} <= columns or {"image", "image_name"} <= columns:
        return "illusion"
    raise InputError(
        f"{split.subset} needs images, and the columns shape and scene, or signed_slant; "
        f"it has {', '.join(sorted(columns)) or 'no rows'}."
    )


def _labels(split: Split, benchmark: Benchmark) -> list[Row]:
    model = LABELS[benchmark]
    features = split.rows.features
    columns = [name for name in [*model.model_fields, "image_name"] if name in features]
    rows = []
    for index, row in enumerate(split.rows.select_columns(columns).to_list()):
        for name, value in row.items():
            if isinstance(features[name], datasets.ClassLabel):
                row[name] = features[name].names[value] if value >= 0 else None
            elif isinstance(each := getattr(features[name], "feature", None), datasets.ClassLabel):
                row[name] = each.int2str(value)
        if benchmark == "illusion" and not {"shape", "scene"} <= row.keys():
            row |= published.labels_in(row["image_name"])
        given = {name: value for name, value in row.items() if value not in (None, "")}
        given = {"id": row.get("image_name", index), "subset": split.subset} | given
        try:
            rows.append(model.model_validate(given).model_dump(exclude_none=True))
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise InputError(
                f"Row {given['id']} of {split.subset} has {name} {row.get(name)!r}: "
                f"{first['msg'].lower()}."
            ) from None
    return rows


def _classes(rows: list[Row], features: datasets.Features) -> dict[str, Classes]:
    """What each subset's images are offered. Gives each label in the rows one spelling."""

    def settle(column: str, among: list[Row], usual: Iterable[str]) -> tuple[str, ...]:
        if isinstance(features.get(column), datasets.ClassLabel):
            return tuple(features[column].names)
        found = {published.spelling(row[column]): row[column] for row in reversed(among)}
        known = {published.spelling(label): label for label in usual}
        # A sample of a published subset is offered all of that subset's classes.
        labels = known if found.keys() <= known.keys() else dict(sorted(found.items()))
        for row in among:
            row[column] = labels[published.spelling(row[column])]
        return tuple(labels.values())

    classes = {}
    if subsets := sorted({row["subset"] for row in rows if "shape" in row}):
        scenes = settle("scene", rows, published.scenes())
        for subset in subsets:
            members = [row for row in rows if row["subset"] == subset]
            classes[subset] = Classes(settle("shape", members, published.shapes_of(subset)), scenes)
    if rows and "shapes" in rows[0]:
        named = getattr(getattr(features["shapes"], "feature", None), "names", None)
        shapes = named or sorted({shape for row in rows for shape in row["shapes"]})
        offered = Classes(tuple(shapes), settle("scene", rows, published.scenes()))
        classes = dict.fromkeys({row["subset"] for row in rows}, offered)
    return classes
