"""Rows as Parquet that `datasets` opens with its images and class labels."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from trompe.dataset.columns import Column, Row

# As many as the Hub's viewer shows at once.
GROUP_ROWS = 100

ARROW = {
    "string": pa.string(),
    "int64": pa.int64(),
    "float64": pa.float64(),
    "class": pa.int64(),
    "classes": pa.list_(pa.int64()),
    "boxes": pa.list_(pa.list_(pa.int64())),
    "image": pa.struct({"bytes": pa.binary(), "path": pa.string()}),
}


@dataclass
class Footer:
    """What a file records about its rows in Parquet's metadata."""

    drawn_by: list[dict[str, str]] = field(default_factory=list)
    dropped: dict[str, dict[str, str]] = field(default_factory=dict)
    """The id, reason and rule of each row that was drawn and left out, by key."""

    @classmethod
    def of(cls, file: pq.ParquetFile) -> "Footer":
        return cls(**json.loads(file.metadata.metadata[b"trompe"]))

    def add(self, other: "Footer") -> None:
        self.drawn_by += [entry for entry in other.drawn_by if entry not in self.drawn_by]
        self.drawn_by.sort(key=lambda entry: sorted(entry.items()))
        self.dropped |= other.dropped


def features(columns: Sequence[Column]) -> Any:
    """The columns as `datasets.Features`."""
    import datasets

    return datasets.Features.from_arrow_schema(schema_of(columns))


def schema_of(columns: Sequence[Column]) -> pa.Schema:
    """With the metadata that `datasets` would write. Importing it would slow every build."""
    info = {"info": {"features": {column.name: _feature(column) for column in columns}}}
    fields = {column.name: ARROW[column.type] for column in columns}
    return pa.schema(fields, {"huggingface": json.dumps(info)})


def _feature(column: Column) -> dict[str, Any]:
    label = {"names": column.classes, "_type": "ClassLabel"}
    box = {"feature": {"dtype": "int64", "_type": "Value"}, "_type": "List"}
    special: dict[str, dict[str, Any]] = {
        "class": label,
        "classes": {"feature": label, "_type": "List"},
        "boxes": {"feature": box, "_type": "List"},
        "image": {"_type": "Image"},
    }
    return special.get(column.type, {"dtype": column.type, "_type": "Value"})


def array(column: Column, rows: Sequence[Row]) -> pa.Array:
    """One column of the rows, as it is stored."""
    values = list(map(itemgetter(column.name), rows))
    if column.classes:
        values = list(map(column.number, values))
    if column.type == "image":
        parts = [pa.array(values, pa.binary()), pa.nulls(len(values), pa.string())]
        return pa.StructArray.from_arrays(parts, ["bytes", "path"])
    return pa.array(values, ARROW[column.type])


def read_image(shard: Path, column: str, row: int) -> bytes:
    """One PNG. It holds one image in memory at a time, and not the whole row group."""
    metadata, starts = _row_groups(shard)
    group = bisect_right(starts, row) - 1
    with pq.ParquetFile(shard, metadata=metadata, memory_map=True, pre_buffer=False) as file:
        batches = file.iter_batches(1, [group], [f"{column}.bytes"], use_threads=False)
        return bytes(next(islice(batches, row - starts[group], None))[column][0]["bytes"].as_py())


@lru_cache(maxsize=64)
def _row_groups(shard: Path) -> tuple[pq.FileMetaData, list[int]]:
    """The footer, and each group's first row. A shard's name changes with its content."""
    metadata = pq.read_metadata(shard)
    sizes = (metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
    return metadata, list(accumulate(sizes, initial=0))


class RowWriter:
    """`footer` is written at the end, so the caller may add to it until then."""

    def __init__(
        self, file: Path | pa.NativeFile, columns: Sequence[Column], footer: Footer
    ) -> None:
        self._footer = footer
        self._schema = schema_of(columns)
        self._writer = pq.ParquetWriter(
            file,
            self._schema,
            compression="none",  # nearly every byte is PNG
            use_dictionary=False,
            write_statistics=[column.name for column in columns if column.type != "image"],
            # The Hub's viewer reads only the pages that hold the rows it shows. A page ends at
            # 1 MB, which by default is checked once in 1,024 values, and so never within a group.
            write_page_index=True,
            write_batch_size=1,
        )

    def write(self, arrays: Sequence[pa.Array]) -> None:
        table = pa.Table.from_arrays(arrays, schema=self._schema)
        if len(table):
            # Pages break where chunks do, and chunks depend on which worker drew what.
            self._writer.write_table(table.combine_chunks(), row_group_size=GROUP_ROWS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._writer:
            text = json.dumps(vars(self._footer), sort_keys=True)
            self._writer.add_key_value_metadata({"trompe": text})
