"""The probability of each psychometric function on a grid, given an observer's trials.

Each function rises from chance to a ceiling that lapses lower. They are Burr curves, which include
the Weibull and the log-logistic: either form alone misplaces the threshold of an observer that has
the other by about 4%. The prior is flat over the grid.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import special

from trompe.evaluation.psychophysics.clusters import Interval, cluster_covariance
from trompe.evaluation.psychophysics.elements import Floats

STEP = 0.03
"""Between thresholds on the grid, in natural logarithms."""
MARGIN = 50
"""Steps by which the grid reaches past the tested levels, so that it can hold a bound."""
MAX_RATIO = 10_000
"""A level that is this many times lower than the highest counts as zero."""
MAX_OFFSET = math.ceil(math.log(MAX_RATIO) / STEP) + 2 * MARGIN
LAPSE_GRID = np.array([0.002, 0.02, 0.06, 0.12, 0.2, 0.31, 0.44])
SLOPES, LAPSES, TAILS = (
    grid.ravel() for grid in np.meshgrid(np.geomspace(0.6, 10, 13), LAPSE_GRID, [-0.7, 0, 1])
)


@dataclass(frozen=True)
class Trials:
    """An observer's trials along an axis of difficulty. Make them with `of` or `of_comparisons`."""

    level: Floats
    correct: Floats
    cluster: NDArray[Any]
    chance: float
    weight: Floats

    @classmethod
    def of(
        cls, level: ArrayLike, correct: ArrayLike, cluster: ArrayLike, chance: float
    ) -> "Trials":
        """Trials with a guess rate, such as the sign of a fold or the name of a shape.

        Args:
            level: Higher is easier. Trials at or below zero, such as controls, are left out.
            correct: 1 or 0, or `chance` for a guess. Trials with NaN here or as their level are
                left out.
            cluster: Each trial's mask or pattern.
            chance: The accuracy of guessing: 1 / n for n choices.

        Example:
            >>> Trials.of(table.signal, table.correct, table.mask_id, chance=1 / 16)
        """
        if not 0 <= chance < 1:
            raise ValueError(f"chance is a share from 0 to below 1, and not {chance}")
        levels, hits = np.asarray(level, float), np.asarray(correct, float)
        kept = usable(levels) & np.isfinite(hits)
        return cls(levels[kept], hits[kept], np.asarray(cluster)[kept], chance, np.ones(kept.sum()))

    @classmethod
    def of_comparisons(
        cls, difference: ArrayLike, chose_right: ArrayLike, cluster: ArrayLike
    ) -> "Trials":
        """Comparisons, weighted so that both sides count equally and a side bias can't help.

        Args:
            difference: Right minus left.
            chose_right: 1 or 0, or 0.5 for a guess. Trials with NaN are left out.
            cluster: Each trial's pattern.

        Example:
            >>> Trials.of_comparisons(t.right_slant - t.left_slant, t.chose_right, t.pattern_id)
        """
        signed, chose = np.asarray(difference, float), np.asarray(chose_right, float)
        kept = usable(np.abs(signed)) & np.isfinite(chose)
        side = (signed[kept] > 0).astype(int)
        if len(np.unique(side)) < 2:  # one side alone can't tell sight from bias
            kept[:], side = False, side[:0]
        weight = len(side) / (2 * np.bincount(side)[side])
        level, correct = np.abs(signed[kept]).round(9), np.where(side, chose[kept], 1 - chose[kept])
        return cls(level, correct, np.asarray(cluster)[kept], 0.5, weight)

    @property
    def criterion(self) -> float:
        """The accuracy at threshold: 75% for two choices."""
        return (1 + self.chance) / 2


def usable(level: Floats) -> NDArray[np.bool_]:
    """Which levels have a place on a logarithmic axis."""
    finite = np.isfinite(level)
    return np.asarray(finite & (level > level.max(initial=0, where=finite) / MAX_RATIO))


class Curve(NamedTuple):
    """A psychometric function."""

    threshold: float
    slope: float
    lapse: float
    """The share of trials on which the observer guesses, whatever the level."""
    tail: float
    """How slowly it nears its ceiling: 0 is a Weibull curve, and 1 a log-logistic one."""
    chance: float

    def accuracy(self, level: ArrayLike) -> Floats:
        """The accuracy that it predicts at each level."""
        strength = (np.asarray(level, float) / self.threshold) ** self.slope
        # The scale puts the threshold halfway between chance and 100%, whatever the lapses.
        scale = special.boxcox(1 / (1 - 0.5 / (1 - self.lapse)), self.tail)
        missed = np.nan_to_num(1 / special.inv_boxcox(scale * strength, self.tail))
        seen = (1 - self.lapse) * (1 - missed)
        # The floor keeps the logarithm finite where chance is 0.
        return np.asarray(np.maximum(self.chance + (1 - self.chance) * seen, 1e-4))


