"""Compare `paper` with the stock pipelines, with Stable Diffusion 1.5's shape and the real VAE.

    python -m benchmarks.illusion_parity

The other weights are random. Fails if float32 differs from stock by more than 2 grey levels.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.illusion import random_models
from tests.generators.illusion import tiny_models
from trompe.generators.illusion.recipes.diffusion import files, models, stock
from trompe.generators.illusion.recipes.diffusion.sampler import Sampler
from trompe.generators.illusion.recipes.diffusion.sampling import SAMPLINGS
from trompe.generators.illusion.weights import fetch, pin_commit
from trompe.generators.sources import Source

VAE = "stabilityai/sd-vae-ft-mse"
TOLERANCE = 2
PAPER = SAMPLINGS["paper"]


def draw_stock(folders: dict[str, Path], rows: list[dict[str, Any]], dtype: torch.dtype) -> Any:
    pipeline = tiny_models.load_stock(folders, str(models.best_device()), dtype)
    return np.array([stock.reproduce(row, pipeline, **PAPER.model_dump()) for row in rows], int)


def draw_ours(loaded: models.Models, rows: list[dict[str, Any]], batch: int) -> Any:
    sampler = Sampler(loaded, PAPER, rows[0]["mask"].width, rows=len(rows))
    sampler.batch = batch
    return np.array([picture.pixels for picture in sampler.draw(*tiny_models.columns(rows))], int)


def compare(folders: dict[str, Path], rows: list[dict[str, Any]], dtype: torch.dtype) -> int:
    """Print the differences in one dtype, and return the largest from stock."""
    reference = draw_stock(folders, rows, dtype)
    loaded = tiny_models.load_ours(folders, dtype=dtype)
    # The last row shows that the comparison can tell when the ControlNet's input is wrong.
    drawn = draw_ours(loaded, [*rows, rows[0] | {"mask": rows[1]["mask"]}], len(rows) + 1)
    together, other_mask = drawn[:-1], drawn[-1]
    differences = {
        "from stock": np.abs(together - reference),
        f"batch {len(drawn)} from batch 1": np.abs(together - draw_ours(loaded, rows, 1)),
        "with another mask": np.abs(together[0] - other_mask),
    }
    print(", ".join(f"{name} {value}" for name, value in loaded.describe().items()))
    print(f"{np.isin(reference, (0, 255)).mean():.1%} of values are clipped. In grey levels:")
    for name, difference in differences.items():
        print(f"  {name:22} largest {difference.max():3}   mean {difference.mean():.5f}")
    return int(differences["from stock"].max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=128)
    rows = tiny_models.rows(2, parser.parse_args().size)
    torch.backends.cudnn.allow_tf32 = False  # or a GPU's float32 convolutions keep only 10 bits
    vae = fetch(pin_commit(Source(VAE)), files.NETWORK)
    with random_models() as folders:
        folders["vae"] = vae
        largest = compare(folders, rows, torch.float32)
        if torch.cuda.is_available():
            compare(folders, rows, torch.float16)
    sys.exit(largest > TOLERANCE)


if __name__ == "__main__":
    main()
