"""Chooses the trials that will narrow a threshold's interval most, and says when to stop."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trompe.evaluation.psychophysics.elements import Floats
from trompe.evaluation.psychophysics.posterior import Posterior, Trials, usable
from trompe.evaluation.psychophysics.threshold import threshold_from, too_few

BAND = 0.1
"""Levels whose logarithms round to the same multiple of this are equally good to ask."""
# Stricter than the interval, since the question is put again after every batch.
OUT_OF_RANGE_P = 0.002
# Sooner, an interval is mostly narrow by luck: stopping there covered 91% in simulation.
MIN_TRIALS_TO_NARROW = 400


class NextBatch(NamedTuple):
    places: list[int]
    """Which of `unused` to ask next. Empty when it is time to stop."""
    stop: str | None = None
    """Why to stop."""


def next_batch(
    trials: Trials,
    unused: ArrayLike,
    remaining: int,
    *,
    size: int = 40,
    group: int = 1,
    ratio: float = 1.6,
) -> NextBatch:
    """Chooses the next rows. The same arguments always give the same choice.

    The first batch is spread over all the levels.

    Args:
        trials: All that have been answered so far, which may be none.
        unused: The level of each group of rows not yet asked. Of equal levels the first are
            taken, so order them to take turns among masks or reference slants.
        remaining: How many more trials the budget allows.
        size: Trials in a batch.
        group: How many rows each entry of `unused` stands for: 2 if rows are asked in pairs.
        ratio: The interval is narrow enough once its upper end is at most this times its lower.
            That ends a run only from 400 trials on.

    Returns:
        Places in `unused`, or the reason to stop.

    Example:
        >>> batch = next_batch(trials, pairs.difference, remaining=600 - asked, group=2)
        >>> batch.stop or pairs.iloc[batch.places]
    """
    posterior = None if too_few(trials) else Posterior(trials)
    levels = np.asarray(unused, float)
    (places,) = np.nonzero(usable(levels))
    if posterior and (reason := _reason_to_stop(trials, posterior, levels[places], ratio)):
        return NextBatch([], reason)
    if remaining < group:
        return NextBatch([], "the budget is spent")
    if not len(places):
        return NextBatch([], "every row has been asked")

    bands = np.unique(np.rint(np.log(levels[places]) / BAND), return_inverse=True)[1]
    rows = [places[bands == band] for band in range(bands.max() + 1)]
    available = np.bincount(bands)
    count = min(max(min(size, remaining) // group, 1), len(places))
    if posterior:
        typical = np.array([levels[band[0]] for band in rows])
        taken = _most_informative(posterior, typical, available, count, group)
    else:
        taken = _spread(available, count)
    return NextBatch(
        [int(place) for band, n in zip(rows, taken, strict=True) for place in band[:n]]
    )


def _reason_to_stop(
    trials: Trials, posterior: Posterior, unused: Floats, ratio: float
) -> str | None:
    found = threshold_from(trials, posterior)
    narrow = found.value and found.low and found.high and found.high <= ratio * found.low
    if narrow and len(trials.level) >= MIN_TRIALS_TO_NARROW:
        return "the interval is narrow"
    levels = np.concatenate([trials.level, unused])
    if posterior.quantile(OUT_OF_RANGE_P) > levels.max():
        return "there is no threshold, since even the easiest level is too hard"
    if posterior.quantile(1 - OUT_OF_RANGE_P) < levels.min():
        return "the threshold is below the hardest level"
    return None


def _spread(available: np.ndarray, count: int) -> np.ndarray:
    """How many to take from each band, as evenly as the available rows allow."""
    taken = np.zeros_like(available)
    while missing := count - taken.sum():
        (left,) = np.nonzero(taken < available)
        turns = np.linspace(len(left) - 1, 0, min(missing, len(left)))
        taken[left[np.rint(turns).astype(int)]] += 1
    return taken


def _most_informative(
    posterior: Posterior, levels: Floats, available: np.ndarray, count: int, group: int
) -> np.ndarray:
    """How many to take from each band, so that the log threshold's variance falls most.

    A trial is a noisy reading of the accuracy at its level. The Kalman update says how much it
    would shrink every covariance, whatever its outcome, so a whole batch can be planned ahead.
    """
    mass, thresholds, accuracy = posterior.likely_curves(levels)
    noise = accuracy * (1 - accuracy) @ mass / group
    covariance = np.cov(np.vstack([accuracy, thresholds]), aweights=mass, ddof=0)
    taken = np.zeros_like(available)
    for _ in range(count):
        variance = np.diag(covariance)[:-1] + noise
        best = np.where(taken < available, covariance[-1, :-1] ** 2 / variance, -1).argmax()
        covariance = covariance - np.outer(covariance[best], covariance[best]) / variance[best]
        taken[best] += 1
    return taken
