import numpy as np
import pytest
from scipy import special

from benchmarks.psychophysics import DIFFERENCES, OBSERVERS, recovery, run_adaptive, run_fixed
from trompe.evaluation.psychophysics.adaptive import next_batch
from trompe.evaluation.psychophysics.posterior import Curve, Trials
from trompe.evaluation.psychophysics.threshold import fit_side_bias, fit_threshold

LEVELS = np.tile(DIFFERENCES, 100)


def answers(accuracy, levels=LEVELS, chance=0.5, seed=0):
    correct = np.random.default_rng(seed).random(len(levels)) < accuracy
    return Trials.of(levels, correct, np.arange(len(levels)), chance)


@pytest.mark.parametrize("name", ["side bias", "heavy tails", "40 unequal masks"])
def test_a_simulated_threshold_is_recovered_and_covered(name):
    bias, _, coverage, _ = recovery(OBSERVERS[name], run_fixed, 960, runs=100)
    assert abs(bias) < 0.05
    assert coverage >= 0.9


@pytest.mark.parametrize("tail", [-0.7, 0, 1])
def test_a_curve_runs_from_chance_through_its_criterion_to_its_ceiling(tail):
    accuracy = Curve(3, 2, 0.2, tail, 0.25).accuracy([0, 3, 1e6])
    assert accuracy == pytest.approx([0.25, 0.625, 0.85])


@pytest.mark.parametrize("chance", [0, 1 / 16, 0.5])
def test_a_threshold_is_found_along_continuous_levels_without_the_controls(chance):
    levels = np.random.default_rng(1).uniform(-0.1, 1, 3000)
    seen = special.ndtr((levels - 0.4) / 0.15)
    found = fit_threshold(answers(chance + (1 - chance) * seen, levels, chance))
    assert found.low < found.value < found.high
    assert found.value == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("count", [20, 100, 1000])
def test_an_observer_at_chance_gets_no_number(count):
    for seed in range(20):
        found = fit_threshold(answers(0.5, LEVELS[:count], seed=seed))
        assert found.value is found.low is found.high is found.curve is None
        assert "chance" in found.reason


def test_an_interval_that_is_wider_than_the_tested_levels_gives_no_number():
    levels, masks = np.tile([0.98, 1.02], 60), np.arange(120)
    found = fit_threshold(Trials.of(levels, np.arange(120) % 8 >= 2, masks, 0.5))
    assert found.value is found.low is found.high is None
    assert "wider than the range" in found.reason


@pytest.mark.parametrize("accuracy", [1, 0.9])
def test_an_observer_at_ceiling_gets_the_hardest_level_as_a_bound(accuracy):
    found = fit_threshold(answers(accuracy))
    assert (found.value, found.low, found.high) == (None, None, 0.5)


@pytest.mark.parametrize(
    "accuracy",
    [
        special.ndtr(LEVELS / 70),
        np.where(LEVELS > 2, 0.66, 0.5),
        np.where(abs(LEVELS - 6) < 4, 0.95, 0.5),
    ],
    ids=["rises too slowly", "levels off", "falls again"],
)
def test_an_observer_that_stays_below_the_criterion_is_not_extrapolated(accuracy):
    found = fit_threshold(answers(accuracy))
    assert found.value is found.high is None
    assert (found.low or 0) <= 30


@pytest.mark.parametrize(
    ("trials", "words"),
    [
        (Trials.of([], [], [], 0.5), "fewer than 20"),
        (Trials.of(LEVELS, LEVELS * np.nan, LEVELS, 0.5), "fewer than 20"),
        (Trials.of_comparisons(LEVELS, LEVELS > 3, LEVELS), "fewer than 20"),
        (Trials.of(LEVELS, LEVELS > 3, ["cat"] * 1000, 0.5), "masks"),
        (answers(0.75, np.ones(100)), "one level"),
    ],
)
def test_trials_that_cannot_show_a_curve_say_why(trials, words):
    assert words in fit_threshold(trials).reason


def test_always_choosing_the_commoner_side_is_chance():
    difference = LEVELS * np.where(np.arange(1000) < 900, 1, -1)
    trials = difference, np.ones(1000), np.arange(1000)
    assert "chance" in fit_threshold(Trials.of_comparisons(*trials)).reason
    assert fit_side_bias(*trials, lapse=0.02) is None


def test_asking_the_same_rows_again_does_not_narrow_the_interval():
    once = answers(special.ndtr(LEVELS / 5))
    again = Trials.of(*(np.tile(v, 5) for v in (once.level, once.correct, once.cluster)), 0.5)
    assert fit_threshold(again)[:3] == pytest.approx(fit_threshold(once)[:3], rel=0.01)


def test_a_side_bias_is_recovered_in_degrees_and_covered():
    difference, rng = np.concatenate([LEVELS, -LEVELS]), np.random.default_rng(0)
    right = 0.05 + 0.9 * special.ndtr((difference - 2) / 4)
    found = [
        fit_side_bias(difference, rng.random(2000) < right, np.arange(2000) % 1000, 0.1)
        for _ in range(100)
    ]
    assert np.mean([bias.value for bias in found]) == pytest.approx(2, abs=0.06)
    assert np.mean([bias.low < 2 < bias.high for bias in found]) >= 0.9


def test_adaptive_trials_beat_more_trials_at_fixed_levels():
    _, error, coverage, used = recovery(OBSERVERS["Gaussian"], run_adaptive, 400, runs=30)
    assert used == 400
    assert error < recovery(OBSERVERS["Gaussian"], run_fixed, 600, runs=100)[1]
    assert coverage >= 0.85


def test_the_first_batch_spans_the_levels_and_later_ones_gather_near_the_threshold():
    first = next_batch(Trials.of_comparisons([], [], []), LEVELS, 1000, group=2)
    assert sorted(first.places) == list(range(20))
    trials = answers(special.ndtr(LEVELS[:300] / 7.4), LEVELS[:300])
    later = next_batch(trials, LEVELS, 25)
    assert later == next_batch(trials, LEVELS, 25)
    assert len(set(later.places)) == 25
    assert set(LEVELS[later.places]) <= {3, 5, 8, 12}


@pytest.mark.parametrize(
    ("trials", "unused", "remaining", "words"),
    [
        (answers(0.5), LEVELS, 99, "no threshold"),
        (answers(1, LEVELS[:200]), LEVELS, 99, "below the hardest"),
        (answers(special.ndtr((LEVELS / 5) ** 3)), LEVELS, 99, "narrow"),
        (answers(0.7, LEVELS[:40]), LEVELS, 0, "budget"),
        (answers(0.7, LEVELS[:40]), [0, np.nan], 99, "every row"),
    ],
)
def test_a_run_stops_with_its_reason(trials, unused, remaining, words):
    batch = next_batch(trials, unused, remaining)
    assert batch.places == []
    assert words in batch.stop


def test_a_curve_that_never_levels_off_has_a_threshold_and_no_lapse_rate():
    levels, mask = np.tile([0.4, 0.6, 0.8, 0.9, 1], 60), np.arange(300) // 5
    correct = mask / 60 < np.tile([0.06, 0.1, 0.32, 0.55, 0.66], 60)
    found = fit_threshold(Trials.of(levels, correct, mask, 1 / 16))
    assert found.value == pytest.approx(0.9, abs=0.03)
    assert found.lapses is None
