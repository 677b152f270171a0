"""How often intervals hold the truth, in simulated experiments whose trials are clustered."""

import numpy as np
import pandas as pd
from scipy import stats

from trompe.evaluation.benchmarks.slant import measures
from trompe.evaluation.statistics.intervals import area_under_curve, mean, share


def recall(random, ignore_masks=False):
    """48 masks, some far easier than others, with 20 images each."""
    masks = np.repeat(np.arange(48), 20)
    hits = random.random(len(masks)) < random.beta(1.5, 3.5, 48)[masks]
    return share(hits, np.arange(len(masks)) if ignore_masks else masks), 0.3


def rare_recall(random):
    masks = np.repeat(np.arange(48), 20)
    return share(random.random(len(masks)) < random.beta(0.5, 9.5, 48)[masks], masks), 0.05


def _patterns(random):
    """200 patterns, each seen concave and convex with a shared bias."""
    patterns, concave = np.repeat(np.arange(200), 2), np.tile([True, False], 200)
    noise = random.normal(0, 4, 200)[patterns] + random.normal(0, 2, 400)
    return patterns, concave, noise


def error(random):
    patterns, _, noise = _patterns(random)
    return mean(np.abs(noise), patterns), np.sqrt(20 * 2 / np.pi)


def gain(random):
    patterns, concave, noise = _patterns(random)
    size = random.uniform(25, 60, 200)[patterns] + np.where(concave, 8, -8)
    frame = pd.DataFrame({"truth": size, "curvature": concave, "cluster": patterns})
    return measures.gain(pd.Series(10 + 0.6 * size + 5 * concave + noise), frame), 0.6


def sign_area(random):
    patterns, concave, noise = _patterns(random)
    return area_under_curve(noise + 3 * concave, concave, patterns), stats.norm.cdf(3 / 40**0.5)


EXPERIMENTS = [recall, rare_recall, error, gain, sign_area]


def coverage(experiment, repeats, **how):
    random = np.random.default_rng(0)
    results = (experiment(random, **how) for _ in range(repeats))
    return sum(found.low <= truth <= found.high for found, truth in results) / repeats
