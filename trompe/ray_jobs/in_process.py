"""The same worker, with no Ray."""

from collections.abc import Iterator
from typing import Any

from trompe.io import hardware
from trompe.ray_jobs.backlog import MAX_FAILURES, Backlog, Job, no_worker_error, notice, reason_of
from trompe.ray_jobs.gpu_checks import ON_CPU_INSTEAD


class InProcess:
    def run(self, job: Job) -> Iterator[Any]:
        gpu = _use_gpu(job.requirements)
        worker = job.start(job.count, gpu)
        backlog = Backlog(job.items)
        batch = (job.requirements if gpu else job.requirements.on_cpu()).batch
        failures, succeeded = 0, False
        while task := backlog.take(batch):
            try:
                result = worker(task.items)
            except Exception as error:
                failures += 1
                if failures > MAX_FAILURES and not succeeded:
                    raise no_worker_error(reason_of(error)) from error
                backlog.record_failure(task, reason_of(error))
            else:
                succeeded = True
                yield result
        yield from backlog.failures()


def _use_gpu(requirements: hardware.WorkerRequirements) -> bool:
    if requirements.gpu == "none" or not hardware.gpus():
        return False
    try:
        if requirements.check_gpu:
            requirements.check_gpu()
    except hardware.GpuError as error:
        if requirements.gpu == "whole":
            raise
        notice(f"{error} {ON_CPU_INSTEAD}")
        return False
    return True
