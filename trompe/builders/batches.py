"""Packs a batch as Parquet where it was drawn, which spares the one driver that work."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from trompe.dataset.columns import KEY, Column, Row
from trompe.dataset.parquet import Footer, RowWriter, array
from trompe.generators.worker import Batch


@dataclass(frozen=True)
class PackedBatch:
    content: pa.Buffer
    """A Parquet file with the key and the drawn columns of each good row."""
    sha256: str
    count: int
    """How many rows were tried, whether good, dropped or failed."""
    failed: dict[str, str]
    """The reason for each row that fails the build, by id."""


class PackingWorker:
    """Wraps the worker that `start(rows, gpu)` makes. `drop_rule` is noted for each dropped row."""

    def __init__(
        self,
        start: Callable[[int, bool], Callable[[list[Row]], Batch]],
        columns: list[Column],
        drop_rule: str,
        rows: int,
        gpu: bool,
    ) -> None:
        self._worker, self._drop_rule = start(rows, gpu), drop_rule
        self._columns = [KEY, *(column for column in columns if column.drawn)]

    def __call__(self, planned: list[Row]) -> PackedBatch:
        batch, file = self._worker(planned), pa.BufferOutputStream()
        dropped = {
            row["key"]: {"id": row["id"], "reason": reject.reason, "rule": self._drop_rule}
            for row, reject in batch.rejects
            if reject.drop
        }
        with RowWriter(file, self._columns, Footer([batch.environment], dropped)) as writer:
            writer.write([array(column, batch.rows) for column in self._columns])
        content = file.getvalue()
        failed = {row["id"]: reject.reason for row, reject in batch.rejects if not reject.drop}
        return PackedBatch(content, hashlib.sha256(content).hexdigest(), len(planned), failed)
