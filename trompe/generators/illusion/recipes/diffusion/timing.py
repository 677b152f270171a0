"""Times a diffusion recipe, either on whole images or from a few of their steps."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trompe.generators.illusion.recipes.diffusion.sampling import Sampling

Seconds = NDArray[np.float64]
"""Wall time and CPU time."""

ONE_OF_EACH_STEP = Sampling(first_steps=2, second_steps=2, guided_fraction=0.5)
"""In each pass, one step with guidance and then one without."""


def timed(draw: Callable[[], object]) -> Seconds:
    """How long a call of `draw` takes."""
    began = _now()
    draw()
    return _now() - began


def estimated(
    draw: Callable[[Sampling], object], models: Any, samplings: Mapping[str, Sampling], size: int
) -> dict[str, Seconds]:
    """How long `draw` would take with each of `samplings`, from one call with four steps.

    Each kind of step is timed once, and counted as often as a sampling runs it. The rest of the
    call, such as decoding, counts once. This works only on a CPU, since a GPU runs asynchronously.

    Args:
        draw: Draws one batch with the sampling that it is given.
        models: What `draw` uses: our `Models`, or a pipeline of diffusers.
        samplings: The samplings to estimate, by name.
        size: The side of the images, in pixels.
    """
    starts: list[Seconds] = []
    ends: list[Seconds] = []
    first, last = models.controlnet.conv_in, models.unet.conv_out
    with ExitStack() as hooks:
        hooks.enter_context(first.register_forward_pre_hook(lambda *_: starts.append(_now())))
        hooks.enter_context(last.register_forward_hook(lambda *_: ends.append(_now())))
        total = timed(lambda: draw(ONE_OF_EACH_STEP))
    steps = np.subtract(ends, starts)
    rest = total - steps.sum(axis=0)
    return {name: rest + _step_counts(one, size) @ steps for name, one in samplings.items()}


def _step_counts(sampling: Sampling, size: int) -> NDArray[np.int64]:
    return np.ravel([(one.guided, one.steps - one.guided) for one in sampling.passes(size)])


def _now() -> Seconds:
    return np.array([time.perf_counter(), time.process_time()])
