"""Compares our sampler's images and speed with those of stock diffusers, on random weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw

from trompe.dataset.columns import Row
from trompe.generators.illusion.recipes.diffusion import (
    loading,
    models,
    random_models,
    stock,
    timing,
)
from trompe.generators.illusion.recipes.diffusion.sampler import Sampler
from trompe.generators.illusion.recipes.diffusion.sampling import SAMPLINGS, Sampling
from trompe.generators.illusion.recipes.diffusion.similarity import HALF_PRECISION
from trompe.generators.illusion.recipes.diffusion.tuning import batch_size
from trompe.generators.sources import FOLDER, Source
from trompe.io import hardware

MAX_GREY_LEVELS = 2
CPU_PARITY_SIZE = 64
GPU_PARITY_SIZE = 256
PAPER = SAMPLINGS["paper"]
WARM_UP = Sampling(first_steps=1, second_steps=1)


@dataclass
class StockComparison:
    """What `compare_with_stock` measured. Printing it gives a block to paste into a report."""

    conditions: dict[str, str]
    """The device, software, architecture and size."""
    grey_levels: dict[str, int] = field(default_factory=dict)
    """The largest difference of a pixel in float32, between our image and each of the others."""
    half_precision_distance: float | None = None
    """The layout distance of half precision from float32, on a device that uses it."""
    seconds: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Wall time and CPU time for an image, by "stock" or recipe."""
    method: str = ""
    """How those times were found."""

    def add(self, name: str, seconds: timing.Seconds, images: int) -> None:
        """Records the time that this many images took."""
        wall, cpu = (seconds / images).tolist()
        self.seconds[name] = wall, cpu

    @property
    def ok(self) -> bool:
        """Whether our image matches the stock one, while an image of another mask does not."""
        is_close = (self.half_precision_distance or 0) <= HALF_PRECISION.tolerance
        levels = self.grey_levels
        worst = max(levels["stock"], levels["a batch of one"])
        return is_close and worst <= MAX_GREY_LEVELS < levels["another mask"]

    def __str__(self) -> str:
        lines = [
            ", ".join(f"{name} {value}" for name, value in self.conditions.items()),
            f"Parity {'holds' if self.ok else 'FAILS'}. In float32, the largest difference in grey "
            f"levels ({MAX_GREY_LEVELS} is rounding) from",
            *(f"  {name:16}{levels:4}" for name, levels in self.grey_levels.items()),
        ]
        if self.half_precision_distance is not None:
            lines.append(
                f"Half precision from float32: {self.half_precision_distance:.2g} "
                f"{HALF_PRECISION.unit} ({HALF_PRECISION.tolerance:g} is allowed)"
            )
        lines.append(f"{'':8}{'s/image':>9}{'CPU s':>9}{'× stock':>9}")
        for name, (wall, cpu) in self.seconds.items():
            lines.append(f"  {name:6}{wall:9.2f}{cpu:9.2f}{self.seconds['stock'][0] / wall:9.2f}")
        return "\n".join([*lines, self.method])


def compare_with_stock(
    architecture: str | None = None,
    *,
    size: int | None = None,
    images: int | None = None,
    job_rows: int = 9152,
) -> StockComparison:
    """Draws the same rows with our sampler and with stock diffusers, on the best device.

    It uses neither the network nor Ray. Loading, compiling and warming up are not timed.

    Args:
        architecture: "full" is Stable Diffusion 1.5, needs 6 GB of temporary disk, and is the
            default on a CUDA GPU. Elsewhere it is "narrow", the same layers at a tenth of the
            width, whose speed says little about the full one. "tiny" is for tests.
        size: The side of the timed images, in pixels. By default 1024 on a CUDA GPU, and 512
            elsewhere.
        images: How many whole images to time for each of our recipes. Stock diffusers draws a
            quarter as many. The default is 8 on a GPU. On a CPU, where one image takes minutes,
            the default is to time four denoising steps and estimate the whole from them.
        job_rows: The size of the build to imitate, which decides whether a GPU compiles.

    Returns:
        The differences and the times.

    Example:
        >>> print(compare_with_stock())
    """
    device = hardware.torch_device()
    dtype, on_cuda = loading.best_dtype(device), device.type == "cuda"
    architecture = architecture or ("full" if on_cuda else "narrow")
    size = size or (1024 if on_cuda else 512)
    shape = {"architecture": architecture, "size": f"{size} px"}
    result = StockComparison(loading.describe(device, dtype) | shape)
    with TemporaryDirectory() as scratch, loading.quiet():
        folders = random_models.save(Path(scratch), random_models.ARCHITECTURES[architecture])
        try:
            parity_size = min(size, GPU_PARITY_SIZE if on_cuda else CPU_PARITY_SIZE)
            _measure_parity(result, folders, device, parity_size)
            if images is None and device.type == "cpu":
                _time_steps(result, folders, size)
            else:
                _time_images(result, folders, varied_rows(images or 8, size), job_rows)
        finally:
            loading.release()
    return result


