"""A real Ray on loopback, which pretend GPUs join late."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from tests.ray_jobs.workers import Echo
from trompe.io.hardware import WorkerRequirements
from trompe.ray_jobs import cluster
from trompe.ray_jobs.backlog import Job

MODEL = WorkerRequirements("whole", batch=64, timeout_s=60, tflop=200)


@pytest.fixture(scope="module")
def head():
    with pytest.MonkeyPatch.context() as patch, cluster.local_cluster(cpus=1, gpus=0):
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        yield


@contextmanager
def pool_on_a_cluster(monkeypatch):
    from trompe.ray_jobs.pool import Pool

    monkeypatch.setattr(cluster, "started_here", lambda: False)
    with closing(Pool()) as pool:
        yield pool


@contextmanager
def gpu_node():
    import ray
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    address = ray.get_runtime_context().gcs_address
    ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
    options = RayParams(
        gcs_address=address, num_cpus=1, num_gpus=1, object_store_memory=2**27, **ports
    )
    node = Node(options, head=False)
    try:
        yield
    finally:
        node.kill_all_processes(check_alive=False, allow_graceful=True)


def gpus_requested():
    """The unmet demand, read as Ray's autoscaler reads it."""
    import ray
    from ray.autoscaler.v2.sdk import get_cluster_resource_state

    state = get_cluster_resource_state(ray._private.worker.global_worker.gcs_client)
    pending = state.pending_resource_requests
    return sum(r.count * r.request.resources_bundle.get("GPU", 0) for r in pending)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_program_s_own_ray_is_not_asked_for_gpus_and_its_forecast_says_so(head):
    from trompe.ray_jobs.capacity import Capacity
    from trompe.ray_jobs.executor import Executor

    [only] = Capacity(None).placements(Job(Echo(), [], 640, MODEL), retired=0)
    assert (only.cpus, only.gpus) == (1, 0)
    assert "There is no GPU" in Executor().warning(MODEL, 640)


def test_the_cpus_of_a_cluster_can_be_chosen_on_purpose(head, monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    with pool_on_a_cluster(monkeypatch) as pool:
        assert [r[0] for r in pool.run(Job(Echo(), range(2), 2, MODEL))] == [[0], [1]]
    assert "runs on the cluster's CPUs" in capsys.readouterr().err


def test_gpus_are_requested_and_awaited_and_one_that_is_late_takes_over(head, monkeypatch, capsys):
    results = []
    job = Job(Echo(seconds=0.2), range(640), 640, MODEL)
    with ThreadPoolExecutor() as threads, pool_on_a_cluster(monkeypatch) as pool:
        running = threads.submit(lambda: [results.append(result) for result in pool.run(job)])
        wait_until(lambda: gpus_requested() == 2)
        assert not results
        assert "Asked its autoscaler for 2 GPUs" in capsys.readouterr().err

        pool._capacity._asked_at -= 600
        wait_until(lambda: results)
        assert "No GPU has joined" in capsys.readouterr().err
        [on_cpu] = (slot for slot in pool._slots.values() if slot.placement.cpus)
        assert on_cpu.requirements.timeout_s > 3600

        with gpu_node():
            running.result(120)
            assert [slot.requirements for slot in pool._slots.values()] == [MODEL]
            wait_until(lambda: gpus_requested() == 0)
    assert sorted(item for items, _, _ in results for item in items) == list(range(640))
    largest = {gpu: max(len(r[0]) for r in results if r[2] == gpu) for gpu in ("", "0")}
    assert largest == {"": 1, "0": 64}
