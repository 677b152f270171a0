from collections import defaultdict
from contextlib import closing

import pytest

from tests.ray_jobs.workers import Echo, cannot_start, fail_on_any_gpu, fail_on_gpu_1
from trompe import TrompeError
from trompe.io.hardware import WorkerRequirements
from trompe.ray_jobs.backlog import Failure, Job
from trompe.ray_jobs.cluster import local_cluster


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "1,3")
        with local_cluster(cpus=4, gpus=2):
            yield


@pytest.fixture
def pool(cluster):
    from trompe.ray_jobs.pool import Pool

    with closing(Pool()) as pool:
        yield pool


def job(start, count, gpu="whole", batch=2, timeout_s=60, check_gpu=None):
    return Job(
        start, range(count), count, WorkerRequirements(gpu, batch, timeout_s, check_gpu=check_gpu)
    )


def items_of(results):
    return sorted(item for r in results if not isinstance(r, Failure) for item in r[0])


def processes_by_gpu(pool, gpu, expected):
    """Keeps the pool at work until that many actors have answered."""
    seen = defaultdict(set)
    for _, process, visible in pool.run(job(Echo(), 20_000, gpu)):
        seen[visible].add(process)
        if sum(map(len, seen.values())) == expected:
            return seen
    return seen


@pytest.mark.parametrize(
    ("gpu", "actors"),
    [("whole", {"3": 1, "1": 1}), ("shared", {"3": 2, "1": 2}), ("none", {"": 4})],
)
def test_actors_are_pinned_to_the_gpus_that_the_job_was_given(pool, gpu, actors):
    seen = processes_by_gpu(pool, gpu, sum(actors.values()))
    assert {visible: len(processes) for visible, processes in seen.items()} == actors


def test_the_next_job_has_the_same_actors(pool):
    first, second = ({r[1] for r in pool.run(job(Echo(seconds=0.2), 30))} for _ in range(2))
    assert len(first | second) == 2


def test_an_item_that_always_crashes_is_reported_alone(pool):
    results = list(pool.run(job(Echo(crash_on=5), 12, batch=4)))
    assert items_of(results) == [n for n in range(12) if n != 5]
    assert results[-1] == Failure(5, "Its worker crashed, or was killed.")


def test_a_hung_actor_is_replaced(pool, tmp_path):
    results = list(pool.run(job(Echo(hang_once=tmp_path / "hung"), 8, timeout_s=5)))
    assert items_of(results) == list(range(8))


def test_an_actor_that_fails_everything_costs_no_item_its_tries(pool):
    results = list(pool.run(job(Echo(broken_gpu="3", seconds=0.3), 20, batch=1)))
    assert items_of(results) == list(range(20))
    assert len(results) == 20


def test_when_no_worker_can_start_the_reason_is_given(pool):
    with pytest.raises(TrompeError, match=r"No worker can do this job.*no driver"):
        list(pool.run(job(cannot_start, 8)))


def test_a_gpu_that_a_model_cannot_use_is_named_and_gets_no_work(pool, capsys):
    said, used = "", set()
    for _, _, gpu in pool.run(job(Echo(), 20_000, check_gpu=fail_on_gpu_1)):
        used.add(gpu)
        if said := said or capsys.readouterr().err:
            break
    assert used == {"3"}
    assert "out of use. On " in said


def test_light_work_leaves_the_gpus_of_a_node_that_cannot_use_them(pool, capsys):
    results = list(pool.run(job(Echo(), 4, "shared", check_gpu=fail_on_any_gpu)))
    assert (items_of(results), {gpu for _, _, gpu in results}) == ([0, 1, 2, 3], {""})
    assert capsys.readouterr().err.count("The CPU draws instead") == 1


def test_gpus_that_fail_every_row_give_their_reason_while_more_are_awaited(
    cluster, monkeypatch, capsys
):
    from trompe.ray_jobs.pool import Pool

    monkeypatch.setattr("trompe.ray_jobs.cluster.started_here", lambda: False)
    failing = job(lambda rows, gpu: lambda items: 1 / 0, 100)
    with closing(Pool(3)) as pool, pytest.raises(TrompeError, match=r"^No worker.*ZeroDivision"):
        list(pool.run(failing))
    assert "autoscaler for 1 more GPU" in capsys.readouterr().err


def test_a_request_with_no_room_fails_with_the_reason(pool, monkeypatch):
    from trompe.ray_jobs.pool import Pool

    processes_by_gpu(pool, "whole", 2)
    monkeypatch.setattr("trompe.ray_jobs.capacity.WAIT_SECONDS", 2)
    with closing(Pool()) as other, pytest.raises(TrompeError, match="0 of 2 GPUs are free"):
        list(other.run(job(Echo(), 8)))


def test_the_private_cluster_runs_no_api_server(cluster):
    import psutil

    children = psutil.Process().children()
    commands = [" ".join(child.as_dict(["cmdline"], ad_value=[])["cmdline"]) for child in children]
    assert any("raylet" in command for command in commands)
    assert not any("dashboard/dashboard.py" in command for command in commands)
