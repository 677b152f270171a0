"""What a job asks of a machine, and what this machine has."""

import itertools
import math
import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from trompe.errors import TrompeError, require

if TYPE_CHECKING:
    import torch

# What one core sustains on Stable Diffusion in float32.
CORE_TFLOPS = 0.07
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
# The first NVIDIA driver that runs each major version of CUDA.
MIN_DRIVER = {"12": 525, "13": 580}
CHOOSE_CPU = "To use the CPU on purpose, set CUDA_VISIBLE_DEVICES=-1."


class GpuError(TrompeError):
    """A library can't use a GPU. The message names the GPU, the cause and the fix."""


@dataclass(frozen=True)
class WorkerRequirements:
    """What one worker needs."""

    gpu: Literal["none", "shared", "whole"]
    """Workers that share a GPU go on without it if they must. Those that need a whole one stop."""
    batch: int
    """Rows in a task: enough to hide the cost of a call, and few enough to lose in a crash."""
    timeout_s: float
    """Seconds without a result after which a worker counts as hung."""
    tflop: float = 0
    """The arithmetic that a model does for one row."""
    seconds: float = 0
    """Roughly how long one core takes over a row that needs no model."""
    without_gpu: str = ""
    """What to suggest to someone whose CPU would have to run the model."""
    check_gpu: Callable[[], object] | None = None
    """Raises a GpuError if the calling process can't use its GPU, as `check_cuda` does.

    It is also called in a new process, so it must be a function of an installed module.
    """

    def cpu_seconds(self, cpus: int | None = None) -> float:
        """Roughly how long the model takes over a row, on that many cores or on this machine's."""
        return self.tflop / (CORE_TFLOPS * (cpus or cores()))

    def on_cpu(self, cpus: int | None = None) -> "WorkerRequirements":
        """Batches of about a minute, and the timeout that a slow CPU needs."""
        if not self.tflop:
            return self
        seconds = self.cpu_seconds(cpus)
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


def nvidia_smi(*arguments: str) -> str:
    """What nvidia-smi prints, which is its complaint if it fails, or "" if it is not installed."""
    if not shutil.which("nvidia-smi"):
        return ""
    return subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True).stdout.strip()


def visible_gpus() -> list[tuple[str, str]]:
    """The NVIDIA GPUs that this process may use, found without initialising CUDA.

    Each is a pair such as ("0", "Tesla T4"): its entry in CUDA_VISIBLE_DEVICES, and its model.
    """
    listed = re.findall(r"^GPU (\d+): (.*?)(?: \(UUID: (.*)\))?$", nvidia_smi("-L"), re.MULTILINE)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not listed:
        return [(index, model) for index, model, _ in listed]

    def model_of(entry: str) -> str:
        models = (name for index, name, uuid in listed if entry == index or uuid.startswith(entry))
        return next(models, "NVIDIA GPU")

    # CUDA stops reading at the first entry that names no device, such as -1.
    entries = itertools.takewhile(
        re.compile(r"\d+|(GPU|MIG)-.+").fullmatch, map(str.strip, visible.split(","))
    )
    return [(entry, model_of(entry)) for entry in entries][: len(listed)]


def gpus() -> int:
    """How many NVIDIA GPUs this process may use."""
    return len(visible_gpus())


def driver_version() -> str:
    """The NVIDIA driver's version, such as "580.65.06"."""
    return nvidia_smi("--query-gpu=driver_version", "--format=csv,noheader").partition("\n")[0]


def driver_problem() -> str | None:
    """The cause and fix, if an NVIDIA driver is running but is too broken to list its GPUs."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    if not (said := re.search("Failed to initialize NVML.*", nvidia_smi("-L"))):
        return None
    return (
        f'nvidia-smi says "{said[0]}". After an update of the driver, reboot; in a container, '
        "restart it."
    )


def gpu_name() -> str:
    """What messages call the first visible GPU, such as "GPU 0 (Tesla T4)"."""
    return next((f"GPU {entry} ({model})" for entry, model in visible_gpus()), "the GPU")


def torch_device() -> "torch.device":
    """The device for model work: the first CUDA GPU, another accelerator such as MPS, or the CPU.

    Raises:
        GpuError: The machine has an NVIDIA GPU that torch can't use. We never fall back to the
            CPU then, which would be about a hundred times slower.

    Example:
        model.to(torch_device())
    """
    import torch

    if gpus() or driver_problem() or torch.cuda.is_available():
        check_cuda()
        return torch.device("cuda", 0)
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def check_cuda() -> None:
    """Runs a kernel on the first visible GPU, or raises a GpuError with the cause and fix."""
    require("illusion", "torch")
    import torch

    # `torch.cuda.is_available` is true even for a GPU that this build has no kernels for.
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add(1).item()
    except Exception as error:  # torch raises AssertionError, RuntimeError and others
        raise GpuError(
            f"torch {torch.__version__} can't use {gpu_name()}: {_cuda_problem(error)} {CHOOSE_CPU}"
        ) from error


def _cuda_problem(error: Exception) -> str:
    import torch

    see = "(see https://pytorch.org/get-started/locally/)"
    if not (cuda := torch.version.cuda):
        return f"it was built without CUDA. Install a CUDA build of torch {see}."
    if problem := driver_problem():
        return problem
    driver = re.match(r"\d+", driver_version())
    needed = MIN_DRIVER.get(cuda.split(".")[0], 0)
    if driver and int(driver[0]) < needed:
        return (
            f"it was built for CUDA {cuda}, which needs NVIDIA driver {needed} or later, and this "
            f"machine has {driver[0]}. Update the driver, or install a build of torch for an "
            f"older CUDA {see}."
        )
    if "no kernel image" in str(error):
        major, minor = torch.cuda.get_device_capability()
        return (
            f"its build for CUDA {cuda} has no kernels for compute capability {major}.{minor}. "
            f"Install a build that has them {see}: for a V100 or older, the one for CUDA 12.6."
        )
    message = str(error).partition("\n")[0].rstrip(".")
    return f"{message}. Check that `nvidia-smi` shows the GPU, and that it has free memory."
