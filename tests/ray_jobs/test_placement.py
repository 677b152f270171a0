import os
import sys

import pytest

from trompe.io.hardware import WorkerRequirements
from trompe.ray_jobs.executor import Executor
from trompe.ray_jobs.placement import Node, placements

NODES = [Node("head", 4, 0), Node("a", 16, 2), Node("b", 6, 4)]


def shares(gpu, nodes=NODES, most=100):
    return [
        (p.node, p.cpus, p.gpus) for p in placements(nodes, WorkerRequirements(gpu, 1, 1), most)
    ]


def test_a_model_gets_one_actor_a_gpu_or_one_a_node_if_there_is_none():
    assert shares("whole") == [(None, 0, 1)] * 6
    assert shares("whole", NODES[:1]) == [("head", 4, 0)]


def test_light_work_gets_an_actor_a_core_with_gpus_shared_out():
    assert shares("shared") == [("head", 1, 0)] * 4 + [("a", 1, 0.125)] * 16 + [("b", 1, 0.5)] * 6


def test_a_few_workers_are_dealt_over_the_nodes():
    assert shares("shared", most=4) == [("head", 1, 0)] * 2 + [("a", 1, 1), ("b", 1, 1)]


def test_the_default_starts_ray_at_once_only_for_a_model(monkeypatch):
    light, heavy = WorkerRequirements("shared", 200, 1), WorkerRequirements("whole", 1, 1)
    monkeypatch.setattr("trompe.io.hardware.cores", lambda: 8)
    assert Executor().for_jobs([(light, 200), (heavy, 0)]) == Executor(0)
    assert Executor().for_jobs([(light, 201)]) == Executor(gradual=True)
    assert Executor().for_jobs([(light, 10**6), (heavy, 1)]) == Executor()
    assert Executor(2).for_jobs([(light, 1)]) == Executor(2)
    monkeypatch.setattr("trompe.io.hardware.cores", lambda: 1)
    assert Executor().for_jobs([(light, 10**6)]) == Executor(0)


@pytest.mark.skipif(sys.platform != "linux", reason="uses affinity")
def test_a_shared_node_is_used_only_as_far_as_allowed():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert Executor().describe(WorkerRequirements("none", 1, 1)) == "1 Ray actor on 1 CPU core"
    finally:
        os.sched_setaffinity(0, allowed)
