"""The files in which Inspect, lmms-eval and VLMEvalKit save their replies, read as tables."""

import json
import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from trompe.errors import InputError, require
from trompe.evaluation.trials import Reply
from trompe.io.files import read_lines
from trompe.io.tables import MAX_BYTES, TableRow, read_table

FAILURES = ("[LMMS_EVAL_", "Failed to obtain answer")
"""How the text starts that lmms-eval or VLMEvalKit saves in place of a reply."""
MAX_CELL = 32_767
"""A workbook drops the characters beyond these."""


def reply_or_failure(text: str) -> Reply:
    """A harness's note of a failure may hold numbers, which must not be read as an answer."""
    return Reply(error="the harness got no reply") if text.startswith(FAILURES) else Reply(text)


def read_replies(path: Path, keys: Collection[str]) -> Iterable[tuple[int, TableRow]]:
    """Records and their lines or places. A table must have a column among `keys`."""
    suffix = path.suffix.lower()
    if suffix in (".eval", ".xlsx") and not zipfile.is_zipfile(path):
        raise InputError(f"{path} is missing, cut short or no {suffix} file; name the saved one.")
    if suffix == ".xlsx":
        return _workbook(path)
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
    except ValueError:
        return None


def _inspect_log(path: Path) -> Any:
    require("inspect", "inspect_ai")
    from inspect_ai.log import read_eval_log

    try:
        return read_eval_log(
            path, exclude_fields={"events", "messages", "attachments"}
        ).model_dump()
    except (KeyError, ValueError) as error:
        raise InputError(f"Inspect can't read {path} ({error!r:.200}); name its log.") from None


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


def _workbook(path: Path) -> Iterator[tuple[int, TableRow]]:
    require("eval", "openpyxl")
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    try:
        rows = load_workbook(path, data_only=True).worksheets[0].values
    except (KeyError, ValueError, OSError):
        raise InputError(f"{path} can't be read as a workbook; save it again.") from None
    header = [str(name or "").strip().lower() for name in next(rows, ())]
    for number, row in enumerate(rows, 2):
        cells = ["" if cell is None else unescape(str(cell)) for cell in row]
        record = dict(zip(header, cells, strict=True))
        if len(record.get("prediction", "")) >= MAX_CELL:
            record["status"] = "truncated"
        if any(cells):
            yield number, record
