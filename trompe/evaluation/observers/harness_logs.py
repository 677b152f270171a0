"""The files in which Inspect, lmms-eval and VLMEvalKit save their replies, read as tables."""

import json
import zipfile
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from trompe.errors import InputError, require
from trompe.evaluation.trials import Reply
from trompe.io.files import read_lines
from trompe.io.tables import MAX_BYTES, TITLE_LINES, TableRow, column_name, read_table

FAILURES = ("[LMMS_EVAL_", "Failed to obtain answer")
"""When a request fails, lmms-eval and VLMEvalKit save a text that starts like this."""
MAX_CELL = 32_767
"""The most characters that a workbook's cell holds. It drops the rest."""


def reply_or_failure(text: str) -> Reply:
    """A harness's note of a failure may hold numbers, which must not be read as an answer."""
    return Reply(error="the harness got no reply") if text.startswith(FAILURES) else Reply(text)


def read_replies(path: Path, keys: Collection[str]) -> Iterable[tuple[int, TableRow]]:
    """Each record with its line or position. A table must have a column among `keys`."""
    suffix = path.suffix.lower()
    if suffix in (".eval", ".xlsx") and not zipfile.is_zipfile(path):
        raise InputError(
            f"{path} is missing, cut short or not a real {suffix} file; check the path, or copy "
            "the file again."
        )
    if suffix == ".xlsx":
        return _workbook(path, keys)
    read = {".eval": _inspect_log, ".json": _whole_json}.get(suffix)
    match read(path) if read else None:
        case {"eval": dict(), "samples": list(samples)}:
            return enumerate((_inspect_sample(one, path) for one in samples), 1)
        case {"eval": dict()}:
            raise InputError(f"{path} holds no samples; run Inspect without --no-log-samples.")
        case [*records] if all(isinstance(record, dict) for record in records):
            return enumerate(records, 1)
    return read_table(path, keys)


def _whole_json(path: Path) -> Any:
    """None for JSON Lines, which often has this suffix too."""
    text = "".join(read_lines(path, MAX_BYTES))
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return None
        raise InputError(
            f"{path}, line {error.lineno}, is not valid JSON ({error.msg}); correct it, or copy "
            "the file again."
        ) from None
    except ValueError:  # a number of thousands of digits, whose line `read_table` will name
        return None


def _inspect_log(path: Path) -> Any:
    require("inspect", "inspect_ai")
    from inspect_ai.log import read_eval_log

    try:
        return read_eval_log(
            path, exclude_fields={"events", "messages", "attachments"}
        ).model_dump()
    except (KeyError, ValueError) as error:
        raise InputError(f"Inspect can't read {path} ({error!r:.200}); check the file.") from None


def _inspect_sample(sample: TableRow, path: Path) -> TableRow:
    """Our scorer keeps the reply and its follow-up in the score."""
    scoring = (sample.get("metadata") or {}).get("scoring")
    if scoring and sample.get("error"):
        return {"scoring": scoring, "reply": None, "status": "error"}
    if not scoring or not (score := (sample.get("scores") or {}).get("parser")):
        raise InputError(
            f"{path} has no scores of a trompe task; run trompe/slant, trompe/shapes or "
            "trompe/custom, or score this log with `inspect score`."
        )
    return {"scoring": scoring, "status": score["explanation"], **score["metadata"]}


def _workbook(path: Path, keys: Collection[str]) -> Iterator[tuple[int, TableRow]]:
    """The rows of the first sheet that has a header with one of the `keys` near its top."""
    require("eval", "openpyxl")
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    try:
        sheets = load_workbook(path, data_only=True).worksheets
    except (KeyError, ValueError, OSError):
        raise InputError(f"{path} can't be read as a workbook; save it again.") from None
    header, rows = _table_in(sheets, path, keys)
    for number, row in rows:
        cells = ["" if cell is None else unescape(str(cell)) for cell in row]
        record = dict(zip(header, cells, strict=True))
        if len(record.get("prediction", "")) >= MAX_CELL:
            record["status"] = "truncated"
        if any(cells):
            yield number, record


def _table_in(
    sheets: Iterable[Any], path: Path, keys: Collection[str]
) -> tuple[list[str], Iterator[tuple[int, Any]]]:
    """The names of the columns, and the numbered rows below them."""
    for sheet in sheets:
        rows = enumerate(sheet.values, 1)
        for _, row in islice(rows, TITLE_LINES):
            header = [column_name(str(cell or "")) for cell in row]
            if {*header} & {*keys}:
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise InputError(f"{path} has two columns named {twice[0]}; remove one.")
                return header, rows
    raise InputError(f"{path} needs a header with a column named {' or '.join(keys)}.")
