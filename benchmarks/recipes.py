"""The recipes that need no model: their cost on one core, and whether they do what they claim.

OMP_NUM_THREADS=1 python -m benchmarks.recipes speed cues    # about a minute
python -m benchmarks.recipes siglip [--scenes DIR]           # ten minutes, with [eval]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from datasets import load_dataset

import trompe
from trompe.cli import main as command
from trompe.generators.illusion.visibility import grey
from trompe.generators.worker import Worker
from trompe.spec import read_spec

MAX_MILLISECONDS = {"IN_photo": 250, "IN_plate": 20, "IN_orientation": 20, "IN_contour": 20}
MAX_CORRELATION = 0.1


def speed(_):
    """For the planned row, its picture, its visibility and its PNG."""
    cv2.setNumThreads(1)
    for preset, target in MAX_MILLISECONDS.items():
        times = {}
        for size in (512, 256, 1024):
            (subset,) = read_spec([preset], {"size": size})
            rows = subset.sample(30 if preset == "IN_photo" else 160)
            worker, batch = (
                Worker(subset.generator, 1, False),
                subset.generator.requirements().batch,
            )
            worker(rows[:2])
            began = time.process_time()
            for start in range(0, len(rows), batch):
                worker(rows[start : start + batch])
            times[size] = 1000 * (time.process_time() - began) / len(rows)
        listed = ", ".join(f"{ms:.1f} ms at {size} px" for size, ms in times.items())
        print(f"{preset}: {listed} (target {target} ms at 512 px)")


def cues(_):
    """Over a whole preset: the correlation of the mask with the image, turned grey and shrunk."""
    for preset in list(MAX_MILLISECONDS)[1:]:
        (subset,) = read_spec([preset], {})
        found = {32: [], 64: []}
        for row in subset.generator.renderer(False, 1).draw(list(subset.rows())):
            for side, values in found.items():
                small = (
                    cv2.resize(grey(row[name]), (side, side), interpolation=cv2.INTER_AREA).ravel()
                    for name in ("image", "mask")
                )
                values.append(abs(np.corrcoef(*small)[0, 1]))
        listed = (
            f"{np.mean(r):.3f}, at most {max(r):.3f}, at {side} px" for side, r in found.items()
        )
        print(f"{preset}: {'; '.join(listed)} (target {MAX_CORRELATION})")


def siglip(options):
    """The published effect: the scene is named, until shrinking the image reveals the shape."""
    with tempfile.TemporaryDirectory() as folder:
        data, run = f"{folder}/data", Path(folder, "run")
        settings = {"scenes": options.scenes, "signal": options.signal}
        trompe.build(
            "IN_photo", out=data, seed=options.seed, limit=256 * len(options.signal), **settings
        )
        rows = load_dataset(data, "IN_photo", split="test")
        misses = np.abs(np.subtract(rows["visibility"], rows["signal"]))
        print(f"Visibility is {misses.mean():.3f} from the signal, and {misses.max():.3f} at most")
        model = "--model=clip:google/siglip-base-patch16-224"
        command(["eval", data, "IN_photo", model, "--view=plain,shrink:32", f"--out={run}"])
        for condition in json.loads((run / "metrics.json").read_text())["conditions"]:
            for row in condition["breakdown"]:
                if row["factor"] in ("signal", "scene"):
                    recalls = f"shape {row['shape_recall']:.0%}, scene {row['scene_recall']:.0%}"
                    print(f"{condition['view']}, {row['factor']} {row['level']}: {recalls}")
    print(
        "Targets at 0.7: plain, shape at most 25% and scene at least 70%; shrunk, 25 points more."
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, cues, siglip)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--scenes", help="a folder of photographs; default: ours")
    parser.add_argument("--signal", type=float, nargs="+", default=[0.6, 0.7, 0.8])
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    for name in given.parts:
        parts[name](given)
