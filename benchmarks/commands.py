"""Each command and function, on usual input and on ten times as much. Linux only; ten minutes.

python -m benchmarks.commands
"""

import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw

from tests.loopback_hub import LoopbackHub

# Run with N = 50 and 500, which are 10,000 and 100,000 slant rows, or 500 and 5,000 masks.
SCALED = """
build slant --set 'repeats={train=0,test=N}' --out slantN
build slant --set 'repeats={train=0,test=N}' --out slantN
verify slantN
push slantN lab/slantN --version 1.0.0
export slantN --out picturesN
audit slantN
eval slantN --model baseline:random --out runs/N
eval slantN --model baseline:random --limit 100 --out runs/fewN
report runs/N
diff slantN slantN
len(trompe.questions("slantN"))
trompe.load("slant", repeats={"train": 0, "test": N})
build IN --masks masksN --dry-run
build IN --masks masksN --dry-run
build IN --masks masksN --scenes Ocean --set scales=1 --set recipe=silhouette --out shapesN
audit shapesN
"""
SINGLE = """
--help
build slant --set repeats.train=5000 --dry-run
build slant --set curvature=convex --limit 1 --set repeats.train=0 --out one
preview slant
build slant --limit 200 --set size=128 --out 128
build slant --limit 200 --set size=512 --out 512
build slant --limit 200 --set size=2048 --out 2048
build slant --out paper
trompe.build("slant", out="function")
build slant --set 'fov={min=5,max=60}' --set repeats.train=100 --set repeats.test=20 --out ranges
[row["id"] for row, _ in zip(trompe.stream("slant"), range(2400))]
build slant_controlled --out controlled
build slant_textures --out textures
build IN --set recipe=silhouette --out silhouettes
build IN --set recipe=textured --limit 200 --out textured
build slant_pairs --out pairs
build slant_cues --out cues
build IN_photo --limit 64 --out photo
build IN_plate --out plate
threshold pairs --model baseline:ideal --out runs/threshold
[row["id"] for row, _ in zip(trompe.questions("slant_pairs", endless=True), range(2400))]
doctor
"""


def measure(line, environment):
    """Seconds, and the most MB that the process held, less its maps of files and its actors."""
    is_python = "trompe." in line
    words = ["-c", f"import trompe; {line}"] if is_python else ["-m", "trompe", *shlex.split(line)]
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, *words], env=environment, stdout=log, stderr=log
        )
        while process.poll() is None:
            with suppress(OSError, TypeError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, int(re.search(r"RssAnon:\s+(\d+)", status)[1]) / 1e3)
            time.sleep(0.02)
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read().decode())
    return f"{time.perf_counter() - began:7.2f} s {peak:5.0f} MB"


def write_masks(folder, count):
    for number in range(count):
        image = Image.new("L", (256, 256), 255)
        circle = (128, 128, random.uniform(40, 110))
        ImageDraw.Draw(image).regular_polygon(circle, 3 + number % 7, number, fill=0)
        (folder / str(number % 50)).mkdir(parents=True, exist_ok=True)
        image.save(folder / str(number % 50) / f"{number}.png", compress_level=1)


def main():
    with tempfile.TemporaryDirectory() as folder, LoopbackHub(Path(folder, "hub")) as hub:
        os.chdir(folder)
        for size in (50, 500):
            write_masks(Path(f"masks{size}"), 10 * size)
        for line in SCALED.strip().splitlines():
            sized = (re.sub(r"(?<!I)N\b", size, line) for size in ("50", "500"))
            print(*(measure(one, hub.env) for one in sized), f" {line}", flush=True)
        for line in SINGLE.strip().splitlines():
            print(measure(line, hub.env), f" {line}", flush=True)


if __name__ == "__main__":
    main()
