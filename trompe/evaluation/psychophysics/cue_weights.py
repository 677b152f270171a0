"""How much an observer's answers follow each cue, when the cues disagree a little."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trompe.evaluation.psychophysics.clusters import Interval, cluster_covariance, ratio_interval

MIN_CLUSTERS = 10


class CueWeights(NamedTuple):
    weights: dict[str, Interval]
    """By cue. They sum to 1. Empty if there are none."""
    summed_slope: float | None = None
    """Degrees that the answer moves when all the cues move by one."""
    reason: str | None = None
    """Why there are no weights."""


def fit_cue_weights(
    answer: ArrayLike, signed_slant: ArrayLike, cues: Mapping[str, ArrayLike], cluster: ArrayLike
) -> CueWeights:
    """Regresses the size of the answer on each cue's slant, and scales the slopes to sum to 1.

    The answer's sign is ignored and each curvature has its own intercept, so an observer that
    only tells concave from convex gets no weights.

    Args:
        answer: The slant answered in each trial, in degrees. Trials with NaN are left out.
        signed_slant: The surface's slant, of which only the sign is used. Flat ones are left out.
        cues: For each cue, the signed slant that it indicates in each trial.
        cluster: Each trial's pattern.

    Returns:
        The weights with 95% intervals, or the reason why there are none.

    Example:
        >>> cues = {cue: trials[f"{cue}_slant"] for cue in ("size", "foreshortening", "density")}
        >>> fit_cue_weights(trials.answer, trials.signed_slant, cues, trials.pattern_id).weights
    """
    size, sign = np.abs(np.asarray(answer, float)), np.sign(np.asarray(signed_slant, float))
    slants = np.column_stack([sign * np.asarray(values, float) for values in cues.values()])
    kept = np.isfinite(size) & np.isfinite(slants).all(1) & (sign != 0)
    size, sign, slants, labels = size[kept], sign[kept], slants[kept], np.asarray(cluster)[kept]
    if len(np.unique(labels)) < MIN_CLUSTERS:
        return CueWeights({}, reason=f"fewer than {MIN_CLUSTERS} patterns have an answer")
    design = np.column_stack([slants, sign[:, None] == np.unique(sign)])
    if np.linalg.matrix_rank(design, rtol=1e-8) < design.shape[1]:
        return CueWeights({}, reason="the cues don't vary independently in these trials")

    solver = np.linalg.pinv(design)
    coefficients = solver @ size
    leverage = np.minimum((design * solver.T).sum(1), 0.99)
    # A trial pulls the fit towards itself, which makes its residual too small.
    residuals = (size - design @ coefficients) / (1 - leverage)
    slopes = coefficients[: len(cues)]
    covariance, df = cluster_covariance((solver[: len(cues)] * residuals).T, labels)
    summed, weights = float(slopes.sum()), {}
    for cue, slope, alone in zip(cues, slopes, np.eye(len(cues)), strict=True):
        both = np.array([alone, np.ones(len(cues))])
        weight = ratio_interval(slope, summed, both @ covariance @ both.T, df)
        if weight is None:
            return CueWeights({}, summed, "the answers don't clearly grow with the cues' slants")
        weights[cue] = weight
    return CueWeights(weights, summed)
