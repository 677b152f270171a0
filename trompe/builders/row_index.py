"""Every finished row that a folder holds, by key, whether in a shard or a waiting batch."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from trompe.dataset.columns import Row
from trompe.dataset.hashed import intact
from trompe.dataset.parquet import Notes
from trompe.generators.abilities import RetryPolicy
from trompe.io.batches import batched

DROPPED = -1

Held = Literal["lacking", "own", "borrowed", "dropped"]

Places = dict[str, tuple[int, int, int]]
"""For each key: the number of its file, of the row group in that, and of the row in that."""


@dataclass
class _File:
    path: Path
    own: bool
    needed: int


class RowIndex:
    """Of the subset's own files, some are `installed` and some `waiting`.

    Rows that the files of `others` hold can be copied, so a waiting copy is never at stake.
    """

    def __init__(
        self,
        installed: Iterable[Path],
        waiting: Iterable[Path],
        others: Iterable[Path],
        retries: RetryPolicy,
    ) -> None:
        self._drop_rule, self._max_values = retries.drop_rule, retries.max_values
        # An unnamed database spills to disk, so memory doesn't grow with the rows.
        self._index = sqlite3.connect("")
        self._index.execute(
            "CREATE TABLE held (key PRIMARY KEY, file, part, place, own) WITHOUT ROWID"
        )
        self._files: list[_File] = []
        self.damaged: list[Path] = []
        # A later copy of a row replaces an earlier one in the index.
        for paths, is_own in ((waiting, True), (others, False), (installed, True)):
            for path in paths:
                if intact(path):
                    self.add(path, own=is_own)
                elif is_own:
                    self.damaged.append(path)

    def close(self) -> None:
        self._index.close()

    def __bool__(self) -> bool:
        return bool(self._files)

    def add(self, path: Path, own: bool = True) -> None:
        number = len(self._files)
        with pq.ParquetFile(path) as file:
            keys = iter(self._keys(file))
            places = [
                (next(keys), number, part, place, own)
                for part in range(file.num_row_groups)
                for place in range(file.metadata.row_group(part).num_rows)
            ]
            dropped = Notes.of(file).dropped.items()
            places += [
                (key, number, DROPPED, 0, False)
                for key, entry in dropped
                if entry["rule"] == self._drop_rule
            ]
        self._index.executemany("REPLACE INTO held VALUES (?, ?, ?, ?, ?)", places)
        self._files.append(_File(path, own, len(places)))

    def own_rows(self) -> int:
        return int(self._index.execute("SELECT count(*) FROM held WHERE own").fetchone()[0])

    def look_up(self, rows: Iterable[Row]) -> Iterator[tuple[Row, Held]]:
        for some in batched(rows, 500):
            found = self._find([row["key"] for row in some])
            for row in some:
                if not (place := found.get(row["key"])):
                    yield row, "lacking"
                elif place[1] == DROPPED:
                    yield row, "dropped"
                else:
                    yield row, "own" if self._files[place[0]].own else "borrowed"

    def lacking(self, rows: Iterable[Row]) -> Iterator[Row]:
        return (row for row, held in self.look_up(rows) if held == "lacking")

    def places(self, keys: Sequence[str]) -> Places | None:
        """In the order of the keys, unless one of them is lacking."""
        found = self._find(keys)
        return {key: found[key] for key in keys} if len(found) == len(keys) else None

    def read(self, places: Places, columns: list[str]) -> tuple[pa.Table | None, Notes]:
        """The rows in the order of their places, less those that the notes list as dropped."""
        wanted: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for key, (number, part, _) in places.items():
            wanted[number][part].append(key)
        notes, pieces = Notes(), []
        order: dict[str, int] = {}
        for number, parts in wanted.items():
            with pq.ParquetFile(self._files[number].path) as file:
                theirs = Notes.of(file)
                dropped = {key: theirs.dropped[key] for key in parts.pop(DROPPED, [])}
                notes.add(Notes(theirs.drawn_by, dropped))
                for part, some in parts.items():
                    table = file.read_row_group(part, columns, use_threads=False)
                    pieces.append(_taken(table, [places[key][2] for key in some]))
                    order.update({key: len(order) + n for n, key in enumerate(some)})
        if not pieces:
            return None, notes
        return _taken(pa.concat_tables(pieces), [order[k] for k in places if k in order]), notes

    def release(self, places: Places) -> Iterator[Path]:
        """Notes that these rows are safe elsewhere, and yields each own file left with no other."""
        for number, _, _ in places.values():
            file = self._files[number]
            file.needed -= 1
            if file.own and file.needed == 0:
                yield file.path

    def _keys(self, file: pq.ParquetFile) -> list[str]:
        """A row that these settings couldn't give is held under a key that no plan has."""
        table = file.read(["key", *self._max_values], use_threads=False)
        keys: list[str] = table["key"].to_pylist()
        for name in self._max_values.keys() & table.column_names:
            values = zip(keys, table[name].to_pylist(), strict=True)
            keys = [
                key if value <= self._max_values[name] else f"past {key}" for key, value in values
            ]
        return keys

    def _find(self, keys: Sequence[str]) -> Places:
        query = (
            f"SELECT key, file, part, place FROM held WHERE key IN ({','.join('?' * len(keys))})"
        )
        return {key: (file, part, at) for key, file, part, at in self._index.execute(query, keys)}


def _taken(table: pa.Table, rows: list[int]) -> pa.Table:
    """Without a copy if the rows follow one another, as they mostly do."""
    is_run = rows == list(range(rows[0], rows[0] + len(rows)))
    return table.slice(rows[0], len(rows)) if is_run else table.take(rows)
