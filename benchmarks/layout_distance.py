"""What rounding, and what real changes, do to the measure of `verify --regenerate`.

    python -m benchmarks.layout_distance [FOLDER]

It draws with tiny random models, and disturbs the real illusions in FOLDER if one is given.
"""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image

from trompe.generators.base import mean_difference
from trompe.generators.illusion.recipes.diffusion import benchmark, loading, random_models
from trompe.generators.illusion.recipes.diffusion.sampler import Sampler
from trompe.generators.illusion.recipes.diffusion.similarity import layout_distance

Pairs = Iterator[tuple[str, Any, Any]]


def drawn(folders: dict[str, Path]) -> Pairs:
    def draw(rows: list[Any], dtype: torch.dtype = torch.float32) -> list[Any]:
        sampler = Sampler(benchmark.load_ours(folders, dtype), benchmark.PAPER, 64, rows=1)
        return [drawing.pixels for drawing in sampler.draw(*benchmark.columns_of(rows))]

    rows = benchmark.varied_rows(3, 64)
    pictures, others = draw(rows), {}
    for name in ("seed", "mask", "prompt"):
        changed = [row | {name: rows[at - 1][name]} for at, row in enumerate(rows)]
        others[f"another {name}"] = draw(changed)
    others["float32, alone"] = [draw([row])[0] for row in rows]
    others |= {str(dtype): draw(rows, dtype) for dtype in (torch.float16, torch.bfloat16)}
    for name, some in others.items():
        yield from ((name, *pair) for pair in zip(pictures, some, strict=True))


def disturbed(folder: Path) -> Pairs:
    rng, files = np.random.default_rng(0), sorted(folder.glob("*.png"))
    pictures = [np.asarray(Image.open(f).convert("RGB").resize((1024, 1024))) for f in files]
    for picture in pictures:
        for pixels in (2, 4, 8):
            field = [cv2.resize(rng.normal(size=(32, 32)), (1024, 1024)) for _ in range(2)]
            moved = np.indices((1024, 1024))[::-1] + pixels * np.stack(field) / np.std(field)
            x, y = moved.astype(np.float32)
            warped = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            yield f"details moved by {pixels} px", picture, warped
        for share in (0.02, 0.05):
            blocks = rng.permutation(256).reshape(16, 16, 1) < share * 256
            replaced = np.where(blocks.repeat(64, 0).repeat(64, 1), picture[:, ::-1], picture)
            yield f"{share:.0%} of it replaced", picture, replaced
    yield from (("another picture", *pair) for pair in itertools.combinations(pictures, 2))


def main() -> None:
    found = defaultdict(list)
    with TemporaryDirectory() as scratch, loading.quiet():
        folders = random_models.save(Path(scratch), random_models.ARCHITECTURES["tiny"])
        for name, *pair in itertools.chain(
            drawn(folders), *map(disturbed, map(Path, sys.argv[1:]))
        ):
            found[name].append((layout_distance(*pair), mean_difference(*pair)))
    print(f"{'':24}{'pairs':>6}{'least':>10}{'most':>10}   median grey levels")
    for name, values in found.items():
        distances, levels = np.transpose(values)
        extremes = f"{distances.min():10.2g}{distances.max():10.2g}"
        print(f"{name:24}{len(values):6}{extremes}   {np.median(levels):.2g}")


if __name__ == "__main__":
    main()
