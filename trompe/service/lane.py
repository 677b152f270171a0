"""A queue on disk, whose tasks run one at a time, each in a process of its own."""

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
from trompe.service.errors import Refusal
from trompe.service.tasks import Task

T = TypeVar("T", bound=Task)

# For a process that dies without a word, as when memory runs out.
TRIES = 3
DIED = "Its process kept dying, perhaps for lack of memory; the operator can see why in its log."

log = logging.getLogger("trompe.service")


class Lane(Generic[T]):
    """A task's order is what its process needs to know and no client may see, such as a seed."""

    def __init__(self, kind: type[T], config: Config) -> None:
        self._kind, self._config, self._noun = kind, config, kind.__name__.lower()
        self._folder = config.state / self._noun
        self._folder.mkdir(parents=True, exist_ok=True)
        self._changed = threading.Condition()
        self._lifeline: IO[bytes] | None = None
        saved = (kind.model_validate_json(p.read_bytes()) for p in self._folder.glob("*.task"))
        self._tasks = {task.id: task for task in sorted(saved, key=lambda task: task.submitted)}
        for task in self._unfinished():
            self._update(task.id, {"state": "queued"})

    def start(self) -> None:
        threading.Thread(target=self._work, daemon=True).start()

    def __contains__(self, id: str) -> bool:
        return id in self._tasks

    def __getitem__(self, id: str) -> T:
        with self._changed:
            if id not in self._tasks:
                raise Refusal(404, f"There is no {self._noun} {id:.40}.")
            if (task := self._tasks[id]).state != "queued":
                return task
            return task.model_copy(update={"ahead": self._unfinished().index(task)})

    def newest(self, offset: int, limit: int) -> list[T]:
        with self._changed:
            return [self[id] for id in list(reversed(self._tasks))[offset : offset + limit]]

    def submit(self, task: T, order: dict[str, Any], redo: bool) -> T:
        """Leaves a task of that id as it is while unfinished, and once done unless `redo`."""
        with self._changed:
            old = self._tasks.get(task.id)
            if old and (old.unfinished or (old.state == "done" and not redo)):
                return self[task.id]
            if len(self._unfinished()) >= (most := self._config.limits.queue):
                raise Refusal(429, f"The queue has its {most} places taken; wait, or cancel one.")
            self._write(task.id, "order", json.dumps(order))
            self._write(task.id, "task", task.model_dump_json())
            self._tasks.pop(task.id, None)
            self._tasks[task.id] = task
            self._changed.notify()
            return self[task.id]

    def resume(self, id: str, redo: bool) -> T:
        fresh = self[id].model_dump(exclude={"state", "error", "submitted", "ahead"})
        order = json.loads(self._path(id, "order").read_bytes())
        return self.submit(self._kind.model_validate(fresh), order, redo)

    def cancel(self, id: str) -> T:
        with self._changed:
            task = self[id]
            if task.state in ("done", "failed"):
                raise Refusal(409, f"This {self._noun} has ended, so there is nothing to cancel.")
            if task.state == "running" and self._lifeline:
                self._lifeline.close()
            self._update(id, {"state": "cancelled"})
            return self[id]

    def _work(self) -> None:
        while True:
            with self._changed:
                id = self._changed.wait_for(self._unfinished)[0].id
                self._report(id, {"state": "running"}, was="queued")
            try:
                endings = (self._attempt(id) for _ in range(TRIES))
                ending = next(filter(None, endings), {"state": "failed", "error": DIED})
            except (OSError, ValueError):
                log.exception("The %s %s could not be run.", self._noun, id)
                ending = {"state": "failed", "error": "The server could not run it; see its log."}
            self._report(id, ending)

    def _attempt(self, id: str) -> dict[str, Any]:
        """How the process said it ended, once it is gone and the folder's lock is free."""
        config = TypeAdapter(Config).dump_json(self._config).decode()
        command = [sys.executable, "-m", "trompe.service.child", self._noun, config]
        with self._changed:
            if self._tasks[id].state != "running":
                return {}
            with self._path(id, "log").open("ab") as file:
                process = subprocess.Popen(
                    [*command, str(self._path(id, "order"))],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=file,
                    process_group=0,  # so that Ctrl-C on the server is no failure of the task's
                )
            self._lifeline = process.stdin
        ending: dict[str, Any] = {}
        with process:
            for news in map(json.loads, process.stdout or ()):
                if "state" in news:
                    ending = news
                else:
                    self._report(id, news)
        return ending

    def _report(self, id: str, news: dict[str, Any], was: str = "running") -> None:
        """Ignores what a process says after its task was cancelled."""
        with self._changed:
            if self._tasks[id].state == was:
                self._update(id, news)

    def _update(self, id: str, news: dict[str, Any]) -> None:
        task = self._tasks[id] = self._kind.model_validate(dict(self._tasks[id]) | news)
        if "state" in news:
            try:
                self._write(id, "task", task.model_dump_json())
            except OSError as error:  # a full disk must not stop the queue for good
                log.error("The state of %s %s was not saved: %s", self._noun, id, error)

    def _unfinished(self) -> list[T]:
        return [task for task in self._tasks.values() if task.unfinished]

    def _path(self, id: str, suffix: str) -> Path:
        return self._folder / f"{id}.{suffix}"

    def _write(self, id: str, suffix: str, text: str) -> None:
        write_whole(self._path(id, suffix), text.encode(), self._folder / "partial")
