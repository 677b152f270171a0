"""The measurements that `--benchmark` adds. Each runs in a process of its own."""

import time
from itertools import islice

from trompe.doctor.findings import Finding, ok
from trompe.errors import TrompeError, require
from trompe.io import hardware

WARM_UP_ROWS = 20
TIMED_ROWS = 400


def slant_speed() -> Finding:
    """How fast one worker draws and encodes the preset `slant`."""
    from trompe.generators.slant.gl.context import shared_context
    from trompe.generators.worker import Worker
    from trompe.spec import read_subset

    gpu = hardware.gpus() > 0
    try:
        device = shared_context(gpu).description["device"]
    except TrompeError as error:
        return Finding("missing", str(error))
    subset = read_subset("slant", None, {})
    worker, rows = Worker(subset.generator, TIMED_ROWS, gpu), subset.rows()
    worker(list(islice(rows, WARM_UP_ROWS)))
    timed = list(islice(rows, TIMED_ROWS))
    began = time.perf_counter()
    worker(timed)
    rate = len(timed) / (time.perf_counter() - began)
    return ok(f"{rate:,.0f} images a second at {subset.generator.size} px, one worker, on {device}")


def diffusion() -> Finding:
    """Compares our sampler's pixels and speed with those of stock diffusers, on random weights."""
    try:
        require("illusion", "torch", "diffusers", "transformers")
    except TrompeError as error:
        return Finding("missing", str(error), public=True)
    from trompe.generators.illusion.recipes.diffusion.benchmark import compare_with_stock

    result = compare_with_stock()
    if result.ok:
        return ok(str(result))
    fix = "trompe's images differ from those of stock diffusers here. Please report this output."
    return Finding("broken", f"{result}\n{fix}", public=True)
