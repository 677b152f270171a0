"""import: replies that were collected elsewhere, in a CSV or JSON Lines file."""

from collections.abc import Generator, Sequence
from itertools import islice
from pathlib import Path

from trompe.errors import InputError
from trompe.evaluation.data.labels import Row
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.shelf import Shelf
from trompe.evaluation.trials import Condition, Question, Reply, digest
from trompe.tables import read_table

IDS = ("id", "file_name", "image_name")
REPLIES = ("reply", "answer")


class Imported(Observer):
    def __init__(self, file: str) -> None:
        self._path = path = Path(file).expanduser()
        self._replies = Shelf("id")
        for line, record in read_table(path, IDS):
            id, reply = (
                next((record[name] for name in names if name in record), ...)
                for names in (IDS, REPLIES)
            )
            if ... in (id, reply):
                raise InputError(f"{path}, line {line}, needs an id, and a reply or an answer.")
            if earlier := self._replies.get(id := str(id).strip()):
                raise InputError(
                    f"{path} has {id!r} on lines {earlier['line']} and {line}; "
                    "keep one reply for each image."
                )
            status = str(record.get("status")).lower()
            text = "" if reply is None else str(reply)
            failed = Reply(error="imported as an error")
            kept = Reply(text, record.get("earlier_reply") or None, truncated=status == "truncated")
            said = failed if status == "error" else kept
            self._replies.put({"id": id, "line": line, "reply": said})
        self.name = f"import:{path.stem}"
        self.fingerprint = digest("import", {row["id"]: row["reply"] for row in self._replies})

    def check(self, stimuli: Stimuli, conditions: Sequence[Condition]) -> None:
        if len(conditions) > 1 or conditions[0].shots:
            raise InputError(
                "A file holds one condition; import it with one --task and no --shots."
            )
        for row in self._replies:
            if row["id"] not in stimuli:
                raise InputError(
                    f"{self._path}, line {row['line']}: {row['id']!r} is not in {stimuli.subset} "
                    f"({stimuli.split}), whose ids look like {stimuli.rows[0]['id']!r}."
                )

    def rows_of(self, stimuli: Stimuli, limit: int | None) -> Sequence[Row]:
        rows = stimuli.spread(limit and len(stimuli.rows))
        return Shelf("id", islice((row for row in rows if self._replies.get(row["id"])), limit))

    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        for question in questions:
            row = self._replies.get(question.trial["id"])
            assert row
            yield question, row["reply"]
