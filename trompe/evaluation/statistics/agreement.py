"""How far observers agree.

Each matrix has a row for each observer and a column for each image. NaN marks an unseen image.
"""

import numpy as np
import pandas as pd

from trompe.evaluation.statistics.intervals import NAN

SPLITS = 200
MIN_IMAGES = 3


def split_half(scores: pd.DataFrame, lists: pd.Series) -> float:
    """The correlation over images between two halves of the people, with Spearman–Brown correction.

    Each list's people are halved, so that both halves have seen the same images.
    """
    random, correlations = np.random.default_rng(0), []
    seen, values = scores.notna().to_numpy(float), scores.fillna(0).to_numpy(float)
    groups = [np.flatnonzero(lists[scores.index] == number) for number in lists.unique()]
    for _ in range(SPLITS):
        first = np.zeros(len(scores))
        for group in groups:
            first[random.permutation(group)[::2]] = 1
        halves = np.array([first, 1 - first])
        counts = halves @ seen
        shared = counts.all(axis=0)
        means = (halves @ values)[:, shared] / counts[:, shared]
        if shared.sum() >= MIN_IMAGES and np.ptp(means, axis=1).min() > 1e-9:
            correlations.append(np.corrcoef(means)[0, 1])
    if not correlations:
        return NAN
    r = float(np.mean(correlations))
    # The correction has no meaning below zero, where it runs to minus infinity.
    return 2 * r / (1 + r) if r > 0 else r


def error_consistency(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Cohen's kappa on being right, for each pair of observers, over the images that both saw."""
    first, second = first.align(second, join="inner", axis=1)
    right, other_right = first.fillna(0), second.fillna(0).T
    seen, other_seen = first.notna().astype(float), second.notna().astype(float).T
    shared = seen @ other_seen
    shared = shared.where(shared >= MIN_IMAGES)
    p, q, both = (
        right @ other_seen / shared,
        seen @ other_right / shared,
        right @ other_right / shared,
    )
    return 2 * (both - p * q) / (p + q - 2 * p * q)
