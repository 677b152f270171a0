"""The queue of a job's tasks, which retries those that fail."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from tqdm import tqdm

from trompe.errors import TrompeError
from trompe.io.hardware import WorkerRequirements

MAX_TRIES = 3
# If nothing has succeeded yet, we give up on a worker after this many failures in a row.
MAX_FAILURES = 16


@dataclass(frozen=True)
class Job:
    start: Callable[[int, bool], Callable[[list[Any]], Any]]
    """Makes a worker, given about how many items it will get and whether it has a GPU.

    A worker turns a list of items into a result.
    """
    items: Iterable[Any]
    count: int
    requirements: WorkerRequirements


@dataclass(frozen=True)
class Failure:
    """An item that used up its tries."""

    item: Any
    reason: str


class Runner(Protocol):
    def run(self, job: Job) -> Iterator[Any]:
        """Workers' results in the order that they finish, then a Failure for each item left."""


@dataclass(eq=False)
class PendingBatch:
    items: list[Any]
    tries: int = 0


class Backlog:
    def __init__(self, items: Iterable[Any]) -> None:
        self._new = iter(items)
        self._next = list(islice(self._new, 1))
        self._waiting: deque[PendingBatch] = deque()
        self._failed: dict[PendingBatch, str] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting or self._next)

    def take(self, size: int) -> PendingBatch | None:
        """The next task, of at most `size` items, which depends on the worker's device."""
        if self._waiting:
            task = self._waiting.popleft()
            if len(task.items) <= size:
                return task
            self.put_back(PendingBatch(task.items[size:]))
            return PendingBatch(task.items[:size])
        items = self._next + list(islice(self._new, size))
        self._next = items[size:]
        return PendingBatch(items[:size]) if items else None

    def put_back(self, task: PendingBatch) -> None:
        self._waiting.appendleft(task)

    def record_failure(self, task: PendingBatch, reason: str) -> None:
        """Splits a batch, to find the item at fault. A single item spends one of its tries."""
        if len(task.items) > 1:
            self._waiting.extend(PendingBatch([item]) for item in task.items)
            return
        task.tries += 1
        if task.tries < MAX_TRIES:
            self._waiting.append(task)
        else:
            self._failed[task] = reason

    def undo_failure(self, task: PendingBatch) -> None:
        """Undoes `record_failure`, for a failure that was the worker's own."""
        task.tries = max(task.tries - 1, 0)
        if self._failed.pop(task, None) is not None:
            self._waiting.append(task)

    def failures(self) -> list[Failure]:
        return [Failure(task.items[0], reason) for task, reason in self._failed.items()]


def reason_of(error: BaseException) -> str:
    return str(error) if isinstance(error, TrompeError) else f"{type(error).__name__}: {error}"


def notice(message: str) -> None:
    """Prints a line without breaking a progress bar."""
    tqdm.write(message, file=sys.stderr)


def no_worker_error(reason: str) -> TrompeError:
    return TrompeError(f"No worker can do this job. {reason}")
