"""Which of a dataset's columns reach its trials, under what names, and which are factors."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

import datasets
import pyarrow as pa

from trompe.evaluation.trials import CURVATURES, TRIAL_FIELDS

PREFIX = "data_"
"""Goes before a column whose own name means something else in a trial or a report."""

# What trials mean by these is checked, so an unchecked column may not pass for one.
LABELS = ("shape", "shapes", "scene", "signed_slant", "curvature", "count", "masks", "cluster")
OUTCOMES = (
    *("run", "stimulus", "followed_up", "needs_follow_up", "magnitude", "sign_accuracy", "flips"),
    *("gain", "copy_rate", "copy_chance", "copier", "said_shape", "said_scene", "paper_shape"),
    *("paper_scene", "shape_recall", "scene_recall", "any_scene", "control_alarms", "set_recall"),
    *("false_alarms", "exact_set"),
)
"""The names under which a report holds what it works out from a trial."""

FACTORS = (
    *("subset", "count", "curvature", "fov", "optical_slant", "physical_slant", "surface"),
    *("texture", "jitter", "tilt", "offset", "shape", "tone", "scene", "textures", "scene_group"),
    *("difficulty", "scale", "signal", "photo", "visibility"),
)
"""Those that trompe knows, in the order of a report. Any other column follows them."""
NOT_FACTORS = ("id", "cluster", "masks", "mask_id", "pattern_id", "signed_slant", "shapes", "boxes")

# A run may be shared, and these would give away a private test set or where it is kept.
_PRIVATE = re.compile(r"|split|key|image_name|(.*_)?(seed|file_?name|(file_?)?path|url)s?")
# A comma before exactly three digits may be a thousands separator.
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(?!\d{3}$)\d+)")
# Finer than any angle that is drawn, and coarser than the errors of floating-point sums.
DECIMALS = 9

Reader = Callable[[Any], Any]


def other_columns(rows: datasets.Dataset, checked: Collection[str]) -> dict[str, str]:
    """The columns besides the `checked` labels that reach a trial, each with its name there."""
    names = {}
    for field in rows.features.arrow_schema:
        name = field.name
        if name in checked or _is_file(field) or _PRIVATE.fullmatch(name.lower()):
            continue
        names[name] = name
        if name in (*TRIAL_FIELDS, *LABELS, *OUTCOMES) and not _is_our_curvature(rows, name):
            while names[name] in rows.features:
                names[name] = PREFIX + names[name]
    return names


def private_columns(rows: datasets.Dataset) -> list[str]:
    """The columns that are kept out of a run's files, other than images."""
    fields = (field for field in rows.features.arrow_schema if not _is_file(field))
    return [field.name for field in fields if _PRIVATE.fullmatch(field.name.lower())]


def reader_of(rows: datasets.Dataset, column: str) -> Reader:
    """From a cell to a value that JSON can hold. Text is parsed if all of its column can be."""
    if namer := namer_of(rows.features[column]):
        return namer
    if rows.features.arrow_schema.field(column).type in (pa.string(), pa.large_string()):
        with suppress(ValueError):
            for cell in filter(None, _unique(rows, column)):
                _parsed(cell)
            return lambda cell: _plain(_parsed(cell), column) if cell else None
    return lambda cell: _plain(cell, column)


def namer_of(feature: Any) -> Reader | None:
    """From the numbers that a column of classes holds to their names."""
    if isinstance(feature, datasets.ClassLabel):
        return dict(enumerate(feature.names)).get
    each = getattr(feature, "feature", None)
    if isinstance(each, datasets.ClassLabel):
        return lambda numbers: numbers and each.int2str(numbers)
    return None


def columns_in(fields: Iterable[str]) -> list[str]:
    """Those of a trial's fields that come from its row, with the known factors first."""
    found = dict.fromkeys(name for name in fields if name not in TRIAL_FIELDS)
    return [name for name in FACTORS if name in found] + sorted(found.keys() - FACTORS)


def factors_in(fields: Collection[str]) -> list[str]:
    """The columns that say under which conditions an image was made."""
    # The prompt that a recipe drew from is the scene in other words.
    skipped = (*NOT_FACTORS, f"{PREFIX}prompt") if "recipe" in fields else NOT_FACTORS
    return [name for name in columns_in(fields) if name not in skipped]


def _is_file(field: pa.Field) -> bool:
    return field.name == "image" or "binary" in str(field.type)


def _is_our_curvature(rows: datasets.Dataset, column: str) -> bool:
    if column != "curvature" or "signed_slant" not in rows.features:
        return False
    names = getattr(rows.features[column], "names", None) or _unique(rows, column)
    return {*names} <= {*CURVATURES.values()}


def _unique(rows: datasets.Dataset, column: str) -> list[Any]:
    """`rows.unique` would first copy a filtered dataset, images and all, into the cache."""
    return list(rows.select_columns(column).with_format("arrow")[:][column].unique().to_pylist())


def _parsed(cell: str) -> Any:
    """A number or a list, as a spreadsheet holds one. Raises ValueError for any other text."""
    value = json.loads(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell)
    if type(value) not in (int, float, list):
        raise ValueError(cell)
    return value


def _plain(value: Any, column: str) -> Any:
    if isinstance(value, float):
        value = round(value, DECIMALS) + 0.0 if column.endswith("_slant") else value
        return value if math.isfinite(value) else None
    if isinstance(value, list):
        return [_plain(part, column) for part in value]
    if isinstance(value, dict):
        return {name: _plain(part, column) for name, part in value.items()}
    return value if isinstance(value, str | int | None) else str(value)
