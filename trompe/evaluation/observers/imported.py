"""The observer import:FILE, for replies in a table or in another harness's log."""

import json
import re
import sys
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.observers.harness_logs import read_replies, reply_or_failure
from trompe.evaluation.trials import Condition, Question, Reply, Trial, digest
from trompe.io.files import user_path
from trompe.io.tables import TableRow
from trompe.io.words import counted, first_few
from trompe.registry import register

IDS = ("id", "file_name", "image_name")
PREDICTIONS = ("prediction", "predicted", "pred", "response", "output", "completion")
ABOUT_A_REPLY = {*IDS, "key", "image", "status", "earlier_reply"}
# What `--prompts` and `--seed` change in a trial.
WORDING = ("prompts", "examples", "shown")


@register
class Imported(Observer):
    """Replies from a file.

    Args:
        file: A table, a run's trials.jsonl, or the log of Inspect, lmms-eval or VLMEvalKit.
        options: `{"follow_ups": False}` scores only the first replies.
    """

    kind = "import"
    argument = "FILE"

    def __init__(self, file: str, options: Mapping[str, Any] | None = None) -> None:
        self._path = user_path(file)
        self.name = f"import:{self._path.stem}"
        self._given = list(self._lines())
        if not self._given:
            raise InputError(f"{self._path} has no replies; name a file that has some.")
        match dict(options or {"follow_ups": True}):
            case {"follow_ups": bool(follow_ups), **others} if not others:
                for row in () if follow_ups else self._given:
                    row["reply"] = row["reply"]._replace(follow_up=None)
            case _:
                raise InputError("--set: an import takes only follow_ups=false.")
        self.fingerprint = _fingerprint(self._given)

    def check(self, stimuli: Stimuli, conditions: Sequence[Condition]) -> None:
        lines = self._lines_in(conditions)
        self.fingerprint = _fingerprint(lines)
        self._stimuli = stimuli
        self._replies: dict[str, TableRow] = {}
        by_id: dict[str, TableRow] = {}
        for row in lines:
            line, name = row["line"], row["name"]
            if not (id := stimuli.id_of(name)):
                raise InputError(
                    f"{self._path}, line {line}: {name!r} is not in {stimuli.subset} "
                    f"({stimuli.split}), whose ids look like {stimuli.rows[0]['id']!r}."
                )
            if earlier := by_id.get(id):
                raise InputError(
                    f"{self._path} has {name!r} on lines {earlier['line']} and {line}; "
                    "keep one reply for each image."
                )
            by_id[id] = given = row | {"id": id}
            self._refuse_another_image(given)
            first = self._replies.get(stimuli.counted_as(id))
            if not first or first["reply"].error:
                self._replies[stimuli.counted_as(id)] = given
        if len(self._replies) < len(by_id):
            print(
                f"{self._path} has {len(by_id):,} replies to "
                f"{counted(len(self._replies), 'picture')}; only the first to each is scored.",
                file=sys.stderr,
            )
        self._refuse_the_truth(conditions[0].task)

    def rows_of(self, stimuli: Stimuli, limit: int | None) -> Sequence[Row]:
        return stimuli.with_rows(row for row, _ in self._answered_rows()).spread(limit)

    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        found = [(q, one) for q in questions if (one := self._replies.get(q.trial["id"]))]
        for question, given in found:
            asked = given["asked"]
            if asked and any(asked.get(name) != question.trial.get(name) for name in WORDING):
                raise InputError(
                    f"{self._path}, line {given['line']}, was asked with other wording or other "
                    "examples; import it with the --prompts and --seed that it was asked with."
                )
        yield from ((question, given["reply"]) for question, given in found)

    def _lines_in(self, conditions: Sequence[Condition]) -> list[TableRow]:
        """A line that says how it was asked counts only in that condition."""
        [wanted, *others] = conditions
        if others or (wanted.shots and not all(row["asked"] for row in self._given)):
            raise InputError(
                "An import scores one condition; give one --task, --style and --view. Leave out "
                "--shots unless the file records the examples."
            )
        own = [
            row for row in self._given if not row["asked"] or Condition.of(row["asked"]) == wanted
        ]
        if not own:
            used = Condition.of(self._given[0]["asked"])._asdict()
            flags = (
                f"--{name} {value}" for name, value in used.items() if value not in (0, "none")
            )
            raise InputError(
                f"{self._path} has no replies in the condition '{wanted}'; "
                f"import it with {' '.join(flags)}."
            )
        if self._path.name == "trials.jsonl" and str(wanted) in _adaptive_in(self._path.parent):
            raise InputError(
                f"`trompe threshold` chose the rows of {self._path}, so accuracy on them would "
                "be misleading; give its folder to `trompe report` instead."
            )
        return own

    def _answered_rows(self) -> Iterator[tuple[Row, TableRow]]:
        return ((row, one) for row in self._stimuli.rows if (one := self._replies.get(row["id"])))

    def _refuse_another_image(self, given: TableRow) -> None:
        """Raises InputError if the line's `image` or `key` shows that the image has changed."""
        image, key = given["image"], given["key"]
        known = key and self._keys.get(given["id"])
        if (image and image != self._stimuli.picture(given).digest) or (known and known != key):
            raise InputError(
                f"{self._path}, line {given['line']}, is a reply to another image than the one "
                f"that {given['name']!r} has now; import it with the data that was shown."
            )

    def _refuse_the_truth(self, task: str) -> None:
        """Many harnesses call the truth `answer`, and keep the reply in a column of their own."""
        rivals: list[str] = []
        benchmark, is_truth = self._stimuli.benchmark, True
        for row, given in self._answered_rows():
            rivals = given["rivals"]
            is_truth = (
                is_truth and bool(rivals) and benchmark.is_truth(given["reply"].said, row, task)
            )
        if rivals and is_truth:
            raise InputError(
                f"The column answer of {self._path} holds the truth in every row. Rename the "
                f"column with the replies to reply; the others are {first_few(rivals)}."
            )

    @cached_property
    def _keys(self) -> dict[str, str]:
        source = self._stimuli.source
        has_keys = {"id", "key"} <= {*source.column_names}
        return dict(zip(source["id"][:], source["key"][:], strict=True)) if has_keys else {}

    def _lines(self) -> Iterator[TableRow]:
        """For each line: its number, the name of its image, its reply, and how it was asked."""
        for line, record in read_replies(self._path, IDS):
            asked = _trial_in(record)
            name = next(((asked or record)[c] for c in IDS if c in (asked or record)), None)
            columns = _reply_columns(record)
            if name is None or not columns:
                raise InputError(
                    f"{self._path}, line {line}, needs an id, and a reply or an answer. "
                    "Name those columns id and reply."
                )
            if len(columns) > 1:
                raise InputError(
                    f"{self._path} has both {columns[0]} and {columns[1]}; rename the column with "
                    "the replies to reply."
                )
            rivals = record.keys() - ABOUT_A_REPLY - {"answer", ""} if columns == ["answer"] else ()
            yield {
                "line": line,
                "name": str(name).strip(),
                "reply": _reply(record, record[columns[0]]),
                "rivals": sorted(rivals),
                "asked": asked,
                "image": _hash_in(asked or record, "image", 24),
                "key": _hash_in(record, "key", 32),  # a trial's own key is shorter
            }


