"""Finds out which of this machine's GPUs a library can really use."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from trompe.errors import TrompeError
from trompe.ray_jobs.isolated import ProcessFailed, isolated

# Importing torch from a network disk can take minutes.
TIMEOUT_S = 300
ON_CPU_INSTEAD = "The CPU draws instead."


def gpu_problem(
    check: Callable[[], object], gpu: tuple[str, str], timeout_s: float = TIMEOUT_S
) -> str | None:
    """Why `check` fails in a process that sees only this one of `hardware.visible_gpus()`."""
    entry, model = gpu
    try:
        isolated(check, timeout_s, {"CUDA_VISIBLE_DEVICES": entry})
    except ProcessFailed as error:
        return f"GPU {entry} ({model}) can't be used. {error} Reinstall its driver, or reboot."
    except TrompeError as error:
        return str(error)
    return None


def gpu_problems(check: Callable[[], object], gpus: list[tuple[str, str]]) -> list[str]:
    """A message for each GPU that fails `check`. They are checked at the same time."""
    with ThreadPoolExecutor() as threads:
        return list(filter(None, threads.map(lambda gpu: gpu_problem(check, gpu), gpus)))