def varied_rows(count: int, size: int) -> list[Row]:
    """Rows for `stock.reproduce` that differ in every column. Every other mask is in colour."""
    scenes = ("Ocean", "Medieval_Village", "a coral reef at noon")
    made = []
    for number in range(count):
        mask = Image.new("RGB" if number % 2 else "L", (size, size), "white")
        circle = (size / 2, size / 2, size * 0.45)
        ImageDraw.Draw(mask).regular_polygon(circle, 3 + number, fill="navy")
        scale, seed = 0.75 + number * 0.35 % 0.9, 2**62 + number
        made.append({"prompt": scenes[number % 3], "mask": mask, "scale": scale, "seed": seed})
    return made


def columns_of(rows: Sequence[Row]) -> tuple[Any, Any, Any, Any]:
    """The same rows as arguments for `Sampler.draw`."""
    fields = [(r["prompt"], np.asarray(r["mask"]), r["scale"], r["seed"]) for r in rows]
    prompts, masks, scales, seeds = zip(*fields, strict=True)
    return prompts, masks, scales, seeds


def load_ours(
    folders: Mapping[str, Path], dtype: torch.dtype, screen: bool = False
) -> models.Models:
    sources = {role: Source(FOLDER, folder) for role, folder in folders.items()}
    return models.load(sources, screen=screen, dtype=dtype)


def load_stock(folders: Mapping[str, Path], device: str, dtype: torch.dtype) -> Any:
    base, controlnet = ((str(folders[role]), None) for role in ("base", "controlnet"))
    vae = (str(folders["vae"]), None) if "vae" in folders else None
    return stock.load(base, controlnet, vae, device=device, dtype=dtype)


def _measure_parity(
    result: StockComparison, folders: Mapping[str, Path], device: torch.device, size: int
) -> None:
    row, other = varied_rows(2, size)
    # A GPU's float32 convolutions would otherwise keep only 10 bits.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        (expected,) = _draw_stock(load_stock(folders, str(device), torch.float32), PAPER, [row])
        sampler = Sampler(load_ours(folders, torch.float32), PAPER, size, rows=1)
        ours, other_mask, _ = _draw(sampler, [row, row | {"mask": other["mask"]}, other])
        (alone,) = _draw(sampler, [row])
    del sampler
    others = {"stock": expected, "a batch of one": alone, "another mask": other_mask}
    for name, pixels in others.items():
        result.grey_levels[name] = int(np.abs(ours.astype(int) - pixels).max())
    if (dtype := loading.best_dtype(device)) != torch.float32:
        (half,) = _draw(Sampler(load_ours(folders, dtype), PAPER, size, rows=1), [row])
        result.half_precision_distance = HALF_PRECISION.distance(ours, half)
    loading.release()


def _time_images(
    result: StockComparison, folders: Mapping[str, Path], rows: list[Row], job_rows: int
) -> None:
    device = hardware.torch_device()
    dtype, size, few = loading.best_dtype(device), rows[0]["mask"].width, rows[::4]
    pipeline = load_stock(folders, str(device), dtype)
    _draw_stock(pipeline, WARM_UP, rows[:1])
    result.add("stock", timing.timed(partial(_draw_stock, pipeline, PAPER, few)), len(few))
    del pipeline
    loaded = load_ours(folders, dtype)
    for name, sampling in SAMPLINGS.items():
        sampler = Sampler(loaded, sampling, size, rows=job_rows)
        # A GPU must see the real shapes to compile them. A CPU only has to page the weights in.
        if device.type == "cuda":
            _draw(sampler, rows[: sampler.batch])
        else:
            _draw(Sampler(loaded, WARM_UP, size, rows=1), rows[:1])
        result.add(name, timing.timed(partial(_draw, sampler, rows)), len(rows))
        result.conditions["batch"] = str(min(len(rows), sampler.batch))
    result.method = f"Timed on whole images: {len(rows)} of each recipe, and {len(few)} of stock."


def _time_steps(result: StockComparison, folders: Mapping[str, Path], size: int) -> None:
    rows = varied_rows(batch_size(torch.device("cpu"), torch.float32, size), size)
    small = varied_rows(1, CPU_PARITY_SIZE)  # enough to page the weights in

    pipeline = load_stock(folders, "cpu", torch.float32)
    _draw_stock(pipeline, WARM_UP, small)
    draw = partial(_draw_stock, pipeline, rows=rows[:1])
    result.add("stock", timing.estimated(draw, pipeline, {"stock": PAPER}, size)["stock"], 1)
    del pipeline, draw

    loaded = load_ours(folders, torch.float32)
    _draw(Sampler(loaded, WARM_UP, CPU_PARITY_SIZE, rows=1), small)

    def draw_ours(sampling: Sampling) -> object:
        return _draw(Sampler(loaded, sampling, size, rows=len(rows)), rows)

    for name, seconds in timing.estimated(draw_ours, loaded, SAMPLINGS, size).items():
        result.add(name, seconds, len(rows))
    result.conditions["batch"] = str(len(rows))
    result.method = "Estimated: each kind of step was timed once, and multiplied by its count."


def _draw(sampler: Sampler, rows: Sequence[Row]) -> list[Any]:
    return [drawing.pixels for drawing in sampler.draw(*columns_of(rows))]


def _draw_stock(pipeline: Any, sampling: Sampling, rows: Sequence[Row]) -> list[Any]:
    return [np.asarray(stock.reproduce(row, pipeline, **sampling.model_dump())) for row in rows]
