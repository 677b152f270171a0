"""Chooses where a build's jobs run."""

import platform
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace

from trompe.errors import InputError
from trompe.io import hardware
from trompe.io.hardware import CHOOSE_CPU, GpuError, WorkerRequirements
from trompe.io.words import counted, duration
from trompe.ray_jobs import cluster
from trompe.ray_jobs.backlog import Runner
from trompe.ray_jobs.gpu_checks import ON_CPU_INSTEAD, gpu_problems
from trompe.ray_jobs.gradual import Gradual, seconds_on_ray
from trompe.ray_jobs.in_process import InProcess
from trompe.ray_jobs.placement import Node, Placement, placements

APPLE_GPU = (sys.platform, platform.machine()) == ("darwin", "arm64")


@dataclass(frozen=True)
class Executor:
    """Where the user asked for the work to be done."""

    workers: int | None = None
    address: str | None = None
    gradual: bool = False
    """Whether work begins in this process, and moves to Ray only if that will save time."""
    _gpu_problems: Mapping[object, list[str]] = field(default_factory=dict, compare=False)
    """For each `check_gpu` that `checked` has run, a message for each GPU that failed it."""

    def __post_init__(self) -> None:
        if self.workers is not None and not 0 <= self.workers <= 10_000:
            raise InputError(f"workers is {self.workers}; give a number from 0 to 10,000.")
        if self.workers == 0 and self.address:
            raise InputError("workers 0 means no Ray, so it can't go with an address; drop one.")

    def for_jobs(self, jobs: Sequence[tuple[WorkerRequirements, int]]) -> "Executor":
        """Decides what the user has left open, given each job's requirements and size."""
        if not any(count for _, count in jobs):
            return replace(self, workers=0, address=None)
        if self != Executor() or any(needs.gpu == "whole" for needs, count in jobs if count):
            return self
        # No job has a second batch, so other workers would have nothing to do.
        if all(count <= needs.batch for needs, count in jobs):
            return replace(self, workers=0)
        if cluster.connected():
            return self
        return replace(self, workers=0) if hardware.cores() == 1 else replace(self, gradual=True)

    def checked(self, jobs: Iterable[WorkerRequirements]) -> "Executor":
        """The same executor, once it has tried this machine's GPUs as these jobs will use them.

        A cluster's GPUs are tried later, by their actors.

        Raises:
            GpuError: A job needs a whole GPU, and this machine has some but can use none.
        """
        if self._on_cluster():
            return self
        gpus = hardware.visible_gpus()[: 1 if self.workers == 0 else None]
        found = dict(self._gpu_problems)
        for requirements in jobs:
            if (check := requirements.check_gpu) and check not in found:
                found[check] = gpu_problems(check, gpus)
            if requirements.gpu == "whole":
                if gpus and len(found.get(check, ())) == len(gpus):
                    raise GpuError(found[check][0])
                if not gpus and (problem := hardware.driver_problem()):
                    raise GpuError(f"The GPU can't be used: {problem} {CHOOSE_CPU}")
        return replace(self, _gpu_problems=found)

    def adapt(self, requirements: WorkerRequirements) -> WorkerRequirements:
        """The requirements to run a job with: without its shared GPU, if one failed its check."""
        if requirements.gpu == "shared" and self._gpu_problems.get(requirements.check_gpu):
            return replace(requirements, gpu="none")
        return requirements

    def describe(self, requirements: WorkerRequirements) -> str:
        """Who will draw a job's rows, such as "4 Ray actors on 4 GPUs"."""
        if self.workers == 0:
            return "this process"
        if self._on_cluster():
            return f"the Ray cluster at {self.address}" if self.address else "this program's Ray"
        actors = self._local_actors(requirements)
        if actors[0].gpus:
            where = counted(min(len(actors), hardware.gpus()), "GPU")
        elif APPLE_GPU and requirements.tflop:
            where = "Apple's GPU"
        else:
            where = counted(hardware.cores(), "CPU core")
        on_ray = f"{counted(len(actors), 'Ray actor')} on {where}"
        return f"this process, or by {on_ray} if that is quicker" if self.gradual else on_ray

    def warning(self, requirements: WorkerRequirements, count: int) -> str | None:
        """Names the GPUs that a job can't use, or says what a model will cost on the CPU."""
        if problems := self._gpu_problems.get(requirements.check_gpu):
            shared = requirements.gpu == "shared"
            return f"{problems[0]} {ON_CPU_INSTEAD}" if shared else " ".join(problems)
        if not (requirements.tflop and self._only_local_cpus()):
            return None
        seconds = requirements.cpu_seconds()
        return (
            f"There is no GPU: with models of the usual size, expect about {duration(seconds)} a "
            f"row and {duration(seconds * count)} in all. A lower size or --limit costs less. "
            f"{requirements.without_gpu}"
        ).rstrip()

    def seconds(self, requirements: WorkerRequirements, count: int) -> float | None:
        """Roughly how long `count` rows take, or None for a cluster or a model on a GPU."""
        if requirements.tflop:
            return count * requirements.cpu_seconds() if self._only_local_cpus() else None
        if self._on_cluster() or not requirements.seconds:
            return None
        here = count * requirements.seconds
        if self.workers == 0:
            return here
        on_ray = seconds_on_ray(here, min(len(self._local_actors(requirements)), hardware.cores()))
        return min(here, on_ray) if self.gradual else on_ray

    @contextmanager
    def open(self) -> Iterator[Runner]:
        with ExitStack() as stack:

            def start_pool() -> Runner:
                stack.enter_context(self._cluster())
                from trompe.ray_jobs.pool import Pool  # Ray must see its settings first

                return stack.enter_context(closing(Pool(self.workers)))

            if self.workers == 0:
                yield InProcess()
            else:
                yield Gradual(start_pool, hardware.cores()) if self.gradual else start_pool()

    def _cluster(self) -> AbstractContextManager[None]:
        if cluster.connected():
            return nullcontext()
        if self.address:
            return cluster.joined_cluster(self.address)
        node = self._this_machine()
        return cluster.local_cluster(node.cpus, node.gpus)

    def _this_machine(self) -> Node:
        return Node("local", max(hardware.cores(), self.workers or 0), hardware.gpus())

    def _on_cluster(self) -> bool:
        return self.workers != 0 and bool(self.address or cluster.connected())

    def _only_local_cpus(self) -> bool:
        if self._on_cluster():
            return cluster.connected() and cluster.started_here() and not cluster.gpus()
        return not (hardware.gpus() or APPLE_GPU)

    def _local_actors(self, requirements: WorkerRequirements) -> list[Placement]:
        node = self._this_machine()
        limit = self.workers or node.cpus + node.gpus
        if requirements.gpu == "whole":
            broken = len(self._gpu_problems.get(requirements.check_gpu, ()))
            node = replace(node, gpus=node.gpus - broken)
        return placements([node], self.adapt(requirements), limit)
