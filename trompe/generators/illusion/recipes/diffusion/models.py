"""The networks in memory, on the best device that this process can see."""

import gc
import platform
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from safetensors import SafetensorError

from trompe.errors import InputError, TrompeError
from trompe.generators.illusion.recipes.diffusion import files
from trompe.generators.illusion.recipes.diffusion.checks import load_tokenizer
from trompe.generators.illusion.recipes.diffusion.tuning import pack_for_cpu
from trompe.generators.sources import Source


@dataclass(frozen=True, eq=False)
class Models:
    """Everything that draws a picture. The last two are None when pictures go unscreened."""

    device: torch.device
    dtype: torch.dtype
    memory_format: torch.memory_format
    scheduler_config: dict[str, Any]
    tokenizer: Any
    text_encoder: Any
    unet: Any
    controlnet: Any
    vae: Any
    safety_checker: Any
    feature_extractor: Any

    def describe(self) -> dict[str, str]:
        """The hardware and software that pixels depend on, fit to be published."""
        if self.device.type == "cuda":
            device = torch.cuda.get_device_name(self.device)
        else:
            device = f"{self.device.type.upper()} ({platform.machine()})"
        return {
            "device": device,
            "dtype": str(self.dtype).removeprefix("torch."),
            **{lib.__name__: str(lib.__version__) for lib in (torch, diffusers, transformers)},
        }


_loaded: dict[tuple[object, ...], Models] = {}


def load(
    sources: Mapping[str, Source], *, screen: bool, dtype: torch.dtype | None = None
) -> Models:
    """Load a set of models, unless it is the one that this process already holds.

    `screen` loads the base's safety checker, if it has one. `dtype` defaults to the device's best.
    """
    device = best_device()
    dtype = dtype or best_dtype(device)
    key = (*sources.items(), screen, dtype)
    if key not in _loaded:
        _loaded.clear()
        gc.collect()
        try:
            with quiet():
                _loaded[key] = _read(files.fetch(sources, screen=screen), device, dtype)
        except torch.OutOfMemoryError as error:
            raise TrompeError(
                "The models do not fit in the GPU's free memory: stop what else uses it, or hide "
                "it with CUDA_VISIBLE_DEVICES."
            ) from error
    return _loaded[key]


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", 0)
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def best_dtype(device: torch.device) -> torch.dtype:
    # Half precision is slow on most CPUs, and on GPUs from before tensor cores.
    old_gpu = device.type == "cuda" and torch.cuda.get_device_capability(device) < (7, 0)
    return torch.float32 if device.type == "cpu" or old_gpu else torch.float16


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


def _read(folders: Mapping[str, Path], device: torch.device, dtype: torch.dtype) -> Models:
    # Channels-last is the layout of tensor cores and of oneDNN, and makes pixels tokens for free.
    memory_format = torch.contiguous_format if device.type == "mps" else torch.channels_last

    # Classes are named here and never looked up from a config, so a model cannot bring code.
    def network(kind: Any, path: Path) -> Any:
        net = _from_safetensors(kind, path, dtype).requires_grad_(False)
        if (
            device.type == "cpu"
            and dtype == torch.float32
            and isinstance(net, diffusers.ModelMixin)
        ):
            pack_for_cpu(net)
        return net.to(device, memory_format=memory_format)

    safety_checker = feature_extractor = None
    if "safety_checker" in folders:
        from diffusers.pipelines.stable_diffusion import StableDiffusionSafetyChecker

        safety_checker = network(StableDiffusionSafetyChecker, folders["safety_checker"])
        feature_extractor = transformers.CLIPImageProcessor.from_pretrained(
            folders["feature_extractor"], local_files_only=True
        )
    return Models(
        device=device,
        dtype=dtype,
        memory_format=memory_format,
        scheduler_config=files.read_config(folders["scheduler"] / "scheduler_config.json"),
        tokenizer=load_tokenizer(folders["tokenizer"]),
        text_encoder=network(transformers.CLIPTextModel, folders["text_encoder"]),
        unet=network(diffusers.UNet2DConditionModel, folders["unet"]),
        controlnet=network(diffusers.ControlNetModel, folders["controlnet"]),
        vae=network(diffusers.AutoencoderKL, folders["vae"]),
        safety_checker=safety_checker,
        feature_extractor=feature_extractor,
    )


def _from_safetensors(kind: Any, folder: Path, dtype: torch.dtype) -> Any:
    damaged = InputError(
        f"The weights in {folder} are damaged or do not match their config: get them again."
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
    return net
