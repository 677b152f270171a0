"""How many actors each node gets, and what each reserves."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from trompe.io.hardware import WorkerRequirements

# Each actor holds a context on the GPU, and more than these would only queue for it.
MAX_ACTORS_PER_GPU = 16


@dataclass(frozen=True)
class Node:
    id: str
    cpus: int
    gpus: int


@dataclass(frozen=True)
class Placement:
    node: str | None
    """None lets Ray choose, or wait for a node that has room."""
    number: int
    cpus: float
    gpus: float


def placements(
    nodes: Sequence[Node], requirements: WorkerRequirements, limit: int
) -> list[Placement]:
    """At most `limit` placements, spread evenly over the nodes."""
    if requirements.gpu == "whole" and (gpus := sum(node.gpus for node in nodes)):
        return [Placement(None, number, cpus=0, gpus=1) for number in range(min(gpus, limit))]
    queues = [[node] * _max_actors(node, requirements) for node in nodes]
    chosen = [node for turn in itertools.zip_longest(*queues) for node in turn if node][:limit]
    return [
        Placement(node.id, number, *_resources(node, requirements, chosen.count(node)))
        for node in nodes
        for number in range(chosen.count(node))
    ]


def _max_actors(node: Node, requirements: WorkerRequirements) -> int:
    if requirements.gpu == "whole":
        # Without a GPU, one copy of a model uses all the cores.
        return min(node.cpus, 1)
    if requirements.gpu == "shared" and node.gpus:
        return min(node.cpus, MAX_ACTORS_PER_GPU * node.gpus)
    return node.cpus


def _resources(node: Node, requirements: WorkerRequirements, actors: int) -> tuple[float, float]:
    if requirements.gpu == "whole":
        return node.cpus, 0
    if requirements.gpu == "none" or not node.gpus:
        return 1, 0
    # Ray packs fractions onto one GPU, so they must be large enough to spill onto the others.
    return 1, (10_000 // math.ceil(actors / node.gpus)) / 10_000
