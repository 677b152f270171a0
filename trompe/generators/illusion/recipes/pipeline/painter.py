"""Loads a ControlNet pipeline of diffusers part by part, and calls it once for each row."""

import inspect
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from PIL import Image
from safetensors import SafetensorError

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.generators.base import Pixels
from trompe.generators.illusion import weights
from trompe.generators.illusion.recipes.base import SubsetSettings
from trompe.generators.illusion.recipes.diffusion import checks, files, loading
from trompe.generators.illusion.recipes.diffusion.loading import Folders
from trompe.generators.illusion.recipes.diffusion.screening import (
    Drawing,
    SafetyChecker,
    load_checker,
    screened,
)
from trompe.generators.illusion.recipes.pipeline import Pipeline
from trompe.io import hardware


class PipelinePainter:
    def __init__(self, recipe: Pipeline, settings: SubsetSettings) -> None:
        device, sources = hardware.torch_device(), settings.sources()
        pins, lora = tuple(sources.items()), None
        if source := sources.pop("lora", None):
            lora = weights.fetch(source, [recipe.lora_file]) / recipe.lora_file, recipe.lora_scale
        folders = files.fetch(sources, screen=settings.safety_checker)
        dtype = loading.best_dtype(device)
        if dtype == torch.float16 and "transformer" in folders:  # these overflow in float16
            dtype = torch.bfloat16
        self._recipe = recipe
        self._pipeline, self._checker = loading.load_once(
            _read, folders, lora, device, dtype, pins=pins
        )
        self.environment = loading.describe(device, dtype) | {
            "pipeline": type(self._pipeline).__name__,
            "safety checker": "on" if self._checker else "off",
        }

    def paint(
        self, rows: Sequence[Row], controls: Sequence[Pixels], seeds: Sequence[int]
    ) -> Iterator[Drawing]:
        arguments = inspect.signature(self._pipeline).parameters
        mask_as = "control_image" if "control_image" in arguments else "image"
        for row, control, seed in zip(rows, controls, seeds, strict=True):
            with loading.quiet():
                (image,) = self._pipeline(
                    prompt=row["prompt"],
                    negative_prompt=self._recipe.negative_prompt,
                    num_inference_steps=self._recipe.steps,
                    guidance_scale=self._recipe.guidance,
                    controlnet_conditioning_scale=float(row["scale"]),
                    height=len(control),
                    width=len(control),
                    generator=torch.Generator().manual_seed(seed),
                    output_type="pt",
                    **{mask_as: Image.fromarray(control).convert("RGB")},
                ).images
            yield screened(image, self._checker)


def class_of(part: str, folders: Folders) -> Any:
    """The class that the model names for a part. It must be one of the two libraries' own."""
    if part in ("controlnet", "vae"):
        name = files.read_config(folders[part] / "config.json").get("_class_name")
    else:
        name = files.read_config(folders["base"] / files.INDEX)[part][-1]
    library, parent = {
        "scheduler": (diffusers, diffusers.SchedulerMixin),
        "tokenizer": (transformers, transformers.PreTrainedTokenizerBase),
        "text_encoder": (transformers, transformers.PreTrainedModel),
    }.get(part.rstrip("_23"), (diffusers, diffusers.ModelMixin))
    kind = getattr(library, str(name), None)
    if not (isinstance(kind, type) and issubclass(kind, parent)):
        raise InputError(
            f"The {part} in {folders[part]} is a {name}, which {library.__name__} "
            f"{library.__version__} doesn't have. trompe runs no code from a model."
        )
    return kind


def _read(
    folders: Folders, lora: tuple[Path, float] | None, device: torch.device, dtype: torch.dtype
) -> tuple[Any, SafetyChecker | None]:
    # Every part is handed over, if only as None, so diffusers imports nothing that a model names.
    index = files.read_config(folders["base"] / files.INDEX)
    parts: dict[str, Any] = {part: None for part in index if isinstance(index[part], list)}
    for part in folders.keys() - {"base", *files.CHECKER_PARTS}:
        kind = class_of(part, folders)
        if issubclass(kind, torch.nn.Module):
            parts[part] = loading.load_network(kind, folders[part], dtype)
        elif issubclass(kind, diffusers.SchedulerMixin):
            parts[part] = kind.from_pretrained(folders[part], local_files_only=True)
        else:
            parts[part] = checks.load_tokenizer(folders[part], kind)
    try:
        pipeline = diffusers.AutoPipelineForText2Image.from_pretrained(
            folders["base"], **parts, add_watermarker=False, local_files_only=True
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"diffusers can't make a ControlNet pipeline of model.base: {error}"
        ) from error
    pipeline.set_progress_bar_config(disable=True)
    if lora:
        _add_lora(pipeline, *lora)
    return pipeline.to(device), load_checker(folders, device, dtype)


def _add_lora(pipeline: Any, file: Path, scale: float) -> None:
    try:
        pipeline.load_lora_weights(
            file.parent, weight_name=file.name, adapter_name="lora", use_safetensors=True
        )
        # Loading only warns of a LoRA that matches no layer, and this raises ValueError for it.
        pipeline.set_adapters("lora", scale)
    except (OSError, RuntimeError, ValueError, SafetensorError) as error:
        raise InputError(
            f"The LoRA in {file} does not fit model.base. Use one that was made for that model."
        ) from error
