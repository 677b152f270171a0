"""Chooses where a build's jobs run."""

import platform
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass

from trompe.errors import InputError
from trompe.io import hardware
from trompe.io.hardware import WorkerRequirements
from trompe.io.words import counted, duration
from trompe.ray_jobs import cluster
from trompe.ray_jobs.backlog import Runner
from trompe.ray_jobs.in_process import InProcess
from trompe.ray_jobs.placement import Node, placements

# Below both of these, starting Ray would take longer than it saves.
MAX_ROWS_WITHOUT_RAY = 500
MAX_SECONDS_WITHOUT_RAY = 10


@dataclass(frozen=True)
class Executor:
    """Where the user asked for the work to be done."""

    workers: int | None = None
    address: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not 0 <= self.workers <= 10_000:
            raise InputError(f"workers is {self.workers}; give a number from 0 to 10,000.")
        if self.workers == 0 and self.address:
            raise InputError("workers 0 means no Ray, so it can't go with an address; drop one.")

    def for_jobs(self, jobs: Sequence[tuple[WorkerRequirements, int]]) -> "Executor":
        """Chooses this process instead of Ray, if the user did not say and the jobs are small."""
        count = sum(items for _, items in jobs)
        no_model = all(requirements.gpu != "whole" for requirements, items in jobs if items)
        small = (
            count < MAX_ROWS_WITHOUT_RAY
            and sum(r.seconds * items for r, items in jobs) < MAX_SECONDS_WITHOUT_RAY
        )
        return Executor(0) if count == 0 or (self == Executor() and small and no_model) else self

    def describe(self, requirements: WorkerRequirements) -> str:
        if self.workers == 0:
            return "this process"
        if self.address or cluster.connected():
            return f"the Ray cluster at {self.address}" if self.address else "this program's Ray"
        node = self._this_machine()
        actors = placements([node], requirements, self.workers or node.cpus + node.gpus)
        gpus = min(len(actors), node.gpus) if actors[0].gpus else 0
        where = counted(gpus, "GPU") if gpus else counted(hardware.cores(), "CPU core")
        return f"{counted(len(actors), 'Ray actor')} on {where}"

    def warning(self, requirements: WorkerRequirements, count: int) -> str | None:
        """What a model's work will cost, if it falls to this machine's CPU."""
        apple = (sys.platform, platform.machine()) == ("darwin", "arm64")
        if (
            not requirements.tflop
            or self.address
            or cluster.connected()
            or hardware.gpus()
            or apple
        ):
            return None
        seconds = requirements.tflop / (hardware.CORE_TFLOPS * hardware.cores())
        return (
            f"There is no GPU: with models of the usual size, expect about {duration(seconds)} a "
            f"row and {duration(seconds * count)} in all. A lower size or --limit costs less. "
            f"{requirements.without_gpu}"
        ).rstrip()

    @contextmanager
    def open(self) -> Iterator[Runner]:
        if self.workers == 0:
            yield InProcess()
            return
        with self._cluster():
            from trompe.ray_jobs.pool import Pool  # imports Ray, which must see its settings first

            with closing(Pool(self.workers)) as pool:
                yield pool

    def _cluster(self) -> AbstractContextManager[None]:
        if cluster.connected():
            return nullcontext()
        if self.address:
            return cluster.joined_cluster(self.address)
        node = self._this_machine()
        return cluster.local_cluster(node.cpus, node.gpus)

    def _this_machine(self) -> Node:
        return Node("local", max(hardware.cores(), self.workers or 0), hardware.gpus())
