"""What a job asks of a machine, and what this machine has."""

import math
import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

# What one core sustains on Stable Diffusion in float32.
CORE_TFLOPS = 0.07
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@dataclass(frozen=True)
class WorkerRequirements:
    """What one worker needs."""

    gpu: Literal["none", "shared", "whole"]
    batch: int
    """Rows a task: enough to hide the cost of a call, few enough to lose in a kill."""
    timeout_s: float
    """Seconds of silence after which a worker counts as hung."""
    tflop: float = 0
    """What a model spends on a row."""
    seconds: float = 0
    """Roughly what a core spends on a row that needs no model."""
    without_gpu: str = ""
    """What to suggest to someone whose CPU would have to run the model."""

    def on_cpu(self) -> "WorkerRequirements":
        """Batches of about a minute, and the timeout that a slow CPU needs."""
        if not self.tflop:
            return self
        seconds = self.tflop / (CORE_TFLOPS * cores())
        batch = min(self.batch, max(1, int(60 / seconds)))
        return replace(self, batch=batch, timeout_s=self.timeout_s + 100 * batch * seconds)


def cores() -> int:
    """The cores that this process may run on, and that its container has time for."""
    count = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    with suppress(OSError, ValueError):  # there is no such file, or its quota is "max"
        quota, period = map(int, CPU_QUOTA.read_text().split())
        count = min(count, math.ceil(quota / period))
    return count


def gpus() -> int:
    """The NVIDIA GPUs that this process may use, counted without initialising CUDA."""
    if not shutil.which("nvidia-smi"):
        return 0
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    count = sum(line.startswith("GPU ") for line in listing.splitlines())
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return count
    names = [name for name in visible.split(",") if name.strip() not in ("", "-1", "NoDevFiles")]
    return min(count, len(names))