class Posterior:
    """Holds `mass`, with a row for each shape of curve and a column for each threshold.

    Args:
        trials: From at least two clusters.
    """

    def __init__(self, trials: Trials) -> None:
        self._trials, logs = trials, np.log(trials.level)
        self._start = logs.min()
        places = (logs - self._start) / STEP
        self._levels = int(places.max()) + 2
        self.log_thresholds = self._start + STEP * np.arange(-MARGIN, self._levels + MARGIN)

        likelihood = self._log_likelihood(places)
        likelihood -= likelihood.max()
        self._set_mass(likelihood)
        self.design_effect = self._design_effect()
        """How many of these trials are as informative as one independent trial."""
        self._set_mass(likelihood / self.design_effect)

    def quantile(self, share: float) -> float:
        """The level that the threshold lies below with this probability."""
        below = np.concatenate([[0], self.mass.sum(0).cumsum()])
        edges = np.append(self.log_thresholds, self.log_thresholds[-1] + STEP) - STEP / 2
        return math.exp(np.interp(share, below, edges))

    def curve(self) -> Curve:
        """The curve with the median threshold and the expected shape."""
        mass = self.mass.sum(1)
        shape = math.exp(mass @ np.log(SLOPES)), float(mass @ LAPSES), float(mass @ TAILS)
        return Curve(self.quantile(0.5), *shape, self._trials.chance)

    def lapses(self) -> Interval | None:
        """The expected lapse rate, or None if the trials rule no rate out.

        The grid is coarse, so the interval is rounded outward.
        """
        mass = np.bincount(np.searchsorted(LAPSE_GRID, LAPSES), self.mass.sum(1))
        low, high = np.searchsorted(mass.cumsum(), [0.025, 0.975])
        if high - low == len(LAPSE_GRID) - 1:
            return None
        edges = np.concatenate([[0], (LAPSE_GRID[:-1] + LAPSE_GRID[1:]) / 2, [0.5]])
        return Interval(float(mass @ LAPSE_GRID), float(edges[low]), float(edges[high + 1]))

    def likely_curves(self, levels: Floats) -> tuple[Floats, Floats, Floats]:
        """The mass and log threshold of each likely curve, and its accuracy at each level (row)."""
        shapes, places = np.nonzero(self.mass > 1e-3 * self.mass.max())
        mass = self.mass[shapes, places]
        steps = np.rint((np.log(levels) - self.log_thresholds[0]) / STEP).astype(int)
        columns = (steps[:, None] - places).clip(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET
        accuracy = _tables(self._trials.chance)[0][shapes, columns]
        return mass / mass.sum(), self.log_thresholds[places], accuracy

    def _log_likelihood(self, places: Floats) -> Floats:
        """A curve depends only on level / threshold, so this is a convolution with one table."""
        trials, reach = self._trials, self._levels + MARGIN - 1
        below, part = places.astype(int), places % 1
        total = np.zeros((len(SLOPES), len(self.log_thresholds)))
        outcomes = (trials.correct, 1 - trials.correct)
        for outcome, table in zip(outcomes, _tables(trials.chance)[1:], strict=True):
            weight = outcome * trials.weight
            counts = np.bincount(below, weight * (1 - part), self._levels)
            counts += np.bincount(below + 1, weight * part, self._levels)
            padded = np.pad(counts.astype(np.float32), total.shape[1] - 1)
            shifted = np.ascontiguousarray(sliding_window_view(padded, 2 * reach + 1))
            total += table[:, MAX_OFFSET - reach : MAX_OFFSET + reach + 1] @ shifted.T
        return total

    def _set_mass(self, log_likelihood: Floats) -> None:
        mass = np.exp(np.maximum(log_likelihood, -40))
        self.mass: Floats = mass / mass.sum()

    def _design_effect(self) -> float:
        """Compares the threshold's variance over clusters with its variance over trials."""
        trials, curve = self._trials, self.curve()
        fitted, nudged = curve.accuracy(trials.level), curve.accuracy(1.01 * trials.level)
        score = (trials.correct - fitted) * (nudged - fitted + 1e-9) / (fitted * (1 - fitted))
        variance, df = cluster_covariance((trials.weight * score)[:, None], trials.cluster)
        # Two rows of opposite answers can be better than independent, but only by so much.
        effect = max(variance.item() / (trials.weight @ score**2), 0.5)
        return float(effect * (special.stdtrit(df, 0.975) / special.ndtri(0.975)) ** 2)


@lru_cache(8)
def _tables(chance: float) -> tuple[NDArray[np.float32], ...]:
    """Accuracy, and the log probabilities of a hit and a miss, at each offset from threshold."""
    levels = np.exp(STEP * np.arange(-MAX_OFFSET, MAX_OFFSET + 1))
    shapes = zip(SLOPES, LAPSES, TAILS, strict=True)
    accuracy = np.array([Curve(1, s, lapse, t, chance).accuracy(levels) for s, lapse, t in shapes])
    tables = accuracy, np.log(accuracy), np.log1p(-accuracy)
    return tuple(table.astype(np.float32) for table in tables)
