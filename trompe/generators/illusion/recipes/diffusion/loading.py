"""Reads networks from safetensors files, and holds one set of them in each process."""

import gc
import platform
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import diffusers
import torch
import transformers
from safetensors import SafetensorError

from trompe.errors import InputError, TrompeError

T = TypeVar("T")
Folders = Mapping[str, Path]
"""The folder of each part, such as "unet"."""

_held: dict[object, Any] = {}


def load_once(read: Callable[..., T], folders: Folders, *arguments: object, pins: object) -> T:
    """Calls `read`, unless this process still holds its result for these `pins` and arguments."""
    key = (read, *folders.items(), *arguments, pins)
    if key not in _held:
        release()
        try:
            with quiet():
                _held[key] = read(folders, *arguments)
        except torch.OutOfMemoryError as error:
            raise TrompeError(
                "The models do not fit in the GPU's free memory: stop what else uses it, or hide "
                "it with CUDA_VISIBLE_DEVICES."
            ) from error
    models: T = _held[key]
    return models


def release() -> None:
    """Frees the models that `load_once` holds."""
    _held.clear()
    gc.collect()


def load_network(kind: Any, folder: Path, dtype: torch.dtype) -> Any:
    damaged = InputError(
        f"The weights in {folder} are damaged or do not match their config. Download them again."
    )
    try:
        net, report = kind.from_pretrained(
            folder,
            dtype=dtype,
            use_safetensors=True,
            local_files_only=True,
            output_loading_info=True,
        )
    except (OSError, ValueError, SafetensorError) as error:
        raise damaged from error
    # The libraries would only warn, and leave these layers random.
    if report["missing_keys"]:
        raise damaged
    return net.requires_grad_(False)


def best_dtype(device: torch.device) -> torch.dtype:
    # Half precision is slow on most CPUs, and on GPUs from before tensor cores.
    old_gpu = device.type == "cuda" and torch.cuda.get_device_capability(device) < (7, 0)
    return torch.float32 if device.type == "cpu" or old_gpu else torch.float16


def describe(device: torch.device, dtype: torch.dtype) -> dict[str, str]:
    """The hardware and software that pixels depend on. It names no user or host."""
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    else:
        name = f"{device.type.upper()} ({platform.machine()})"
    return {
        "device": name,
        "dtype": str(dtype).removeprefix("torch."),
        **{lib.__name__: str(lib.__version__) for lib in (torch, diffusers, transformers)},
    }


@contextmanager
def quiet() -> Iterator[None]:
    """Keep the libraries' warnings and progress bars off stderr for a while."""
    logs = (diffusers.utils.logging, transformers.utils.logging)
    before = [(log, log.get_verbosity(), log.is_progress_bar_enabled()) for log in logs]
    for log in logs:
        log.set_verbosity_error()
        log.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for log, verbosity, bars in before:
            log.set_verbosity(verbosity)
            if bars:
                log.enable_progress_bar()
