"""Reads a shard's rows, and checks them against the manifest."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from trompe.dataset.columns import ID, Column, Row
from trompe.dataset.manifest import Shard
from trompe.dataset.parquet import schema_of
from trompe.dataset.reader import DamagedDataset, Reader
from trompe.io.png_format import SIGNATURE

LABELS = ("class", "classes")
BATCH_ROWS = 20


def batches_of(reader: Reader, shard: Shard, columns: list[Column]) -> Iterator[pa.RecordBatch]:
    """Reads a shard a few rows at a time. Raises `DamagedDataset` at the first problem."""
    with reader.checked(shard) as path:
        try:
            with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
                if problem := _problem_of_file(file, shard, columns):
                    raise DamagedDataset(reader, f"{shard.path} {problem}")
                for part in range(file.num_row_groups):
                    for batch in file.iter_batches(BATCH_ROWS, [part], use_threads=False):
                        for column in columns:
                            if problem := _problem_of_values(batch[column.name], column):
                                raise DamagedDataset(
                                    reader, f"{shard.path} {problem} in {column.name!r}"
                                )
                        yield batch
        except (pa.ArrowException, OSError):
            raise DamagedDataset(reader, f"{shard.path} can't be read as Parquet") from None


def rows_of(batch: pa.RecordBatch, columns: list[Column]) -> list[Row]:
    """A batch as dicts, in which classes are names and images are PNG bytes."""
    rows: list[Row] = batch.to_pylist()
    for row in rows:
        for column in columns:
            value = row[column.name]
            row[column.name] = value["bytes"] if column.type == "image" else column.named(value)
    return rows


def _problem_of_file(file: pq.ParquetFile, shard: Shard, columns: list[Column]) -> str | None:
    if file.metadata.num_rows != shard.rows:
        return f"has {file.metadata.num_rows:,} rows, and the manifest says {shard.rows:,}"
    schema = file.schema_arrow
    if not schema.equals(schema_of(columns)):
        return "has other columns than the manifest lists"
    if not any((column.name, column.type) == (ID.name, ID.type) for column in columns):
        return "has no ids"
    for column in columns:
        if column.type in LABELS and _class_names(schema, column) != column.classes:
            return f"has other class names for {column.name!r} than the manifest lists"
    return None


def _class_names(schema: pa.Schema, column: Column) -> Any:
    """The class names that `load_dataset` would give for a column."""
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][column.name]
        return (feature["feature"] if column.type == "classes" else feature)["names"]
    except (ValueError, LookupError, TypeError):
        return None


def _problem_of_values(values: pa.Array, column: Column) -> str | None:
    is_needed = column.type in (*LABELS, "image") or column.name == ID.name
    if values.null_count and is_needed and not column.optional:
        return "has an empty cell"
    if column.type in LABELS:
        labels = (values.flatten() if column.type == "classes" else values.drop_null()).to_pylist()
        if not all(label in range(len(column.classes)) for label in labels):
            return "has a label out of range"
    if column.type == "image":
        # `datasets` opens the path of an image that has no bytes, wherever it points.
        are_pngs = pc.starts_with(values.field("bytes"), SIGNATURE)
        if not pc.all(are_pngs, skip_nulls=False).as_py():
            return "has something other than a PNG image"
    return None
