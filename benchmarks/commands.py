"""Each command on small and large input, and what a row costs the driver. About three minutes.

python -m benchmarks.commands
"""

import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw

from tests.loopback_hub import LoopbackHub

COMMANDS = """
--help
build slant --set repeats.train=5000 --dry-run
build slant --set curvature=convex --limit 1 --set repeats.train=0 --out one
preview slant
build slant --limit 200 --set size=128 --out 128
build slant --limit 200 --set size=2048 --out 2048
build slant_controlled --out controlled
build slant_textures --out textures
build IN --set recipe=silhouette --out silhouettes
build IN --set recipe=textured --limit 200 --out textured
build IN --masks masks --dry-run
build IN --masks masks --dry-run
build slant --out small
build slant --set repeats.train=120 --out large
build slant --set repeats.train=120 --out large
verify small
verify large
push small lab/small --version 1.0.0
push large lab/large --version 1.0.0
export small --out small-pictures
export large --out large-pictures
audit small
audit large
eval small --split train --model baseline:random --out runs/small
eval large --split train --model baseline:random --out runs/large
report runs/large
"""


def timed(command, environment):
    began = time.perf_counter()
    words = [sys.executable, "-m", "trompe", *shlex.split(command)]
    subprocess.run(words, env=environment, capture_output=True, check=True)
    return time.perf_counter() - began


def write_masks(folder, count):
    for number in range(count):
        image = Image.new("L", (256, 256), 255)
        circle = (128, 128, random.uniform(40, 110))
        ImageDraw.Draw(image).regular_polygon(circle, 3 + number % 7, number, fill=0)
        (folder / str(number % 50)).mkdir(parents=True, exist_ok=True)
        image.save(folder / str(number % 50) / f"{number}.png", compress_level=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, LoopbackHub(Path(folder, "hub")) as hub:
        os.chdir(folder)
        write_masks(Path("masks"), 5000)
        for command in COMMANDS.strip().splitlines():
            print(f"{timed(command, hub.env):6.2f} s  {command}", flush=True)
