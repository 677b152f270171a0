"""Times `trompe build slant` beside two plain scripts. Linux only; about five minutes.

python -m benchmarks.slant
"""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import psutil

from benchmarks import slant_peers

CORES = sorted(os.sched_getaffinity(0))


def build(rows, cores, *options):
    """Seconds from the command to a finished folder, and the peak MB of all its processes."""
    if rows != 2400:
        options += (f"--set=repeats={{train = {max(rows // 200, 1)}, test = 0}}", f"--limit={rows}")
    with tempfile.TemporaryDirectory() as out:
        began, peak = time.perf_counter(), 0
        command = psutil.Popen(
            [sys.executable, "-m", "trompe", "build", "slant", "--out", out, *options],
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, CORES[:cores]),
        )
        while True:
            with suppress(psutil.Error):
                family = [command, *command.children(recursive=True)]
                peak = max(peak, sum(process.memory_full_info().pss for process in family))
                if command.wait(2) != 0:
                    raise SystemExit("The build failed.")
                return time.perf_counter() - began, peak / 1e6


def on_one_core(peer, count):
    """Seconds an image, once imports and caches are warm."""
    os.sched_setaffinity(0, CORES[:1])
    peer(2)
    began = time.perf_counter()
    peer(count)
    return (time.perf_counter() - began) / count


def main():
    peers = []

    def line(name, seconds, note=""):
        speed = f"{min(peers) / seconds:>9.1f}×  {note}" if note else ""
        print(f"{name:<44}{1000 * seconds:>9.2f} ms{speed}", flush=True)

    print(f"{'':<44}{'an image':>12}{'best peer':>10}")
    for name, peer in (
        ("NumPy ray caster, 1 core", slant_peers.ray_caster),
        ("textured pyrender + from_generator, 1 core", slant_peers.texture_mapped),
    ):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            peers.append(fresh.submit(on_one_core, peer, 100).result())
        line(name, peers[-1])
    first, paper, no_ray = (
        statistics.median(build(rows, 2, *options)[0] for _ in range(3))
        for rows, *options in ((1,), (2400,), (2400, "--workers=0"))
    )
    _, small = build(10_000, 2)
    one, _ = build(100_000, 1)
    line("trompe, 100,000 rows, 1 core", one / 100_000, "target 2×")
    two, large = build(100_000, 2)
    line("trompe, 100,000 rows, 2 cores", two / 100_000, f"{one / two:.2f}× one core; target 1.7×")
    print(f"The smallest build, of one pair: {first:.2f} s; target 1.2 s")
    print(f"The paper's 2,400 rows: {paper:.1f} s, or {no_ray:.1f} s with --workers 0; target 4 s")
    print(f"Peak memory: {small:,.0f} MB for 10,000 rows, and {large:,.0f} MB for 100,000")


if __name__ == "__main__":
    main()
