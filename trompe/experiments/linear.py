"""Linear probes, whose regularisation is chosen on the training rows alone."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from trompe.evaluation.statistics.intervals import Estimate, mean, share

Array = NDArray[Any]
FOLDS = 5
PENALTIES = np.logspace(-2, 6, 9)


class Fit(NamedTuple):
    predicted: Array
    """For the test rows."""
    cross_validated: float
    penalty: float


def folds_of(clusters: Sequence[str]) -> list[tuple[Array, Array]]:
    """The rows to fit and to check in each fold. No cluster is in both."""
    folds = GroupKFold(min(FOLDS, len(set(clusters))), shuffle=True, random_state=0)
    return list(folds.split(clusters, groups=clusters))


def fit_probes(
    train: Array, test: Array, labels: Mapping[str, pd.Series], clusters: Sequence[str]
) -> dict[str, Fit]:
    """Fits a ridge probe to each target. In each fold, one decomposition serves them all.

    Args:
        train: Features, with a row for each training image.
        test: Features of the images to predict.
        labels: Each target's training labels. Floats are regressed, and anything else classified.
        clusters: Each training image's pattern or mask, which cross-validation holds out whole.

    Returns:
        Each target's predictions, cross-validated score and chosen penalty.
    """
    outputs = {name: _outputs(values) for name, values in labels.items()}
    wanted = np.hstack([columns.to_numpy(float) for columns in outputs.values()])
    held_out = np.empty((len(train), len(PENALTIES), wanted.shape[1]))
    for fit, check in folds_of(clusters):
        held_out[check] = _ridge(train[fit], wanted[fit], train[check])
    tested, fits, start = _ridge(train, wanted, test), {}, 0
    for name, columns in outputs.items():
        own = slice(start, start := start + columns.shape[1])
        best = np.square(held_out[..., own] - wanted[:, None, own]).sum(axis=(0, 2)).argmin()
        checked, predicted = (_answers(y[:, best, own], columns) for y in (held_out, tested))
        checked_score = float(_row_scores(checked, labels[name]).mean())
        fits[name] = Fit(predicted, checked_score, float(PENALTIES[best]))
    return fits


def score(predicted: Array, truth: pd.Series, clusters: Sequence[str]) -> Estimate:
    """R² for an angle, and accuracy for a class."""
    found = (mean if truth.dtype == float else share)(_row_scores(predicted, truth), clusters)
    return found._replace(high=min(found.high, 1))


def _row_scores(predicted: Array, truth: pd.Series) -> Array:
    if truth.dtype != float:
        return np.asarray(predicted == truth.to_numpy(), float)
    values = truth.to_numpy()
    errors, spreads = np.square(predicted - values), np.square(values - values.mean())
    variance = spreads.mean() or np.nan
    unexplained = errors.mean() / variance
    # Their mean is R², and their spread is that of a ratio of two means (the delta method).
    return np.asarray(1 - unexplained - (errors - unexplained * spreads) / variance)


def _outputs(values: pd.Series) -> pd.DataFrame:
    return values.to_frame() if values.dtype == float else pd.get_dummies(values)


def _answers(outputs: Array, columns: pd.DataFrame) -> Array:
    if columns.dtypes.iloc[0] == np.float64:
        return outputs[:, 0]
    return np.asarray(columns.columns[outputs.argmax(axis=1)])


def _ridge(x: Array, y: Array, new: Array) -> Array:
    """Predictions by row, penalty and output."""
    scaler = StandardScaler().fit(x)
    ridge = Ridge(np.repeat(PENALTIES, y.shape[1]), solver="svd")
    ridge.fit(scaler.transform(x.astype(float)), np.tile(y, len(PENALTIES)))
    predicted = ridge.predict(scaler.transform(new.astype(float)))
    return np.reshape(predicted, (len(new), len(PENALTIES), -1))
