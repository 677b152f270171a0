"""Time our recipes beside the stock pipelines, with random weights in the shape of SD 1.5.

    python -m benchmarks.illusion

Needs no download, and 6 GB of temporary disk. Loading and warming up are not timed.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from tests.generators.illusion import tiny_models
from trompe.generators.illusion.recipes.diffusion import models, stock, tuning
from trompe.generators.illusion.recipes.diffusion.sampler import Sampler
from trompe.generators.illusion.recipes.diffusion.sampling import SAMPLINGS, Sampling

SD15 = {
    "text_encoder": {
        "hidden_size": 768,
        "intermediate_size": 3072,
        "num_hidden_layers": 12,
        "num_attention_heads": 12,
    },
    "unet": {},  # diffusers' defaults are this architecture
    "mask_channels": (16, 32, 96, 256),
    "vae": {"block_out_channels": (128, 256, 512, 512), "layers_per_block": 2},
}
WARM_UP = Sampling(first_steps=1, second_steps=1)


@contextmanager
def random_models() -> Iterator[dict[str, Path]]:
    with TemporaryDirectory() as folder, models.quiet():
        yield tiny_models.save(folder, architecture=SD15)


def seconds(work: Callable[[], object], images: int) -> tuple[float, float]:
    """Wall time and this process's CPU time, for each image."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return (time.perf_counter() - wall) / images, (time.process_time() - cpu) / images


def time_stock(folders: dict[str, Path], rows: list[dict[str, Any]]) -> tuple[float, float]:
    device = models.best_device()
    pipeline = tiny_models.load_stock(folders, str(device), models.best_dtype(device))
    stock.reproduce(rows[0], pipeline, **WARM_UP.model_dump())
    paper = SAMPLINGS["paper"].model_dump()
    return seconds(lambda: [stock.reproduce(row, pipeline, **paper) for row in rows], len(rows))


def time_ours(
    loaded: models.Models, recipe: str, rows: list[dict[str, Any]], job: int
) -> tuple[float, float]:
    size, columns = rows[0]["mask"].width, tiny_models.columns(rows)
    sampler = Sampler(loaded, SAMPLINGS[recipe], size, rows=job)
    # A GPU must see the real shapes to compile them. A CPU only has to page the weights in.
    on_gpu = loaded.device.type == "cuda"
    warm = sampler if on_gpu else Sampler(loaded, WARM_UP, size, rows=1)
    list(warm.draw(*tiny_models.columns(rows[: sampler.batch if on_gpu else 1])))
    return seconds(lambda: list(sampler.draw(*columns)), len(rows))


def main() -> None:
    device = models.best_device()
    on_gpu = device.type == "cuda"
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=1024 if on_gpu else 128)
    parser.add_argument("--images", type=int, default=16 if on_gpu else 8, help="for our recipes")
    parser.add_argument("--stock-images", type=int, default=8 if on_gpu else 1)
    parser.add_argument("--job", type=int, default=9152, help="rows in the job; few won't compile")
    options = parser.parse_args()
    rows = tiny_models.rows(max(options.images, options.stock_images), options.size)

    with random_models() as folders:
        times = {"stock": time_stock(folders, rows[: options.stock_images])}
        loaded = tiny_models.load_ours(folders, dtype=models.best_dtype(device))
        for recipe in SAMPLINGS:
            times[recipe] = time_ours(loaded, recipe, rows[: options.images], options.job)

    batch = min(options.images, tuning.batch_size(device, loaded.dtype, options.size))
    print(", ".join(f"{name} {value}" for name, value in loaded.describe().items()))
    print(f"{options.size} px, our batch {batch}, {torch.get_num_threads()} threads\n")
    print(f"{'':6}{'s/image':>9}{'CPU s':>9}   {'speed (by CPU s)':24}target")
    peers = {"paper": "stock", "fast": "paper"}
    targets = {"paper": "2×, at least 1.3×" if on_gpu else "1.05×", "fast": "3×"}
    for name, (wall, cpu) in times.items():
        line = f"{name:6}{wall:9.2f}{cpu:9.2f}"
        if peer := peers.get(name):
            speed = f"{times[peer][0] / wall:.2f}× {peer} ({times[peer][1] / cpu:.2f}×)"
            line += f"   {speed:24}{targets[name]}"
        print(line)


if __name__ == "__main__":
    main()