def _trial_in(record: TableRow) -> Trial | None:
    """The trial that a line answers, if the line is one of ours or has the column `scoring`."""
    with suppress(KeyError, TypeError, ValueError):
        record = dict(json.loads(record["scoring"])["trial"])
    is_trial = {*Condition._fields, "prompts"} <= record.keys() and type(record["shots"]) is int
    return record if is_trial else None


def _adaptive_in(run: Path) -> Collection[str]:
    """The conditions in which a run's rows depended on its replies."""
    with suppress(OSError, ValueError, AttributeError):
        return list(json.loads((run / "run.json").read_bytes()).get("adaptive") or ())
    return ()


def _fingerprint(lines: Sequence[TableRow]) -> str:
    return digest("import", {row["name"]: _stable(row["reply"]) for row in lines})


def _reply_columns(record: TableRow) -> list[str]:
    """`answer` is the reply only where no other column can be."""
    if "reply" in record:
        return ["reply"]
    predictions = [column for column in record if column.removeprefix("model_") in PREDICTIONS]
    answers: list[str] = [column for column in ("model_answer", "answer") if column in record]
    return predictions or answers[:1]


def _reply(record: TableRow, said: object) -> Reply:
    status, follow_up = str(record.get("status")).lower(), record.get("follow_up")
    if status == "error":
        return Reply(error="imported as an error")
    if isinstance(follow_up, str):  # a spreadsheet holds it as JSON
        with suppress(ValueError):
            follow_up = json.loads(follow_up)
    if not isinstance(follow_up, dict) or not isinstance(follow_up.get("reply"), str):
        follow_up = None
    earlier = record.get("earlier_reply")
    if (reply := reply_or_failure("" if said is None else str(said))).error:
        return reply
    return reply._replace(
        earlier_reply=str(earlier) if earlier else None,
        truncated=status == "truncated",
        from_reasoning=record.get("from_reasoning") is True,
        follow_up=follow_up,
    )


def _stable(reply: Reply) -> tuple[object, ...]:
    """Stored runs hash the first five fields, so later ones count only where they are set."""
    return reply if any(reply[5:]) else reply[:5]


def _hash_in(record: TableRow, column: str, length: int) -> str | None:
    value = str(record.get(column))
    return value if re.fullmatch(f"[0-9a-f]{{{length}}}", value) else None
