from types import SimpleNamespace

import pytest

from trompe.io.hardware import WorkerRequirements
from trompe.ray_jobs import gradual
from trompe.ray_jobs.backlog import Job


@pytest.fixture
def run(monkeypatch):
    """Runs jobs of (rows, seconds a row) on a pretend clock. Returns the rows that Ray got."""
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(gradual, "time", clock)

    def job(rows, seconds):
        def work(items):
            clock.now += seconds * len(items) + 60 * (items[0] == 0)  # the first batch compiles
            return items

        return Job(lambda *_: work, range(rows), rows, WorkerRequirements("none", 100, 1))

    def run(actors, *jobs):
        starts, on_ray = [], []

        def start_pool():
            starts.append(clock.now)
            return SimpleNamespace(run=on_pool)

        def on_pool(job):
            items = list(job.items)
            assert len(items) == job.count
            on_ray.append(job.count)
            yield items

        runner = gradual.Gradual(start_pool, actors)
        for rows, seconds in jobs:
            done = [item for batch in runner.run(job(rows, seconds)) for item in batch]
            assert done == list(range(rows))
        assert len(starts) == bool(on_ray)
        return on_ray

    return run


@pytest.mark.parametrize("actors", [2, 64])
def test_a_short_job_never_starts_ray_however_slow_its_first_batch(run, actors):
    assert run(actors, (2400, 0.001)) == []


def test_more_cores_make_ray_worth_starting_for_less_work(run):
    assert run(2, (15_000, 0.001)) == []
    assert run(64, (15_000, 0.001))[0] > 12_000


def test_a_long_job_moves_after_a_few_batches_and_later_jobs_follow(run):
    first, second = run(2, (100_000, 0.001), (5, 0.001))
    assert first > 99_000
    assert second == 5


def test_a_long_series_of_short_jobs_moves_too(run):
    assert sum(run(64, *[(2000, 0.001)] * 10)) > 12_000
