"""The process of one build or push. It writes JSON lines to stdout, and ends if stdin closes."""

import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from trompe.errors import TrompeError
from trompe.registry import load_plugin
from trompe.service.config import Config

Update = dict[str, Any]

NICENESS = 5


class ProgressMeter:
    """Reports a build's progress, given the number of rows that each subset still lacks."""

    def __init__(self, rows: dict[str, int], report: Callable[[Update], None]) -> None:
        self._left, self._total, self._report = rows, sum(rows.values()), report
        self._subset = ""
        self._first: tuple[float, int] | None = None

    def __call__(self, name: str, left: int) -> None:
        now, drew = time.monotonic(), name == self._subset and left < self._left[name]
        self._subset, self._left[name] = name, left
        remaining, seconds = sum(self._left.values()), None
        if not drew:
            self._first = None
        elif self._first:
            seconds = remaining * (now - self._first[0]) / (self._first[1] - remaining)
        else:  # the first batch includes starting Ray and loading models, so it isn't timed
            self._first = now, remaining
        done = self._total - remaining
        self._report({"progress": {"done": done, "total": self._total, "seconds_left": seconds}})


def build(config: Config, order: dict[str, Any], report: Callable[[Update], None]) -> Update:
    from trompe import pipeline
    from trompe.builders.folder import Folder
    from trompe.dataset.manifest import MANIFEST, Manifest
    from trompe.ray_jobs.executor import Executor
    from trompe.service.validation import SpecValidator, id_of
    from trompe.spec.subset_spec import with_source

    # The server may have been restarted since, with other limits or another release.
    validator = SpecValidator(config)
    subsets = validator.read(order["spec"], order["random"])
    if id_of(subsets) != order["id"]:
        raise TrompeError(
            "This spec now gives other rows than when it was submitted, because trompe or a "
            "plug-in has changed. Submit it again as a new build."
        )
    folder = Folder(config.root / order["id"])
    subsets = [validator.models.resolved(subset) for subset in subsets]
    # The build to copy rows from may have been deleted since.
    if (source := order.get("copy_from")) and (path := config.root / source / MANIFEST).exists():
        records = Manifest.read(path).subsets
        subsets = [with_source(s, records[s.name], path.parent, curates=True) for s in subsets]
    subsets = pipeline.pinned(subsets, folder)
    meter = ProgressMeter({subset.name: subset.size() for subset in subsets}, report)
    executor = Executor(config.workers, config.address)
    pipeline.build(subsets, folder, executor, overwrite=False, progress=meter)
    return {}


def push(config: Config, order: dict[str, Any], report: Callable[[Update], None]) -> Update:
    from trompe.builders.push import push

    pushed = push(config.root / order["id"], order["repo"], (), order["version"], order["public"])
    return {"tag": pushed.tag, "summary": str(pushed)}


def _end_with_stdin() -> None:
    """Exits once stdin closes, which happens when the job is cancelled or the server dies."""
    os.read(0, 1)
    os._exit(1)  # builds and pushes are made to survive a kill at any moment


def _main(kind: str, settings: str, order: str) -> None:
    threading.Thread(target=_end_with_stdin, daemon=True).start()
    if hasattr(os, "nice"):  # so that pages stay quick while every core draws
        os.nice(NICENESS)
    reports = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what libraries print belongs in the log

    def report(update: Update) -> None:
        print(json.dumps(update), file=reports)

    from trompe.service.errors import SEE_THE_LOG, redacted

    config = TypeAdapter(Config).validate_json(settings)
    try:
        for path in config.plugins:
            load_plugin(path)
        work = {"build": build, "push": push}[kind]
        report(work(config, json.loads(Path(order).read_bytes()), report) | {"state": "done"})
    except Exception as error:
        traceback.print_exc()
        unexpected = f"The {kind} failed with {type(error).__name__}. {SEE_THE_LOG}"
        message = redacted(error, config) if isinstance(error, TrompeError) else unexpected
        report({"state": "failed", "error": message})


if __name__ == "__main__":
    _main(*sys.argv[1:])
