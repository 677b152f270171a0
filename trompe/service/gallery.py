"""A finished subset's rows, held in memory without their images, to filter and page through."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from trompe.dataset.columns import Column
from trompe.dataset.manifest import SubsetRecord
from trompe.dataset.parquet import read_image
from trompe.errors import InputError
from trompe.io.words import unknown
from trompe.service.errors import HttpError

FEW_LEVELS, MAX_LEVELS = 16, 100
NUMBERS = {"int64": int, "float64": float}
COMPARISONS = {"=": pc.equal, ">=": pc.greater_equal, "<=": pc.less_equal}


class Facet(BaseModel):
    name: str
    type: str
    meaning: str
    drawn: bool
    levels: list[tuple[Any, int]] | None = Field(
        default=None, description="Each value with its number of rows, if there are few values."
    )
    range: tuple[float, float] | None = Field(
        default=None, description="The lowest and highest value, if there are many numbers."
    )


class GalleryRow(BaseModel):
    number: int = Field(description="Its position in the subset, counted over all splits.")
    values: dict[str, Any] = Field(description="Every column but images, with classes by name.")


class RowPage(BaseModel):
    total: int = Field(description="How many rows match the filters.")
    rows: list[GalleryRow]


class Gallery:
    def __init__(self, folder: Path, record: SubsetRecord) -> None:
        split = Column(
            name="split", type="class", meaning="The split.", classes=list(record.splits)
        )
        self._columns = {column.name: column for column in (split, *record.recipe.columns)}
        self._shards = [folder / shard.path for shard in record.shards()]
        self._starts = np.cumsum([0, *(shard.rows for shard in record.shards())])
        names = [column.name for column in record.recipe.columns if column.type != "image"]
        table = pa.concat_tables(pq.ParquetFile(path).read(names) for path in self._shards)
        sizes = [sum(shard.rows for shard in shards) for shards in record.splits.values()]
        splits = pa.array(np.repeat(np.arange(len(sizes)), sizes))
        self._table = table.add_column(0, split.name, splits).combine_chunks()
        for column in record.recipe.columns:
            if column.type == "classes" and (name := f"{column.name}_count") not in self._columns:
                meaning = f"How many {column.name} the row has. A control has 0."
                self._columns[name] = Column(name=name, type="int64", meaning=meaning)
                counts = pc.list_value_length(self._table[column.name]).cast(pa.int64())
                self._table = self._table.append_column(name, counts)

    def facets(self, where: Sequence[str]) -> list[Facet]:
        """Every level is listed, with its count among the rows that pass the other filters."""
        filters, facets = self._filters(where), []
        for facet in self._unfiltered:
            others = [passing for name, passing in filters if name != facet.name]
            if facet.levels and others:
                values = self._table[facet.name].filter(np.logical_and.reduce(others))
                counts = dict(_levels(self._columns[facet.name], _tally(values)))
                levels = [(level, counts.get(level, 0)) for level, _ in facet.levels]
                facet = facet.model_copy(update={"levels": levels})
            facets.append(facet)
        return facets

    def page(self, where: Sequence[str], offset: int, limit: int) -> RowPage:
        """A row must have one of the values given for each column, and lie within all bounds."""
        filters = [passing for _, passing in self._filters(where)]
        numbers = np.flatnonzero(reduce(np.logical_and, filters, np.ones(len(self._table), bool)))
        shown = numbers[offset : offset + limit]
        rows = [
            GalleryRow(number=number, values={k: self._columns[k].named(v) for k, v in row.items()})
            for number, row in zip(shown.tolist(), self._table.take(shown).to_pylist(), strict=True)
        ]
        return RowPage(total=len(numbers), rows=rows)

    def read_image(self, number: int, name: str) -> bytes:
        is_image = name in self._columns and self._columns[name].type == "image"
        if not is_image or not 0 <= number < len(self._table):
            raise HttpError(404, f"This subset has no row {number} with an image {name!r:.40}.")
        shard = int(np.searchsorted(self._starts, number, "right")) - 1
        return read_image(self._shards[shard], name, number - int(self._starts[shard]))

    @cached_property
    def _unfiltered(self) -> list[Facet]:
        return [self._facet(column) for column in self._columns.values()]

    def _filters(self, where: Sequence[str]) -> list[tuple[str, NDArray[np.bool_]]]:
        """For each column and comparison, the column's name and the rows that pass."""
        groups = defaultdict(list)
        for text in where:
            if not (match := re.fullmatch(r"(?s)(\w+)(=|>=|<=)(.*)", text)):
                raise InputError(
                    f"{text!r:.80} is not a filter. Write COLUMN=VALUE, COLUMN>=NUMBER or "
                    "COLUMN<=NUMBER."
                )
            name, test, value = match.groups()
            groups[name, test].append(self._passing(self._column(name), test, value))
        return [(name, np.logical_or.reduce(any_of)) for (name, _), any_of in groups.items()]

    def _column(self, name: str) -> Column:
        known = [key for key, c in self._columns.items() if c.type not in ("image", "boxes")]
        if name not in known:
            raise InputError(f"A filter has the {unknown('column', name, known)}")
        return self._columns[name]

    def _passing(self, column: Column, test: str, text: str) -> NDArray[np.bool_]:
        values = self._table[column.name]
        if column.type in NUMBERS:
            try:
                value = pa.scalar(NUMBERS[column.type](text), values.type)
            except (ValueError, OverflowError):
                noun = "a whole number" if column.type == "int64" else "a number"
                raise InputError(
                    f"A filter on {column.name} needs {noun}, and {text!r:.40} is not one."
                ) from None
            return np.asarray(COMPARISONS[test](values, value).fill_null(False), bool)
        if test != "=":
            raise InputError(f"{column.name} is not a number; filter it with =.")
        if column.type == "string":
            return np.asarray(pc.equal(values, text), bool)
        if column.type == "class" and not text:  # such as a control's shape
            return np.asarray(values.is_null(), bool)
        if text not in column.classes:
            raise InputError(f"A filter has the {unknown(column.name, text, column.classes)}")
        number = column.classes.index(text)
        if column.type == "class":
            return np.asarray(pc.equal(values, number).fill_null(False), bool)
        holders = pc.list_parent_indices(values).filter(pc.equal(pc.list_flatten(values), number))
        return np.bincount(np.asarray(holders), minlength=len(values)) > 0

    def _facet(self, column: Column) -> Facet:
        facet = Facet(**column.model_dump(include={"name", "type", "meaning", "drawn"}))
        if column.type in ("image", "boxes"):
            return facet
        values = self._table[column.name]
        counts = _tally(values)
        # The limit shrinks with the dataset, so that a column of ids is not listed as levels.
        if column.classes or len(counts) <= min(MAX_LEVELS, max(FEW_LEVELS, len(values) // 4)):
            facet.levels = _levels(column, counts)
        elif column.type in NUMBERS:
            facet.range = pc.min(values).as_py(), pc.max(values).as_py()
        return facet


def _tally(values: pa.ChunkedArray) -> pa.StructArray:
    flat = pc.list_flatten(values) if pa.types.is_list(values.type) else values
    return pc.value_counts(flat)


def _levels(column: Column, tally: pa.StructArray) -> list[tuple[Any, int]]:
    """A missing class is a level, which `COLUMN=` finds. A missing number is not."""
    counts = {entry["values"]: entry["counts"] for entry in tally.to_pylist()}
    missing = counts.pop(None, 0)
    levels = [(column.classes[v] if column.classes else v, counts[v]) for v in sorted(counts)]
    return [*levels, (None, missing)] if missing and column.type == "class" else levels
