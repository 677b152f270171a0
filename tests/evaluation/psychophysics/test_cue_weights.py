import numpy as np
import pytest

from benchmarks.psychophysics import CUE_OBSERVERS, cue_trials, weight_recovery
from trompe.evaluation.psychophysics.cue_weights import fit_cue_weights


@pytest.mark.parametrize("name", CUE_OBSERVERS)
def test_simulated_weights_are_recovered_and_covered(name):
    bias, coverage = weight_recovery(CUE_OBSERVERS[name], patterns=200, runs=150)
    assert bias < 0.025
    assert 0.92 <= coverage <= 0.98


@pytest.mark.parametrize(
    "observer",
    [
        lambda seen, sign, rng: 45 * sign,
        lambda seen, sign, rng: np.where(sign > 0, 20, -50) + rng.normal(0, 5, len(sign)),
        lambda seen, sign, rng: 45 * sign * np.where(seen > 36, 1, rng.choice([-1, 1], len(sign))),
        lambda seen, sign, rng: sign * (80 - seen),
        lambda seen, sign, rng: seen * np.nan,
    ],
    ids=["the sign alone", "an anchor for each sign", "the sign if steep", "reversed", "silent"],
)
def test_answers_that_do_not_grow_with_the_cues_get_no_weights(observer):
    rng = np.random.default_rng(0)
    sign, cues, pattern, seen = cue_trials(rng, 300)
    found = fit_cue_weights(observer(seen, sign, rng), sign, cues, pattern)
    assert not found.weights
    assert found.reason


def test_cues_that_always_agree_get_no_weights():
    sign, cues, pattern, seen = cue_trials(np.random.default_rng(0), 100)
    found = fit_cue_weights(seen, sign, cues | {"size": cues["density"]}, pattern)
    assert "independently" in found.reason
