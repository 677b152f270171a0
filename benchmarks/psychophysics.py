"""Recovers the thresholds and cue weights of simulated observers, whose true values are known.

python benchmarks/psychophysics.py [RUNS] [fixed] [adaptive] [sides] [weights]
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from trompe.evaluation.psychophysics.adaptive import next_batch
from trompe.evaluation.psychophysics.cue_weights import fit_cue_weights
from trompe.evaluation.psychophysics.posterior import Trials
from trompe.evaluation.psychophysics.threshold import fit_side_bias, fit_threshold

DIFFERENCES = np.array([0.5, 0.8, 1.25, 2, 3, 5, 8, 12, 20, 30])
SIGNALS = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1])
WEIGHTS = {"size": 0.3, "foreshortening": 0.6, "density": 0.1}


@dataclass(frozen=True)
class Comparer:
    """Sees a difference through noise. Its curve is none of those that are fitted."""

    noise: object = special.ndtr
    bias: float = 0.0
    lapse: float = 0.0
    levels = DIFFERENCES
    group = 2

    def right(self, difference, scale):
        return self.lapse / 2 + (1 - self.lapse) * self.noise(difference / scale - self.bias)

    def threshold(self, scale):
        return optimize.brentq(
            lambda d: self.right(d, scale) - self.right(-d, scale) - 0.5, 0.01, 100
        )

    def start(self, rng):
        """Its true threshold in one run, and a function that answers at some levels."""
        scale = np.exp(rng.uniform(np.log(2.5), np.log(8)))
        truth = self.threshold(scale)

        def answer(levels, numbers):
            difference = np.outer(levels, [-1, 1]).ravel()
            chose = rng.random(len(difference)) < self.right(difference, scale)
            return np.array([difference, chose, np.repeat(numbers, 2)])

        return truth, answer

    def trials(self, answers):
        return Trials.of_comparisons(*answers)


@dataclass(frozen=True)
class Namer:
    """Names one of 16 shapes, along a log-logistic curve that each mask shifts."""

    mask_spread: float = 0.0
    masks: int = 40
    lapse: float = 0.04
    levels = SIGNALS
    group = 1

    def seen(self, log_ratio):
        return (1 - self.lapse) * special.expit(3 * log_ratio)

    def start(self, rng):
        middle = rng.uniform(np.log(0.15), np.log(0.35))
        everyone = self.mask_spread * special.ndtri(np.arange(0.005, 1, 0.01))
        truth = optimize.brentq(lambda x: self.seen(x - middle - everyone).mean() - 0.5, -9, 9)
        shifts = rng.normal(middle, self.mask_spread, self.masks)

        def answer(levels, numbers):
            mask = numbers // len(self.levels) % self.masks
            accuracy = 1 / 16 + 15 / 16 * self.seen(np.log(levels) - shifts[mask])
            return np.array([levels, rng.random(len(levels)) < accuracy, mask])

        return np.exp(truth), answer

    def trials(self, answers):
        return Trials.of(*answers, chance=1 / 16)


OBSERVERS = {
    "Gaussian": Comparer(),
    "side bias": Comparer(bias=0.8, lapse=0.02),
    "lapses": Comparer(lapse=0.15),
    "heavy tails": Comparer(lambda z: special.stdtr(2, z)),
    "16 shapes": Namer(),
    "40 unequal masks": Namer(0.4),
    "12 unequal masks": Namer(0.4, masks=12),
}


def run_fixed(observer, answer, count):
    levels = np.resize(observer.levels, count // observer.group)
    return observer.trials(answer(levels, np.arange(len(levels))))


def run_adaptive(observer, answer, budget):
    levels = np.tile(observer.levels, 240 // observer.group)
    unused, answers = np.arange(len(levels)), np.empty((3, 0))
    while True:
        trials = observer.trials(answers)
        batch = next_batch(trials, levels[unused], budget - answers.shape[1], group=observer.group)
        if batch.stop:
            return trials
        asked, unused = unused[batch.places], np.delete(unused, batch.places)
        answers = np.hstack([answers, answer(levels[asked], asked)])


def recovery(observer, run, count, runs, seed=0):
    """The bias and error of the log threshold, the intervals' coverage, and the mean trials."""
    rng, errors, covered, used = np.random.default_rng(seed), [], [], []
    for _ in range(runs):
        truth, answer = observer.start(rng)
        trials = run(observer, answer, count)
        found = fit_threshold(trials)
        used.append(len(trials.level))
        covered.append(bool(found.value) and (found.low or 0) <= truth <= (found.high or np.inf))
        if found.value:
            errors.append(np.log(found.value / truth))
    return np.mean(errors), np.sqrt(np.mean(np.square(errors))), np.mean(covered), np.mean(used)


