"""One actor, and the driver's record of it."""

import os
import socket
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from trompe.io.hardware import GpuError, WorkerRequirements
from trompe.ray_jobs.backlog import PendingBatch
from trompe.ray_jobs.placement import Placement


class Actor:
    def pin(self) -> None:
        # Ray leaves every GPU visible to an actor that was given none.
        self._gpus = ray.get_gpu_ids()
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, self._gpus))

    def start(
        self,
        start: Callable[[int, bool], Callable[[list[Any]], Any]],
        rows: int,
        check_gpu: Callable[[], object] | None,
    ) -> None:
        if self._gpus and check_gpu:
            try:
                check_gpu()
            except GpuError as error:
                raise GpuError(f"On {socket.gethostname()}, {error}") from error
        self._worker = start(rows, bool(self._gpus))

    def work(self, task: PendingBatch) -> Any:
        return self._worker(task.items)


_remote = ray.remote(Actor)


class CallKind(Enum):
    PIN = auto()
    START = auto()
    WORK = auto()
    CHECK = auto()
    """Repeats work that has succeeded before, to tell a broken actor from bad items."""


@dataclass(frozen=True)
class Call:
    step: CallKind
    result: Any
    task: PendingBatch | None = None


class ActorSlot:
    """A placement, and the actor that now runs there. The actor finishes calls in order."""

    requirements: WorkerRequirements
    """The current job's, with the batch and timeout of this slot's device."""

    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self.calls: deque[Call] = deque()
        self.failed_tasks: list[PendingBatch] = []
        """The tasks that failed here since the last success."""
        self.failed_starts = 0
        self._actor: Any = None
        self._since = 0.0

    @property
    def placed(self) -> bool:
        return not self.calls or self.calls[0].step is not CallKind.PIN

    @property
    def ready(self) -> bool:
        return not self.calls or self.calls[0].step is CallKind.WORK

    def elapsed(self) -> float:
        """Seconds spent on the current call."""
        return time.monotonic() - self._since

    @property
    def alive(self) -> bool:
        return self._actor is not None

    def start(self, start: Any, rows: int, requirements: WorkerRequirements) -> None:
        """Makes a job's worker, in a new actor if there is none."""
        node, cpus, gpus = self.placement.node, self.placement.cpus, self.placement.gpus
        self.requirements = requirements if gpus else requirements.on_cpu(int(cpus))
        if self._actor is None:
            self._actor = _remote.options(
                num_cpus=cpus,
                num_gpus=gpus,
                scheduling_strategy=node and NodeAffinitySchedulingStrategy(node, soft=False),
            ).remote()
            self._send(Call(CallKind.PIN, self._actor.pin.remote()))
        self._send(
            Call(CallKind.START, self._actor.start.remote(start, rows, requirements.check_gpu))
        )

    def work(self, step: CallKind, task: PendingBatch) -> None:
        # Ray pickles an object in one call, where it would walk through a list item by item.
        self._send(Call(step, self._actor.work.remote(task), task))

    def pop_call(self) -> Call:
        self._since = time.monotonic()
        return self.calls.popleft()

    def stop(self) -> list[PendingBatch]:
        """Kills the actor, and returns the tasks that it had not finished."""
        if self._actor is not None:
            ray.kill(self._actor)
        unfinished = [call.task for call in self.calls if call.task and call.step is CallKind.WORK]
        self._actor = None
        self.calls.clear()
        return unfinished

    def _send(self, call: Call) -> None:
        if not self.calls:
            self._since = time.monotonic()
        self.calls.append(call)
