"""Workers that misbehave on cue, in a module that actors can import."""

import os
import resource
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from trompe.io.hardware import GpuError, gpu_name


@dataclass
class Echo:
    """Answers with its items, its process and the GPUs that it sees."""

    crash_on: object = None
    hang_once: Path | None = None
    broken_gpu: str | None = None
    seconds: float = 0.02

    def __call__(self, share, gpu):
        return self.work

    def work(self, items):
        visible = os.environ["CUDA_VISIBLE_DEVICES"]
        if self.crash_on in items:
            os._exit(1)
        if visible == self.broken_gpu:
            raise RuntimeError("uncorrectable ECC error")
        if self.hang_once and not self.hang_once.exists():
            self.hang_once.touch()
            time.sleep(600)
        time.sleep(self.seconds)
        return items, os.getpid(), visible


def cannot_start(share, gpu):
    raise RuntimeError("no driver")


def fail_on_any_gpu():
    raise GpuError(f"no use of {gpu_name()}.")


def fail_on_gpu_1():
    if os.environ["CUDA_VISIBLE_DEVICES"] == "1":
        fail_on_any_gpu()


def segfault():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(os.getpid(), signal.SIGSEGV)


def hang():
    time.sleep(600)
