"""Where each finished row of a folder is, by key, whether in a shard or a temporary batch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from trompe.dataset.columns import Row
from trompe.dataset.hashed import intact
from trompe.dataset.parquet import Footer
from trompe.generators.abilities import RetryPolicy

State = Literal["own", "copyable", "dropped"]
"""A row is in a file of this subset, is in another's file, or was drawn and failed a check."""


class Location(NamedTuple):
    state: State
    path: Path
    group: int = 0
    row: int = 0


class RowIndex(dict[str, Location]):
    """The subset's own files are `installed` or `temporary`. Rows of `others` can be copied."""

    def __init__(
        self,
        installed: Iterable[Path],
        temporary: Iterable[Path],
        others: Iterable[Path],
        retries: RetryPolicy,
    ) -> None:
        self._retries = retries
        self.damaged: list[Path] = []
        self.rows_in: dict[Path, int] = {}
        # Later files win. So a temporary copy of another subset's row is no loss if it is deleted.
        for paths, is_own in ((temporary, True), (others, False), (installed, True)):
            for path in paths:
                if intact(path):
                    self.add(path, "own" if is_own else "copyable")
                elif is_own:
                    self.damaged.append(path)

    def add(self, path: Path, state: State = "own") -> None:
        with pq.ParquetFile(path) as file:
            keys = iter(self._keys(file))
            found = {
                next(keys): Location(state, path, group, row)
                for group in range(file.num_row_groups)
                for row in range(file.metadata.row_group(group).num_rows)
            }
            for key, entry in Footer.of(file).dropped.items():
                if entry["rule"] == self._retries.drop_rule:
                    found[key] = Location("dropped", path)
        self.update(found)
        self.rows_in[path] = len(found)

    def lacking(self, rows: Iterable[Row]) -> Iterator[Row]:
        return (row for row in rows if row["key"] not in self)

    def read(self, keys: Sequence[str], columns: list[str]) -> tuple[pa.Table | None, Footer]:
        """The rows in the order of `keys`, without those that the footer lists as dropped."""
        by_file: dict[Path, list[str]] = defaultdict(list)
        for key in keys:
            by_file[self[key].path].append(key)
        footer, pieces = Footer(), []
        order: dict[str, int] = {}
        for path, some in by_file.items():
            with pq.ParquetFile(path) as file:
                theirs = Footer.of(file)
                dropped = {key: theirs.dropped[key] for key in some if key in theirs.dropped}
                footer.add(Footer(theirs.drawn_by, dropped))
                for group in {self[key].group for key in some if key not in dropped}:
                    inside = [k for k in some if self[k].group == group and k not in dropped]
                    table = file.read_row_group(group, columns, use_threads=False)
                    pieces.append(_take(table, [self[key].row for key in inside]))
                    order |= {key: at for at, key in enumerate(inside, len(order))}
        if not pieces:
            return None, footer
        return _take(pa.concat_tables(pieces), [order[k] for k in keys if k in order]), footer

    def _keys(self, file: pq.ParquetFile) -> list[str]:
        """Each row's key. A row that took more tries than are now allowed gets an unplanned one."""
        limits = self._retries.max_values
        table = file.read(["key", *limits], use_threads=False)
        keys: list[str] = table["key"].to_pylist()
        for name in limits.keys() & table.column_names:
            values = zip(keys, table[name].to_pylist(), strict=True)
            keys = [key if value <= limits[name] else f"past {key}" for key, value in values]
        return keys


def _take(table: pa.Table, rows: list[int]) -> pa.Table:
    """Without a copy if the rows follow one another, as they mostly do."""
    is_run = rows == list(range(rows[0], rows[0] + len(rows)))
    return table.slice(rows[0], len(rows)) if is_run else table.take(rows)
