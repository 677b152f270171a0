"""Which of a dataset's columns reach its trials and under what names."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import datasets
import pyarrow as pa

from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.trials import DECIMALS, PREFIX, TRIAL_FIELDS

RESERVED = {*TRIAL_FIELDS, "cluster", "run", "stimulus", "followed_up", "needs_follow_up"}
"""The names that mean something in any benchmark's trials or reports."""

# A run may be shared, and these would give away a private test set or where it is kept.
_PRIVATE = re.compile(r"|split|key|image_name|(.*_)?(seed|file_?name|(file_?)?path|url)s?")
# A comma before exactly three digits may be a thousands separator.
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(?!\d{3}$)\d+)")

Reader = Callable[[Any], Any]


def other_columns(rows: datasets.Dataset, benchmark: Benchmark) -> dict[str, str]:
    """The columns besides the checked labels that reach a trial, each with its name there."""
    names = {}
    for field in rows.features.arrow_schema:
        name = field.name
        if (
            name in benchmark.labels.model_fields
            or _is_file(field)
            or _PRIVATE.fullmatch(name.lower())
        ):
            continue
        names[name] = name
        if name in RESERVED or benchmark.is_reserved(name, partial(_unique, rows, name)):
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


def _is_file(field: pa.Field) -> bool:
    return field.name == "image" or "binary" in str(field.type)


def _unique(rows: datasets.Dataset, column: str) -> list[Any]:
    """`rows.unique` would first copy a filtered dataset, images and all, into the cache."""
    if names := getattr(rows.features[column], "names", None):
        return list(names)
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
