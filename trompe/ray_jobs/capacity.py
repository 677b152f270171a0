"""Which actors a job should have, as a cluster's nodes come and go.

An actor that needs a whole GPU is tied to no node, and is created whether or not a GPU is free.
While it waits, it is the unmet demand that Ray's autoscaler reacts to. Unlike a call to
`request_resources`, that demand ends if the driver is killed, and replaces no other job's request.
"""

import math
import os
import time
from collections import defaultdict
from dataclasses import replace

import ray

from trompe.io.hardware import CHOOSE_CPU
from trompe.io.words import counted, duration
from trompe.ray_jobs import cluster
from trompe.ray_jobs.backlog import Job, notice
from trompe.ray_jobs.gpu_checks import ON_CPU_INSTEAD
from trompe.ray_jobs.placement import Node, Placement, placements

# A cloud takes several minutes to start a node with a GPU.
WAIT_SECONDS = 600.0
# Unless --workers says, we ask for a GPU for each ten minutes of work at 100 TFLOP/s.
TFLOP_PER_REQUESTED_GPU = 60_000
MAX_REQUESTED_GPUS = 64


class Capacity:
    """What the pool knows of the cluster. It lasts from one job to the next."""

    def __init__(self, workers: int | None) -> None:
        self._workers = workers
        self._may_grow = not cluster.started_here()
        self._cpu_chosen = os.environ.get("CUDA_VISIBLE_DEVICES") == "-1"
        self._unusable: defaultdict[object, set[str | None]] = defaultdict(set)
        """For each `check_gpu`, the nodes on which it failed."""
        self._most_gpus = 0
        self._asked_at: float | None = None
        self._said: set[str] = set()
        self.gpus = 0
        """How many the cluster had at the last look."""

    def placements(self, job: Job, retired: int) -> list[Placement]:
        """The actors that the job should have now, counting those that it has retired."""
        nodes = self._nodes(job)
        self.gpus = sum(node.gpus for node in nodes)
        requirements = job.requirements

        def limit(batch: int) -> int:
            return min(self._workers or job.count, math.ceil(job.count / batch)) + retired

        any_cpu = [Placement(None, 0, cpus=1, gpus=0)]  # so that a cluster with no workers grows
        if requirements.gpu != "whole":
            return placements(nodes, requirements, limit(requirements.batch)) or any_cpu
        # If a GPU leaves, its actor waits for another, and the autoscaler replaces the node.
        self._most_gpus = max(self._most_gpus, self.gpus)
        count = min(max(self._most_gpus, self._gpus_to_request(job)), limit(requirements.batch))
        on_gpus = placements([Node("any", 0, count)], requirements, count)
        if self._most_gpus:
            if count > self._most_gpus and self._asked_at is None:
                self._asked_at = time.monotonic()
                more = counted(count - self.gpus, "more GPU")
                self.say(f"Asked the Ray cluster's autoscaler for {more}, to use as they join.")
            return on_gpus
        on_cpus = placements(nodes, requirements, limit(requirements.on_cpu().batch))
        if not count:
            if self._may_grow:
                self.say("CUDA_VISIBLE_DEVICES is -1, so the model runs on the cluster's CPUs.")
            return on_cpus or any_cpu
        if self._waiting_for(count) or not on_cpus:
            return on_gpus
        self.say(
            "No GPU has joined, so the model runs on the cluster's CPUs, which are about a hundred "
            "times slower. A GPU that joins later takes over."
        )
        return on_gpus + on_cpus

    def avoid_gpus(self, job: Job, node: str | None, reason: str) -> None:
        """From now on, places such jobs on this node as if it had no GPU, and says so."""
        if node not in (unusable := self._unusable[job.requirements.check_gpu]):
            unusable.add(node)
            self.say(f"{reason} {ON_CPU_INSTEAD}")

    def say(self, message: str) -> None:
        """Tells the user, unless they have been told already."""
        if message not in self._said:
            self._said.add(message)
            notice(message)

    def _nodes(self, job: Job) -> list[Node]:
        nodes = [
            Node(node["NodeID"], *(int(node["Resources"].get(kind, 0)) for kind in ("CPU", "GPU")))
            for node in ray.nodes()
            if node["Alive"]
        ]
        unusable = self._unusable[job.requirements.check_gpu]
        return [
            replace(node, gpus=0) if self._cpu_chosen or node.id in unusable else node
            for node in sorted(nodes, key=lambda node: node.id)
        ]

    def _gpus_to_request(self, job: Job) -> int:
        if self._cpu_chosen or not self._may_grow:
            return 0
        worthwhile = int(job.count * job.requirements.tflop / TFLOP_PER_REQUESTED_GPU)
        return self._workers or min(max(worthwhile, 1), MAX_REQUESTED_GPUS)

    def _waiting_for(self, gpus: int) -> bool:
        if self._asked_at is None:
            self._asked_at = time.monotonic()
            self.say(
                f"The Ray cluster has no GPU. Asked its autoscaler for {counted(gpus, 'GPU')}, and "
                f"waiting up to {duration(WAIT_SECONDS)} for the first. {CHOOSE_CPU}"
            )
        return time.monotonic() - self._asked_at < WAIT_SECONDS
