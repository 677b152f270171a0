"""The same worker, with no Ray."""

from collections.abc import Iterator
from typing import Any

from trompe.io import hardware
from trompe.ray_jobs.backlog import MAX_FAILURES, Backlog, Job, no_worker_error, reason_of


class InProcess:
    def run(self, job: Job) -> Iterator[Any]:
        gpu = job.requirements.gpu != "none" and hardware.gpus() > 0
        worker = job.start(job.count, gpu)
        backlog = Backlog(job.given(gpu))
        failures, succeeded = 0, False
        while task := backlog.take():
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
