"""A run's folder: its description, and its trials, which survive if the process is killed."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from trompe import __version__
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import BENCHMARKS, Benchmark
from trompe.evaluation.report_files import ReportFiles
from trompe.evaluation.trials import Classes, Trial
from trompe.io.outputs.folder import ANY, OutputFolder

ABOUT = "run.json"
METRICS = "metrics.json"
EXAMPLES = "examples.json"
REPORT = "report.html"
JOURNALS = ("trials.jsonl", "checks.jsonl", "set_aside.jsonl", "participants.jsonl")


class About(BaseModel):
    trompe: str = __version__
    model: str
    function_version: str | None = None
    """The `version` under which the replies of a Python function can be reused."""
    benchmark: str
    subset: str
    split: str
    labels: int = 1
    """The VERSION of data/labels.py. Releases up to 0.2 stored none."""
    classes: dict[str, Classes] = {}
    planned: dict[str, int] = {}
    """Trials in each condition, once it is finished."""
    adaptive: dict[str, str] | None = None
    """The conditions whose rows `trompe threshold` chose, each with why it stopped."""
    adjustments: dict[str, str] = {}
    """What the observer had to change in its requests, by setting."""


class Journal:
    """A JSON Lines file of trials."""

    def __init__(self, folder: OutputFolder, name: str) -> None:
        self._folder, self._name, self.path = folder, name, folder.path / name

    def read(self) -> Iterator[Trial]:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    trial = json.loads(line)
                except ValueError:
                    # Only the last line can have been cut short by a kill.
                    if line.strip() and line.endswith(b"\n"):
                        raise InputError(
                            f"{self.path}, line {number}, is not JSON; delete that line."
                        ) from None
                else:
                    yield trial

    def write(self, trials: Iterable[Trial], editable: bool = True) -> None:
        """Replaces the file. `editable` allows that even if the user has edited it.

        That is safe when the trials were just read from the file, edits included.
        """
        with self._folder.writing(self._name, editable) as file:
            file.writelines(_line(trial).encode() for trial in trials)

    @contextmanager
    def appending(self) -> Iterator[Callable[[Trial], object]]:
        with (
            self._folder.changing({self._name: ANY}),
            self.path.open("a", encoding="utf-8", buffering=1) as file,
        ):
            yield lambda trial: file.write(_line(trial))


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._output = OutputFolder(path, "run", self._older_files)
        journals = (Journal(self._output, name) for name in JOURNALS)
        self.trials, self.checks, self.set_aside, self.participants = journals
        self.report = path / REPORT

    def about(self) -> About:
        try:
            return About.model_validate_json((self.path / ABOUT).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValidationError):
            raise InputError(
                f"{self.path} is not a run; name a folder that `trompe eval --out` made."
            ) from None

    def benchmark(self) -> Benchmark:
        """The one that scores this run. Raises InputError if its plug-in is not loaded."""
        about = self.about()
        try:
            return BENCHMARKS.find(about.benchmark)(about.classes)
        except InputError as error:
            raise InputError(f"{self.path} is a run of an {error}") from None

    def continued(self, about: About) -> About:
        """`about`, merged with the stored one. Raises InputError if this is another run."""
        self.check()
        if not self.trials.path.exists():  # a false start, perhaps with a mistyped model
            return about
        old = self.about()
        if (old.model, old.subset, old.split) != (about.model, about.subset, about.split):
            raise InputError(
                f"{self.path} is a run of {old.model} on {old.subset} ({old.split}); "
                "choose another --out."
            )
        if old.benchmark != about.benchmark:
            raise InputError(
                f"{self.path} is a run of the benchmark {old.benchmark!r}; choose another --out."
            )
        adaptive, was_adaptive = about.adaptive or {}, old.adaptive or {}
        for condition in adaptive.keys() & old.planned.keys() - was_adaptive.keys():
            raise InputError(
                f"{self.path} has been asked '{condition}' on a fixed set of rows. Adding "
                "adaptively chosen rows would bias its accuracy, so choose another --out."
            )
        kept = {
            "planned": old.planned | about.planned,
            "adaptive": was_adaptive | adaptive or None,
            "adjustments": old.adjustments,
        }
        return about.model_copy(update=kept)

    def is_run(self) -> bool:
        with suppress(InputError):
            return "trompe" in self.about().model_fields_set
        return False

    def check(self) -> None:
        """Raises InputError unless all of a run's files may be written here."""
        self._output.check_place()
        if not self.is_run() and ((self.path / ABOUT).exists() or not self._output.is_free()):
            raise InputError(f"{self.path} holds something other than a run; choose another --out.")
        self._output.check([METRICS, EXAMPLES, *JOURNALS])
        ReportFiles(self.report).check()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self.check()  # first, so that we put no lock file in someone else's folder
        with self._output.claimed():
            self.check()
            yield

    def describe(self, about: About) -> None:
        """Writes run.json, and keeps any field that the user has added to it."""
        old = read_json(self.path / ABOUT)
        old.pop("adaptive", None)
        self._output.write(
            ABOUT, json_text(old | about.model_dump(exclude_none=True)), editable=True
        )

    def remove_summaries(self) -> None:
        """Deletes the metrics and the report, once they are of replies that were set aside."""
        self._output.remove([METRICS])
        files = ReportFiles(self.report).folder
        files.remove(files.names())
        self.report.unlink(missing_ok=True)

    def write_json(self, name: str, content: Any) -> None:
        self._output.write(name, json_text(content))

    def thumbnails(self) -> dict[str, str]:
        """The pictures of a few trials as data URLs, by key, so that reports need no data."""
        return read_json(self.path / EXAMPLES)

    def _older_files(self) -> dict[str, str]:
        """Releases up to 0.2 kept no record, so their files are known by name and by form."""
        if not self.is_run():
            return {}
        ours = {
            METRICS: "trompe" in read_json(self.path / METRICS),
            EXAMPLES: all(str(url).startswith("data:image/") for url in self.thumbnails().values()),
        }
        present = [name for name in (ABOUT, *JOURNALS) if (self.path / name).exists()]
        return dict.fromkeys(present, ANY) | self._output.as_they_are(filter(ours.get, ours))


def json_text(content: Any) -> bytes:
    return (json.dumps(content, indent=1, allow_nan=False) + "\n").encode()


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file, which is empty if the file is missing or holds anything else."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _line(trial: Trial) -> str:
    return json.dumps(trial) + "\n"
