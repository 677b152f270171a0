"""Begins in this process, and moves to Ray only if that will save time.

The choice rests on the measured speed of the job itself, so it needs no estimate from a generator.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from trompe.ray_jobs.backlog import Job, Runner
from trompe.ray_jobs.in_process import InProcess

RAY_START_SECONDS = 6
# About this much of a core goes to the driver and Ray, or was already encoding PNGs here.
DRIVER_CORES = 0.6
# A shorter sample of a job's speed may be mostly chance.
MIN_SAMPLE_SECONDS = 0.3


def seconds_on_ray(seconds_here: float, actors: int) -> float:
    """Roughly how long a private Ray takes over work that this process would do in that time."""
    return RAY_START_SECONDS + seconds_here / max(actors - DRIVER_CORES, 1)


class Gradual:
    """`start_pool` starts Ray, which has room for `actors`. From then on it gets every job."""

    def __init__(self, start_pool: Callable[[], Runner], actors: int) -> None:
        self._start_pool, self._actors = start_pool, actors
        self._pool: Runner | None = None
        self._earlier_seconds = 0.0

    def run(self, job: Job) -> Iterator[Any]:
        items, timer = iter(job.items), _Timer(job)
        left, is_for_ray = job.count, self._pool is not None

        def while_quicker_here() -> Iterator[Any]:
            nonlocal left, is_for_ray
            for item in items:
                left -= 1
                yield item
                if is_for_ray := left > 0 and self._is_ray_quicker(timer, left):
                    return

        if not is_for_ray:
            yield from InProcess().run(replace(job, start=timer.start, items=while_quicker_here()))
            self._earlier_seconds += timer.seconds
        if is_for_ray:
            self._pool = self._pool or self._start_pool()
            yield from self._pool.run(replace(job, items=items, count=left))

    def _is_ray_quicker(self, timer: "_Timer", left: int) -> bool:
        if timer.seconds < MIN_SAMPLE_SECONDS:
            return False
        # Earlier jobs count too, or a long series of short ones would never move.
        seconds = self._earlier_seconds + left * timer.seconds / timer.items
        return seconds_on_ray(seconds, self._actors) < seconds


class _Timer:
    """Times a job's worker. Its first batch doesn't count, since that imports and compiles."""

    def __init__(self, job: Job) -> None:
        self._job, self._is_warm = job, False
        self.seconds, self.items = 0.0, 0

    def start(self, count: int, gpu: bool) -> Callable[[list[Any]], Any]:
        worker = self._job.start(count, gpu)

        def timed(items: list[Any]) -> Any:
            began = time.perf_counter()
            result = worker(items)
            if self._is_warm:
                self.seconds += time.perf_counter() - began
                self.items += len(items)
            self._is_warm = True
            return result

        return timed
