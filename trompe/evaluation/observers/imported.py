"""import: replies that were collected elsewhere, in a CSV or JSON Lines file."""

from collections.abc import Generator, Sequence
from pathlib import Path

from trompe.errors import InputError
from trompe.evaluation.data.stimuli import Row, Stimuli
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.trials import Condition, Question, Reply, digest
from trompe.tables import read_table

IDS = ("id", "file_name", "image_name")
REPLIES = ("reply", "answer")


class Imported(Observer):
    def __init__(self, file: str) -> None:
        self._path = path = Path(file).expanduser()
        self._replies: dict[str, Reply] = {}
        self._lines: dict[str, int] = {}
        for line, record in read_table(path, IDS):
            id, reply = (
                next((record[name] for name in names if name in record), ...)
                for names in (IDS, REPLIES)
            )
            if ... in (id, reply):
                raise InputError(f"{path}, line {line}, needs an id, and a reply or an answer.")
            if (id := str(id).strip()) in self._lines:
                raise InputError(
                    f"{path} has {id!r} on lines {self._lines[id]} and {line}; "
                    "keep one reply for each image."
                )
            self._lines[id] = line
            status = str(record.get("status")).lower()
            text = "" if reply is None else str(reply)
            failed = Reply(error="imported as an error")
            kept = Reply(text, record.get("earlier_reply") or None, truncated=status == "truncated")
            self._replies[id] = failed if status == "error" else kept
        self.name = f"import:{path.stem}"
        self.fingerprint = digest("import", self._replies)

    def check(self, stimuli: Stimuli, conditions: Sequence[Condition]) -> None:
        if len(conditions) > 1 or conditions[0].shots:
            raise InputError(
                "A file holds one condition; import it with one --task and no --shots."
            )
        known = {row["id"] for row in stimuli.rows}
        for id, line in self._lines.items():
            if id not in known:
                raise InputError(
                    f"{self._path}, line {line}: {id!r} is not in {stimuli.subset} "
                    f"({stimuli.split}), whose ids look like {stimuli.rows[0]['id']!r}."
                )

    def rows_of(self, stimuli: Stimuli, limit: int | None) -> list[Row]:
        rows = stimuli.spread(limit and len(stimuli.rows))
        return [row for row in rows if row["id"] in self._replies][:limit]

    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        for question in questions:
            yield question, self._replies[question.trial["id"]]
