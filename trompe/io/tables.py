"""Reads tables as people and spreadsheets save them, and writes CSV that is safe to open."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, product, zip_longest
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.io.files import read_lines

TableRow = dict[str, Any]

METADATA = "metadata.csv"
"""The table that `datasets` looks for beside a folder's images."""

MAX_BYTES = 500_000_000
TITLE_LINES = 20
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)")
# A spreadsheet that is set to another language starts a new cell at each semicolon, even inside
# quotes. Some also start a formula at the full-width forms of - = + and @.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
# Text that already starts with apostrophes gets one more, so that reading can always remove one.
_FORMULA = r"""(?=['\s"]*+[-=+@\uff0d\uff1d\uff0b\uff20])"""
FORMULA, GUARD = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")


def read_table(
    path: Path, keys: Collection[str], max_bytes: int = MAX_BYTES
) -> Iterator[tuple[int, TableRow]]:
    """Reads a CSV, TSV or JSON Lines file, and removes the apostrophes that `write_csv` adds.

    Args:
        path: The user's file.
        keys: Column names. A CSV file's header is the line that has at least one of them.
        max_bytes: The largest file to accept.

    Returns:
        Each row's line number and cells. The cells are keyed by `column_name`.
    """
    lines = read_lines(path, max_bytes)
    as_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    records = _json_lines(lines, path) if as_json else _csv_lines(lines, path, keys)
    if not (first := next(records, None)):
        raise InputError(f"{path} has no rows; add some under its header.")
    return chain([first], records)


def as_typed(cell: Any) -> Any:
    """Turns a typed number, such as "−2,5°", into one that `float` reads. A comma is decimal."""
    return cell.replace(",", ".").replace("−", "-").rstrip("°") if isinstance(cell, str) else cell


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Writes a CSV file for spreadsheets. Lists and dicts become JSON, and formulas become text."""
    # Excel reads UTF-8 only after a byte order mark.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file).writerows(map(_cell, row) for row in chain([header], rows))


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and not NUMBER.fullmatch(value):
        return FORMULA.sub("'", value)
    return value


def column_name(name: str) -> str:
    """A header's cell as a column's name: "Signed slant" becomes "signed_slant"."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _json_lines(lines: Iterator[str], path: Path) -> Iterator[tuple[int, TableRow]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = {column_name(name): value for name, value in json.loads(line).items()}
        except (ValueError, AttributeError):
            raise InputError(
                f"{path}, line {number}, is not a JSON object; write one object on each line."
            ) from None
        yield number, record


def _csv_lines(
    lines: Iterator[str], path: Path, keys: Collection[str]
) -> Iterator[tuple[int, TableRow]]:
    top = list(islice(lines, TITLE_LINES))
    start, delimiter, header = _header(top, path, keys)
    body = chain(top[start:], lines)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for row in reader:
            cells = [GUARD.sub("", cell).strip() for cell in row]
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path}, line {line}, has more cells than the header; "
                    f"put quotes around text that holds {delimiter!r}."
                )
            if any(cells):
                yield line, dict(zip_longest(header, cells, fillvalue=""))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; check its quotes.") from None


def _header(lines: list[str], path: Path, keys: Collection[str]) -> tuple[int, str, list[str]]:
    """Finds the header's line number, the delimiter and the column names.

    The delimiter is taken from the header alone, since replies are full of commas and semicolons.
    """
    found = []
    for (number, line), delimiter in product(enumerate(lines, 1), ",;\t"):
        cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
        if set(header := [column_name(cell) for cell in cells]) & set(keys):
            found.append((number, delimiter, header))
    if not found:
        raise InputError(f"{path} needs a header with a column named {' or '.join(keys)}.")
    # One word on a line of its own may be a title.
    number, delimiter, header = min(found, key=lambda one: len(one[2]) == 1)
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}; remove one.")
    return number, delimiter, header