def side_recovery(observer, runs, seed=0):
    """How often the intervals of the side bias and of the lapses hold the truth."""
    rng, levels, covered = np.random.default_rng(seed), np.resize(observer.levels, 480), []
    even = optimize.brentq(lambda z: observer.right(z, 1) - 0.5, -9, 9)
    at_threshold = observer.threshold(1)
    for _ in range(runs):
        truth, answer = observer.start(rng)
        answers = answer(levels, np.arange(len(levels)))
        found = fit_threshold(observer.trials(answers))
        bias = fit_side_bias(*answers, found.curve.lapse)
        truths = ((bias, even * truth / at_threshold), (found.lapses, observer.lapse))
        covered.append([bool(got) and got.low <= true <= got.high for got, true in truths])
    return np.mean(covered, axis=0)


def cue_trials(rng, patterns):
    """The design of slant_cues, and what an observer with WEIGHTS sees in it."""
    sign, pattern = np.tile([-1, 1], patterns), np.arange(patterns).repeat(2)
    base = rng.uniform(28, 44, patterns)
    cues = {cue: sign * (base + rng.uniform(-7, 7, patterns))[pattern] for cue in WEIGHTS}
    seen = sum(WEIGHTS[cue] * np.abs(cues[cue]) for cue in cues)
    return sign, cues, pattern, seen + rng.normal(0, 3, patterns)[pattern]


CUE_OBSERVERS = {
    "linear": lambda seen, sign, rng: sign * (seen + rng.normal(0, 4, len(seen))),
    "compressed, in steps of 5": lambda seen, sign, rng: sign * 5 * np.round(0.8 * np.sqrt(seen)),
    "guesses the sign": lambda seen, sign, rng: rng.choice([-1, 1], len(seen)) * (seen + 5 * sign),
}


def weight_recovery(observer, patterns, runs, seed=0):
    """The largest bias of a weight, and the intervals' coverage."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(runs):
        sign, cues, pattern, seen = cue_trials(rng, patterns)
        weights = fit_cue_weights(observer(seen, sign, rng), sign, cues, pattern).weights
        found.append([weights[cue] for cue in WEIGHTS])
    value, low, high = np.moveaxis(found, -1, 0) - np.array([*WEIGHTS.values()])
    return np.abs(value.mean(0)).max(), np.mean((low <= 0) & (high >= 0))


def main(runs="1000", *parts):
    runs, parts = int(runs), parts or ("fixed", "adaptive", "sides", "weights")
    for name, observer in OBSERVERS.items():
        for part, run in (("fixed", run_fixed), ("adaptive", run_adaptive)):
            if part not in parts:
                continue
            start = time.process_time()
            bias, error, coverage, used = recovery(observer, run, 960, runs)
            line = f"{name:17} {part:8} bias {bias:+.1%}, error {error:.1%}, covers {coverage:.1%}"
            line += f", {used:.0f} trials, {1000 * (time.process_time() - start) / runs:.1f} ms"
            if part == "adaptive":
                twice = recovery(observer, run_fixed, 2 * round(used), 2 * runs)[1]
                # Squared error falls in proportion to the number of trials.
                line += f"; fixed levels need {2 * (twice / error) ** 2:.1f} times as many"
            print(line, flush=True)
        if "sides" in parts and isinstance(observer, Comparer):
            bias, lapses = side_recovery(observer, runs)
            print(f"{name:17} side bias covers {bias:.1%}, lapses cover {lapses:.1%}", flush=True)
    for name, observer in CUE_OBSERVERS.items() if "weights" in parts else ():
        bias, coverage = weight_recovery(observer, 200, runs)
        print(f"{name:26} weights off by at most {bias:.3f}, covers {coverage:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
