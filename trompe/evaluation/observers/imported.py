"""import: replies that were collected elsewhere, in a CSV or JSON Lines file."""

from collections.abc import Generator, Iterator, Sequence
from itertools import islice

from trompe.errors import InputError
from trompe.evaluation.data.labels import Row
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.shelf import Shelf
from trompe.evaluation.trials import Condition, Question, Reply, digest
from trompe.files import user_path
from trompe.tables import Record, read_table

IDS = ("id", "file_name", "image_name")
REPLIES = ("reply", "answer")


class Imported(Observer):
    def __init__(self, file: str) -> None:
        self._path = user_path(file)
        self.name = f"import:{self._path.stem}"
        self._given = Shelf("line", self._lines())
        self.fingerprint = digest("import", {row["name"]: row["reply"] for row in self._given})

    def check(self, stimuli: Stimuli, conditions: Sequence[Condition]) -> None:
        if len(conditions) > 1 or conditions[0].shots:
            raise InputError(
                "A file holds one condition; import it with one --task and no --shots."
            )
        self._replies = Shelf("id")
        for row in self._given:
            line, name = row["line"], row["name"]
            if not (id := stimuli.id_of(name)):
                raise InputError(
                    f"{self._path}, line {line}: {name!r} is not in {stimuli.subset} "
                    f"({stimuli.split}), whose ids look like {stimuli.rows[0]['id']!r}."
                )
            if earlier := self._replies.get(id):
                raise InputError(
                    f"{self._path} has {name!r} on lines {earlier['line']} and {line}; "
                    "keep one reply for each image."
                )
            self._replies.put(row | {"id": id})

    def rows_of(self, stimuli: Stimuli, limit: int | None) -> Sequence[Row]:
        rows = stimuli.spread(limit and len(stimuli.rows))
        return Shelf("id", islice((row for row in rows if self._replies.get(row["id"])), limit))

    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        for question in questions:
            if found := self._replies.get(question.trial["id"]):
                yield question, found["reply"]

    def _lines(self) -> Iterator[Record]:
        """Each line's number, the name that it gives its image, and its reply."""
        for line, record in read_table(self._path, IDS):
            name, said = (
                next((record[column] for column in columns if column in record), ...)
                for columns in (IDS, REPLIES)
            )
            if ... in (name, said):
                raise InputError(
                    f"{self._path}, line {line}, needs an id, and a reply or an answer."
                )
            status, earlier = str(record.get("status")).lower(), record.get("earlier_reply") or None
            reply = Reply("" if said is None else str(said), earlier, None, status == "truncated")
            if status == "error":
                reply = Reply(error="imported as an error")
            yield {"line": line, "name": str(name).strip(), "reply": reply}
