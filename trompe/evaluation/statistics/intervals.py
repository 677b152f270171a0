"""95% intervals that treat a cluster, and not a trial, as the independent unit.

Trials of one pattern or one mask are alike, so intervals that count trials are too narrow. These
use cluster-robust errors and Student's t with one degree of freedom fewer than there are clusters.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats
from sklearn.metrics import roc_auc_score
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint

NAN = math.nan


class Estimate(NamedTuple):
    value: float = NAN
    low: float = NAN
    high: float = NAN
    stderr: float = NAN
    df: int = 0
    """Degrees of freedom. Without any, there is no interval."""

    def p(self) -> float:
        """The p-value of a two-sided test against zero."""
        if self.df and not self.stderr:  # all clusters agree exactly, so use a sign test
            return 2.0**-self.df if self.value else 1.0
        return min(1.0, 2 * self._tail(abs(self.value))) if self.df else NAN

    def p_within(self, margin: float) -> float:
        """Two one-sided tests. A small p says that the value is nearer zero than the margin."""
        return self._tail(margin - abs(self.value)) if self.df else NAN

    def _tail(self, distance: float) -> float:
        if not self.stderr:
            return float(distance <= 0)
        return float(special.stdtr(self.df, -distance / self.stderr))


def mean(values: ArrayLike, clusters: ArrayLike) -> Estimate:
    """The mean with its clustered interval. Like all functions here, it leaves out NaN."""
    y, groups, count = _known(values, clusters)
    if not count:
        return Estimate()
    # Equal to a clustered regression on a constant, which is too slow for thousands of cells.
    sums = np.bincount(groups, y - y.mean())
    return _estimate(y.mean(), math.sqrt(sums @ sums * count / max(count - 1, 1)) / len(y), count)


def share(hits: ArrayLike, clusters: ArrayLike) -> Estimate:
    """Wilson's interval at the number of independent trials that would be as informative."""
    found = mean(hits, clusters)
    if not found.df:
        return found
    p, trials = found.value, int(np.isfinite(np.asarray(hits, float)).sum())
    if p in (0, 1):  # nothing then shows how alike a cluster's trials are, so assume the worst
        size = found.df + 1.0
    else:
        size = min(trials, p * (1 - p) / found.stderr**2 if found.stderr else trials)
        size *= (_quantile(trials - 1) / _quantile(found.df)) ** 2
    low, high = proportion_confint(p * size, size, method="wilson")
    return found._replace(low=round(float(low), 9), high=round(float(high), 9))


def regression(values: ArrayLike, design: pd.DataFrame, clusters: ArrayLike) -> dict[str, Estimate]:
    """Least-squares coefficients by column. All are unknown if the design can't tell them apart."""
    y, groups, count = _known(values, clusters)
    x = design.to_numpy(float)[~np.isnan(np.asarray(values, float))]
    if count < 2 or len(y) <= x.shape[1] or np.linalg.matrix_rank(x) < x.shape[1]:
        return dict.fromkeys(design, Estimate())
    fit = OLS(y, x).fit(cov_type="cluster", cov_kwds={"groups": groups})
    errors = np.sqrt(np.diag(fit.cov_params()).clip(0))
    return {
        str(name): _estimate(value, error, count)
        for name, value, error in zip(design, fit.params, errors, strict=True)
    }


def area_under_curve(scores: ArrayLike, positive: ArrayLike, clusters: ArrayLike) -> Estimate:
    """How often a positive scores above a negative, with DeLong's variance summed by cluster."""
    y, groups, _ = _known(scores, clusters)
    kind = np.asarray(positive, bool)[~np.isnan(np.asarray(scores, float))]
    if kind.all() or not kind.any():
        return Estimate()
    area, ranks, influence = roc_auc_score(kind, y), stats.rankdata(y), np.empty(len(y))
    for own, sign in ((kind, 1), (~kind, -1)):
        others_below = (ranks[own] - stats.rankdata(y[own])) / np.count_nonzero(~own)
        influence[own] = sign * (others_below - others_below.mean()) / own.mean()
    found = mean(area + influence, groups)
    return found._replace(low=max(found.low, 0), high=min(found.high, 1))


def _known(values: ArrayLike, clusters: ArrayLike) -> tuple[NDArray[Any], NDArray[Any], int]:
    y = np.asarray(values, float)
    known = ~np.isnan(y)
    groups, names = pd.factorize(np.asarray(clusters)[known])
    return y[known], groups, len(names)


def _estimate(value: float, error: float, clusters: int) -> Estimate:
    # A constant observer leaves only rounding noise, which a test would take for an effect.
    value, error = round(float(value), 9) + 0.0, round(float(error), 9)
    if clusters < 2:
        return Estimate(value)
    reach = _quantile(clusters - 1) * error
    return Estimate(value, value - reach, value + reach, error, clusters - 1)


@cache
def _quantile(df: int) -> float:
    return float(stats.t.ppf(0.975, df))
