"""Labels and trials wait on disk, so that memory doesn't grow with a dataset or a run."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from trompe.errors import TrompeError
from trompe.io.tables import Record

PUT = "INSERT INTO shelf VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET record = excluded.record"


class Shelf(Sequence[Record]):
    """Records in the order that they came. One with the `key` of another takes its place."""

    def __init__(self, key: str, records: Iterable[Record] = ()) -> None:
        self._key = key
        # An unnamed database is private, spills to disk, and is gone when the process is.
        self._store = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._store.close)
        self._store.execute("CREATE TABLE shelf (key UNIQUE, record)")
        for record in records:
            self.put(record)

    def put(self, record: Record) -> None:
        try:
            self._store.execute(PUT, (record[self._key], pickle.dumps(record)))
        except sqlite3.OperationalError as error:
            raise TrompeError(
                f"Could not write a temporary file ({error}); make room, or set TMPDIR."
            ) from None

    def get(self, key: str) -> Record | None:
        found = self._one("SELECT record FROM shelf WHERE key = ?", key)
        return None if found is None else pickle.loads(found)

    def place(self, key: str) -> int | None:
        found: int | None = self._one("SELECT rowid - 1 FROM shelf WHERE key = ?", key)
        return found

    def keys(self) -> Iterator[str]:
        return (key for (key,) in self._store.execute("SELECT key FROM shelf ORDER BY rowid"))

    def __len__(self) -> int:
        return self._one("SELECT max(rowid) FROM shelf") or 0

    def __getitem__(self, place: Any) -> Any:
        """By its place from the start; there are no slices."""
        if (found := self._one("SELECT record FROM shelf WHERE rowid = ?", int(place) + 1)) is None:
            raise IndexError(place)
        return pickle.loads(found)

    def __iter__(self) -> Iterator[Record]:
        for (found,) in self._store.execute("SELECT record FROM shelf ORDER BY rowid"):
            yield pickle.loads(found)

    def _one(self, query: str, *values: object) -> Any:
        return next(self._store.execute(query, values), [None])[0]
