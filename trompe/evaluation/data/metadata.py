"""A metadata.csv or metadata.jsonl, which labels the images beside it."""

import json
from collections.abc import Iterator
from pathlib import Path

import datasets
import pyarrow as pa

from trompe.errors import InputError
from trompe.io.batches import batched
from trompe.io.tables import METADATA, TableRow, read_table

GROUPS = ("split", "subset")
MASK_FILE = "mask_file_name"
"""The column in which an export names each row's control image."""


class Metadata:
    """The table. Names of splits or subsets ignore case, and keep their first spelling."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._names: dict[str, dict[str, str]] = {column: {} for column in GROUPS}
        blank: dict[str, int] = {}
        self._columns: dict[str, None] = {}
        for line, row in self._lines():
            self._columns |= dict.fromkeys(row)
            for column, names in self._names.items():
                if name := row.get(column):
                    names.setdefault(name.casefold(), name)
                else:
                    blank.setdefault(column, line)
        for column, line in blank.items():
            if self._names[column]:
                raise InputError(f"{path}, line {line}, has no {column}, but others do; add it.")
        self.splits, self.subsets = (tuple(self._names[column].values()) for column in GROUPS)

    def rows(self, subset: str | None, split: str | None) -> datasets.Dataset:
        def is_wanted(row: TableRow) -> bool:
            in_split = not self.splits or self._spell(row, "split") == split
            in_subset = not (self.subsets and subset) or self._spell(row, "subset") == subset
            return in_split and in_subset

        chosen = (self._with_image(row, line) for line, row in self._lines() if is_wanted(row))
        parts = [pa.Table.from_pylist(some) for some in batched(chosen, 1000)] or [pa.table({})]
        # Without a fingerprint, `datasets` would pickle the table to make one.
        return datasets.Dataset(pa.concat_tables(parts), fingerprint=METADATA)

    def _lines(self) -> Iterator[tuple[int, TableRow]]:
        """Every cell is text, as in a CSV file, since JSON's types may change from line to line."""
        for line, row in read_table(self._path, ["file_name"]):
            yield line, {column: _as_text(cell) for column, cell in row.items()}

    def _spell(self, row: TableRow, column: str) -> str | None:
        return self._names[column].get(row.get(column, "").casefold())

    def _with_image(self, row: TableRow, line: int) -> TableRow:
        row = dict.fromkeys(self._columns, "") | row
        name, folder = Path(row.get("file_name", "").replace("\\", "/")), self._path.parent
        if not (folder / name).is_file():
            raise InputError(
                f"{self._path}, line {line}: there is no file {name.as_posix()!r} beside it."
            )
        known_as = name.name if name.is_absolute() else name.as_posix()
        subset = {"subset": self._spell(row, "subset")} if self.subsets else {}
        if mask := row.get(MASK_FILE):
            row[MASK_FILE] = str(folder / mask.replace("\\", "/"))
        return row | subset | {"id": row.get("id") or known_as, "image": str(folder / name)}


def _as_text(cell: object) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return json.dumps(cell, ensure_ascii=False)
