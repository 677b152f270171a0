"""A queue on disk, whose jobs run one at a time, each in a process of its own."""

import json
import logging
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from pydantic import TypeAdapter

from trompe.io.files import write_whole
from trompe.service.config import Config
from trompe.service.errors import SEE_THE_LOG, HttpError
from trompe.service.jobs import QueuedJob

T = TypeVar("T", bound=QueuedJob)

# For a process that dies without a report, as when memory runs out.
MAX_TRIES = 3
DIED = f"Its process died {MAX_TRIES} times, perhaps for lack of memory. {SEE_THE_LOG}"
NOT_RUN = "The server could not run its process. The operator can see why in the server's output."

log = logging.getLogger("trompe.service")


class JobQueue(Generic[T]):
    """Each job has two files: ID.task has its state, and ID.order the arguments of its process."""

    def __init__(self, kind: type[T], config: Config) -> None:
        self._kind, self._config, self._noun = kind, config, kind.__name__.lower()
        self._folder = config.state / self._noun
        self._folder.mkdir(parents=True, exist_ok=True)
        self._changed = threading.Condition()
        self._stdin: IO[bytes] | None = None
        saved = (kind.model_validate_json(p.read_bytes()) for p in self._folder.glob("*.task"))
        self.jobs = {job.id: job for job in sorted(saved, key=lambda job: job.submitted)}
        for job in self._unfinished():
            self._update(job.id, {"state": "queued"})

    def start(self) -> None:
        threading.Thread(target=self._work, daemon=True).start()

    def __getitem__(self, id: str) -> T:
        with self._changed:
            if id not in self.jobs:
                raise HttpError(404, f"There is no {self._noun} {id:.40}.")
            if (job := self.jobs[id]).state != "queued":
                return job
            return job.model_copy(update={"ahead": self._unfinished().index(job)})

    def newest(self, offset: int, limit: int) -> list[T]:
        with self._changed:
            return [self[id] for id in list(reversed(self.jobs))[offset : offset + limit]]

    def submit(self, job: T, order: dict[str, Any], redo: bool) -> T:
        """Queues the job, unless one with its id is unfinished, or is done and `redo` is false."""
        with self._changed:
            old = self.jobs.get(job.id)
            if old and (old.unfinished or (old.state == "done" and not redo)):
                return self[job.id]
            if len(self._unfinished()) >= (limit := self._config.limits.queue):
                raise HttpError(
                    429, f"The queue is at its limit of {limit}; wait, or cancel a job."
                )
            self._write(job.id, "order", json.dumps(order))
            self._write(job.id, "task", job.model_dump_json())
            self.jobs.pop(job.id, None)
            self.jobs[job.id] = job
            self._changed.notify()
            return self[job.id]

    def resume(self, id: str, redo: bool) -> T:
        fresh = self[id].model_dump(exclude={"state", "error", "submitted", "ahead"})
        return self.submit(self._kind.model_validate(fresh), self.order(id), redo)

    def order(self, id: str) -> dict[str, Any]:
        return dict(json.loads(self._path(self[id].id, "order").read_bytes()))

    def cancel(self, id: str) -> T:
        with self._changed:
            job = self[id]
            if job.state in ("done", "failed"):
                raise HttpError(409, f"This {self._noun} has ended, so there is nothing to cancel.")
            if job.state == "running" and self._stdin:
                self._stdin.close()
            self._update(id, {"state": "cancelled"})
            return self[id]

    def _work(self) -> None:
        while True:
            with self._changed:
                id = self._changed.wait_for(self._unfinished)[0].id
                self._update(id, self.jobs[id].on_start())
            try:
                outcomes = (self._attempt(id) for _ in range(MAX_TRIES))
                outcome = next(filter(None, outcomes), {"state": "failed", "error": DIED})
            except (OSError, ValueError):
                log.exception("The %s %s could not be run.", self._noun, id)
                outcome = {"state": "failed", "error": NOT_RUN}
            self._report(id, outcome)

    def _attempt(self, id: str) -> dict[str, Any]:
        """Runs the job's process until it exits. Returns its outcome, if it reported one."""
        config = TypeAdapter(Config).dump_json(self._config).decode()
        command = [sys.executable, "-m", "trompe.service.job_process", self._noun, config]
        with self._changed:
            if self.jobs[id].state != "running":
                return {}
            with self._path(id, "log").open("ab") as file:
                process = subprocess.Popen(
                    [*command, str(self._path(id, "order"))],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=file,
                    process_group=0,  # so that Ctrl-C on the server doesn't fail the job
                )
            self._stdin = process.stdin
        outcome: dict[str, Any] = {}
        with process:
            for update in map(json.loads, process.stdout or ()):
                if "state" in update:
                    outcome = update
                else:
                    self._report(id, update)
        return outcome

    def _report(self, id: str, update: dict[str, Any]) -> None:
        """Ignores what a process says after its job was cancelled."""
        with self._changed:
            if self.jobs[id].state == "running":
                self._update(id, update)

    def _update(self, id: str, update: dict[str, Any]) -> None:
        job = self.jobs[id] = self._kind.model_validate(dict(self.jobs[id]) | update)
        if "state" in update:
            try:
                self._write(id, "task", job.model_dump_json())
            except OSError as error:  # a full disk must not stop the queue for good
                log.error("The state of %s %s was not saved: %s", self._noun, id, error)

    def _unfinished(self) -> list[T]:
        return [job for job in self.jobs.values() if job.unfinished]

    def _path(self, id: str, suffix: str) -> Path:
        return self._folder / f"{id}.{suffix}"

    def _write(self, id: str, suffix: str, text: str) -> None:
        write_whole(self._path(id, suffix), text.encode(), self._folder / "partial")
