"""Uncertainty when clusters of trials, such as masks or patterns, are the independent units."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from trompe.evaluation.psychophysics.elements import Floats


class Interval(NamedTuple):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float


def cluster_covariance(influence: Floats, cluster: NDArray[Any]) -> tuple[Floats, int]:
    """The covariance of some estimates, and its degrees of freedom.

    Args:
        influence: How far each trial (row) moves each estimate (column).
        cluster: A label for each trial. There must be at least two different ones.
    """
    labels, codes = np.unique(cluster, return_inverse=True)
    sums = np.array([np.bincount(codes, column) for column in influence.T])
    return sums @ sums.T * len(labels) / (len(labels) - 1), len(labels) - 1


def ratio_interval(top: float, bottom: float, covariance: Floats, df: int) -> Interval | None:
    """Fieller's interval for top / bottom, or None unless `bottom` is clearly above zero."""
    if bottom <= special.stdtrit(df, 0.999) * np.sqrt(max(covariance[1, 1], 0)) + 1e-9:
        return None
    # The ends are the ratios r at which top − r × bottom differs from zero just significantly.
    form = np.outer([top, bottom], [top, bottom]) - special.stdtrit(df, 0.975) ** 2 * covariance
    reach = np.sqrt(max(form[0, 1] ** 2 - form[0, 0] * form[1, 1], 0))
    low, high = (form[0, 1] + np.array([-reach, reach])) / form[1, 1]
    return Interval(float(top / bottom), float(low), float(high))
