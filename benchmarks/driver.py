"""The most rows a second that one driver takes, from actors that only pretend to draw.

python -m benchmarks.driver
"""

import contextlib
import io
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from trompe import pipeline
from trompe.builders.folder import Folder
from trompe.generators.illusion.generator import Illusion
from trompe.generators.png import png
from trompe.generators.slant.generator import Slant
from trompe.io.hardware import WorkerRequirements
from trompe.ray_jobs.executor import Executor
from trompe.spec import read_spec


class Canned:
    environment = {}

    def __init__(self, drawn):
        self._drawn = drawn

    def draw(self, rows):
        return (dict(self._drawn) for _ in rows)


def padded(size):
    return png(np.zeros((8, 8), np.uint8)) + os.urandom(size)


class CannedSlant(Slant):
    def renderer(self, gpu, rows):
        return Canned({"image": padded(self.row_bytes())})


class CannedIllusion(Illusion):
    def renderer(self, gpu, rows):
        measured = {"boxes": [], "visibility": 0.0, "attempt": 0, "redrawn_for": "", "seed": 0}
        return Canned({"image": padded(1_600_000), "mask": padded(12_000), **measured})

    def requirements(self):
        return WorkerRequirements("none", batch=8, timeout_s=600)

    def row_bytes(self):
        return 1_612_000


def plain_write(rows, row_bytes):
    """Rows a second that the disk takes, with no format and no hashing."""
    row = os.urandom(row_bytes)
    with tempfile.TemporaryFile() as file:
        began = time.perf_counter()
        file.writelines(row for _ in range(rows))
        os.fsync(file.fileno())
        return rows / (time.perf_counter() - began)


def measure(preset, kind, **settings):
    """Timed from the first batch, which leaves out Ray's start, to the finished folder."""
    (subset,) = read_spec([preset], settings)
    subset = replace(subset, generator=kind.model_construct(**dict(subset.generator)))
    marks, rows = [], subset.size()

    def mark(_, left):
        if left < rows:
            marks.append((time.perf_counter(), time.process_time()))

    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stderr(io.StringIO()):
        pipeline.build([subset], Folder(Path(out)), Executor(workers=1), False, mark)
        end = time.perf_counter()
    (first, first_cpu), (_, last_cpu) = marks[0], marks[-1]
    disk = plain_write(rows, subset.generator.row_bytes())
    print(
        f"{preset}: {rows / (end - first):,.0f} rows/s in all. A row takes "
        f"{1e6 * (last_cpu - first_cpu) / rows:,.0f} µs of the driver's CPU time, in all its "
        f"threads. Writing the same bytes to one file and flushing it gives {disk:,.0f} rows/s."
    )


def main():
    measure("slant", CannedSlant, repeats={"train": 1000, "test": 0})
    measure("IN", CannedIllusion, recipe="silhouette", limit=2000)


if __name__ == "__main__":
    from benchmarks import driver  # so that the actors can import the classes by name

    driver.main()
