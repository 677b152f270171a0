"""A run's folder: what it is a run of, and its trials, which outlive a kill."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from trompe import __version__
from trompe.errors import InputError
from trompe.evaluation.data.labels import Benchmark
from trompe.evaluation.trials import Classes, Trial
from trompe.files import replacing, write_whole
from trompe.locks import lock_or_refuse

ABOUT = "run.json"
LOCK = ".lock"


class About(BaseModel):
    trompe: str = __version__
    model: str
    benchmark: Benchmark
    subset: str
    split: str
    classes: dict[str, Classes] = {}
    planned: dict[str, int] = {}
    """Trials in each condition, once it is finished."""


class Journal:
    """A JSON Lines file of trials."""

    def __init__(self, path: Path) -> None:
        self.path = path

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
                            f"{self.path}, line {number}, is not JSON; delete it."
                        ) from None
                else:
                    yield trial

    def write(self, trials: Iterable[Trial]) -> None:
        with replacing(self.path) as file:
            file.writelines(_line(trial).encode() for trial in trials)

    @contextmanager
    def appending(self) -> Iterator[Callable[[Trial], object]]:
        with self.path.open("a", encoding="utf-8", buffering=1) as file:
            yield lambda trial: file.write(_line(trial))


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.trials = Journal(path / "trials.jsonl")
        self.checks = Journal(path / "checks.jsonl")
        self.set_aside = Journal(path / "set_aside.jsonl")
        self.participants = Journal(path / "participants.jsonl")
        self.report = path / "report.html"

    def about(self) -> About:
        try:
            return About.model_validate_json((self.path / ABOUT).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValidationError):
            raise InputError(
                f"{self.path} is not a run; name a folder that `trompe eval --out` made."
            ) from None

    def continued(self, about: About) -> About:
        """`about`, with what the folder has planned so far. Refuses a folder of anything else."""
        if not self.path.exists() or (self.path.is_dir() and not self._contents()):
            return about
        if not (self.path / ABOUT).is_file():
            raise InputError(f"{self.path} holds something other than a run; choose another --out.")
        if not self.trials.path.exists():  # a false start, perhaps with a mistyped model
            return about
        old = self.about()
        if (old.model, old.subset, old.split) != (about.model, about.subset, about.split):
            raise InputError(
                f"{self.path} is a run of {old.model} on {old.subset} ({old.split}); "
                "choose another --out."
            )
        return about.model_copy(update={"planned": old.planned | about.planned})

    def claimed(self) -> AbstractContextManager[object]:
        self.path.mkdir(parents=True, exist_ok=True)
        refusal = f"Another command is writing {self.path}; wait for it."
        return lock_or_refuse(self.path / LOCK, refusal)

    def describe(self, about: About) -> None:
        self.write_json(ABOUT, about.model_dump())

    def write_json(self, name: str, content: Any) -> None:
        text = json.dumps(content, indent=1, allow_nan=False) + "\n"
        write_whole(self.path / name, text.encode())

    def thumbnails(self) -> dict[str, str]:
        """The pictures of a few trials as data URLs, by key, so that reports need no data."""
        path = self.path / "examples.json"
        return json.loads(path.read_bytes()) if path.exists() else {}

    def _contents(self) -> Sequence[Path]:
        return [path for path in self.path.iterdir() if path.name not in (LOCK, f".{ABOUT}")]


def _line(trial: Trial) -> str:
    return json.dumps(trial) + "\n"
