"""An observer's threshold with its interval, or the reason why it has none."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trompe.evaluation.psychophysics.clusters import Interval, cluster_covariance, ratio_interval
from trompe.evaluation.psychophysics.elements import Floats
from trompe.evaluation.psychophysics.posterior import Curve, Posterior, Trials

MIN_TRIALS = 20
MIN_CLUSTERS = 4
# Strict, since the test is repeated from each level upward.
ABOVE_CHANCE_P = 0.001


class Threshold(NamedTuple):
    """A fitted threshold. Any number that would lie outside the tested levels is None."""

    value: float | None = None
    low: float | None = None
    """The lower end of the 95% interval. Without a value, the threshold is above this, if any."""
    high: float | None = None
    """The upper end. Without a value, the threshold is below this."""
    reason: str | None = None
    """Why there is no value."""
    curve: Curve | None = None
    """Given only with a value, as are the `lapses`."""
    lapses: Interval | None = None


def fit_threshold(trials: Trials) -> Threshold:
    """Finds the level at which accuracy is halfway between chance and 100%.

    For comparisons that is the difference at 75% right, with both sides equally likely. A side
    bias and lapses therefore raise it, as they lower the observer's accuracy.

    Args:
        trials: From `Trials.of` or `Trials.of_comparisons`.

    Returns:
        The threshold and its 95% interval, or a bound or nothing, with the reason.

    Example:
        >>> found = fit_threshold(Trials.of(table.signal, table.correct, table.mask_id, 1 / 16))
        >>> found.reason or f"{found.value:.2f}"
    """
    if reason := too_few(trials):
        return Threshold(reason=reason)
    return threshold_from(trials, Posterior(trials))


def too_few(trials: Trials) -> str | None:
    """Why no curve can be fitted to these trials, or None if one can."""
    if len(trials.level) < MIN_TRIALS:
        return f"fewer than {MIN_TRIALS} trials can be used"
    if len(np.unique(trials.cluster)) < MIN_CLUSTERS:
        return f"the trials come from fewer than {MIN_CLUSTERS} masks or patterns"
    if np.ptp(trials.level) < 1e-6 * trials.level.max():
        return "all trials are at one level"
    return None


def threshold_from(trials: Trials, posterior: Posterior) -> Threshold:
    """`fit_threshold`, for a caller that already has the posterior."""
    hardest, easiest = float(trials.level.min()), float(trials.level.max())
    low, value, high = map(posterior.quantile, (0.025, 0.5, 0.975))
    lower = min(low, easiest) if low >= hardest else None
    upper = max(high, hardest) if high <= easiest else None
    target = f"{100 * trials.criterion:.3g}%"

    # The curve always reaches the criterion somewhere, so the trials themselves must show it too.
    levels, accuracy, above_chance = _from_each_level_up(trials, posterior.design_effect)
    if not above_chance.any():
        return Threshold(reason="accuracy is not clearly above chance, even at the easiest levels")
    if lower is None and upper is None:
        return Threshold(reason="its interval is wider than the range of the tested levels")
    if value > easiest:
        reason = f"the fitted accuracy is below {target} at the easiest level"
        return Threshold(low=lower, reason=reason)
    if not (accuracy >= trials.criterion)[levels >= value].any():
        return Threshold(low=lower, reason=f"accuracy is below {target} at the easiest levels")
    if value < hardest:
        reason = f"the fitted accuracy is above {target} at the hardest level"
        return Threshold(high=upper, reason=reason)
    return Threshold(value, lower, upper, curve=posterior.curve(), lapses=posterior.lapses())


def fit_side_bias(
    difference: ArrayLike, chose_right: ArrayLike, cluster: ArrayLike, lapse: float
) -> Interval | None:
    """Finds the difference at which an observer chooses each side equally often.

    Args:
        difference: Right minus left.
        chose_right: 1 or 0, or 0.5 for a guess. Trials with NaN are left out.
        cluster: Each trial's pattern.
        lapse: From the `curve` of the observer's threshold.

    Returns:
        That difference with its 95% interval. It is positive if the observer favours the left.
        None if the trials don't place it within the tested differences.

    Example:
        >>> fit_side_bias(difference, chose_right, t.pattern_id, found.curve.lapse)
        Interval(value=1.9, low=1.5, high=2.3)
    """
    chose = np.asarray(chose_right, float)
    kept = np.isfinite(chose)
    chose, labels = chose[kept], np.asarray(cluster)[kept]
    signed = np.asarray(difference, float)[kept]
    # Choices that one cut separates fit every steep curve, so they give no interval.
    overlap = signed[chose < 1].max(initial=-np.inf) > signed[chose > 0].min(initial=np.inf)
    if len(np.unique(labels)) < MIN_CLUSTERS or not overlap:
        return None
    design = np.column_stack([-np.ones(len(chose)), signed])
    # Fisher scoring of P(right) = lapse / 2 + (1 − lapse) Φ(slope × difference − offset).
    offset_and_slope = np.zeros(2)
    for _ in range(50):
        z = design @ offset_and_slope
        right = (lapse / 2 + (1 - lapse) * special.ndtr(z)).clip(1e-6, 1 - 1e-6)
        rise = design.T * (1 - lapse) * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        weighted = rise / (right * (1 - right))
        influence = np.linalg.pinv(weighted @ rise.T) @ weighted * (chose - right)
        offset_and_slope += (step := influence.sum(1))
        if (np.abs(step) <= 1e-3 * np.abs(offset_and_slope) + 1e-6).all():
            offset, slope = offset_and_slope
            bias = ratio_interval(offset, slope, *cluster_covariance(influence.T, labels))
            return bias if bias and signed.min() < bias.low and bias.high < signed.max() else None
    return None


def _from_each_level_up(trials: Trials, design_effect: float) -> tuple[Floats, Floats, Floats]:
    """Each level, the accuracy at it and all easier ones, and whether that is above chance."""
    levels, codes = np.unique(trials.level, return_inverse=True)
    count, hits = (
        np.bincount(codes, weights)[::-1].cumsum()[::-1]
        for weights in (trials.weight, trials.weight * trials.correct)
    )
    worth = 1 / max(design_effect, 1)
    # The binomial's upper tail, which betainc extends to fractions of a trial.
    p = special.betainc(worth * hits + 1e-9, worth * np.abs(count - hits) + 1, trials.chance)
    return levels, hits / count, (p < ABOVE_CHANCE_P) & (hits > 0)
