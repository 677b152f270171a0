"""The labels of a split's rows, as its benchmark checks them."""

from collections.abc import Iterator

import datasets
from pydantic import ValidationError

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.data.columns import namer_of, other_columns, reader_of
from trompe.evaluation.data.sources import Split

VERSION = 2
"""Of the labels that runs and studies store. Those of version 1 may need `Benchmark.corrected`."""


def checked_labels(split: Split, benchmark: Benchmark) -> Iterator[Row]:
    features = split.rows.features
    columns = [name for name in [*benchmark.labels.model_fields, "image_name"] if name in features]
    namers = {name: namer for name in columns if (namer := namer_of(features[name]))}
    others = other_columns(split.rows, benchmark)
    readers = {name: reader_of(split.rows, name) for name in others}
    tables = split.rows.select_columns([*columns, *others]).with_format("arrow").iter(1000)
    for index, cells in enumerate(row for table in tables for row in table.to_pylist()):
        rest = {name: readers[column](cells.pop(column)) for column, name in others.items()}
        cells |= {name: namer(cells[name]) for name, namer in namers.items()}
        for name, default in (("id", cells.get("image_name", index)), ("subset", split.subset)):
            if cells.get(name) in (None, ""):
                cells[name] = default
        try:
            yield benchmark.read_row(cells, {n: v for n, v in rest.items() if v not in (None, "")})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise InputError(
                f"Row {cells['id']} of {split.subset} has {name} {cells.get(name)!r}: "
                f"{first['msg'].lower()}."
            ) from None


def names_in_trials(rows: datasets.Dataset, benchmark: Benchmark) -> list[str]:
    """What the columns that reach a trial are called there."""
    checked = [name for name in benchmark.labels.model_fields if name in rows.features]
    return [*checked, *other_columns(rows, benchmark).values()]
