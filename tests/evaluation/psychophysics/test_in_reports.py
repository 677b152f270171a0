from random import Random

import pytest
from pytest import approx
from scipy import special

import trompe
from tests.evaluation.psychophysics.conftest import saved
from tests.evaluation.runs import measured, run
from trompe.errors import InputError
from trompe.evaluation.audit import audit
from trompe.evaluation.benchmarks.slant.observers import scaling_model

THRESHOLD = 4


def compare(trial, bias=0, lapse=0):
    """With neither bias nor lapses, it is right 75% of the time at THRESHOLD."""
    random = Random(trial["id"])
    signed = trial["difference"] * (1 if trial["truth"] == "right" else -1)
    seen = random.gauss(signed - bias, THRESHOLD / special.ndtri(0.75))
    if random.random() < lapse:
        return random.choice(["left", "right"])
    return "right" if seen > 0 else "left"


def holds(found, name, truth):
    return found[f"{name}_low"] <= truth <= found[f"{name}_high"]


def test_a_side_bias_and_lapses_are_recovered(pairs, tmp_path):
    [found] = measured(pairs, lambda trial: compare(trial, bias=2, lapse=0.1), tmp_path)
    [row] = found["thresholds"]
    assert holds(row, "side_bias", 2)
    assert holds(row, "lapses", 0.1)
    assert row["side_bias_low"] > 0
    assert row["chose_left"] > 0.55
    assert (found["threshold"], found["threshold_reason"]) == (row["threshold"], None)
    for point in found["curve"]:
        assert point["fitted"] == approx(point["forced_accuracy"], abs=0.1)


def test_declining_to_guess_neither_raises_nor_lowers_a_threshold(pairs, tmp_path):
    def only_when_sure(trial):
        sees = Random(trial["id"]).random() < special.expit(trial["difference"] - THRESHOLD)
        return trial["truth"] if sees else "They look the same."

    [found] = measured(pairs, only_when_sure, tmp_path, limit=600)
    assert holds(found, "threshold", THRESHOLD)
    assert found["threshold"] == approx(THRESHOLD, rel=0.15)
    assert found["thresholds"][0]["guesses"] == found["unparsed"] > 200


@pytest.mark.parametrize(
    ("observer", "high", "reason"),
    [
        ("baseline:left", None, "not clearly above chance"),
        (lambda trial: "no idea", None, "most replies make no choice"),
        ("baseline:truth", 0.5, "above 75% at the hardest level"),
    ],
)
def test_chance_gets_no_threshold_and_the_ceiling_a_bound(pairs, tmp_path, observer, high, reason):
    [found] = measured(pairs, observer, tmp_path, limit=300)
    assert [found[f"threshold{end}"] for end in ("", "_low", "_high")] == [None, None, high]
    assert reason in found["threshold_reason"]
    assert found["thresholds"][0]["lapses"] is found["thresholds"][0]["side_bias"] is None


def test_a_shape_has_a_threshold_of_signal_and_a_scene_has_none(signals, tmp_path):
    def shape_or_scene(trial):
        sees = Random(trial["id"]).random() < 1 - 1 / (1 + (trial["signal"] / 0.3) ** 3)
        return trial["shape"] if sees else trial["scene"]

    shape, scene = measured(signals, shape_or_scene, tmp_path, tasks=["shape", "scene"])
    assert holds(shape, "threshold", 0.3)
    assert shape["thresholds"][0]["replies"] == 720
    assert shape["curve"][0]["forced_accuracy"] == approx(1 / 6, abs=0.03)
    assert "threshold" not in scene


def test_the_scaling_baseline_has_its_models_threshold(slant, tmp_path):
    [found] = measured(slant, "baseline:scaling", tmp_path)
    assert holds(found, "threshold", scaling_model().threshold)
    assert found["thresholds"][0]["axis"] == "scaling contrast"
    assert 0.3 < found["gain"] < 1.5


def test_folds_of_one_sign_give_no_threshold_to_an_observer_that_always_says_it(tmp_path):
    rows = [{"signed_slant": 30.0 + n, "optical_slant": 35.0 + n, "fov": 20} for n in range(40)]
    [found] = measured(saved(rows, tmp_path), lambda trial: 45, tmp_path / "run")
    assert found["threshold_high"] is None
    assert found["threshold_reason"] == "all trials have the same right answer"


@pytest.fixture(scope="module")
def cues(tmp_path_factory):
    out = tmp_path_factory.mktemp("cues") / "data"
    return trompe.build(
        "slant_cues", out=out, workers=0, size=128, repeats={"train": 0, "test": 80}
    )


def test_cue_weights_are_recovered_from_a_run(cues, tmp_path):
    def weighing(trial):
        noise = Random(trial["id"]).gauss(0, 1)
        return round(0.2 * trial["size_slant"] + 0.6 * trial["foreshortening_slant"] + noise)

    [found] = measured(cues, weighing, tmp_path)
    for cue, weight in {"size": 0.25, "foreshortening": 0.75, "density": 0}.items():
        assert found[f"{cue}_weight"] == approx(weight, abs=0.05)
        assert 0 < found[f"{cue}_weight_high"] - found[f"{cue}_weight_low"] < 0.2
    assert "threshold" not in found


def test_an_observer_that_sees_only_the_sign_gets_no_cue_weights(cues, tmp_path):
    [found] = measured(cues, "baseline:sign", tmp_path)
    assert found["size_weight"] is None
    assert "don't clearly grow" in found["weights_reason"]


def test_reference_observers_are_refused_where_they_would_mislead(cues, tmp_path):
    planes = saved([{"signed_slant": 30.0, "surface": "plane"}], tmp_path)
    for data, name in ((cues, "scaling"), (planes, "ideal")):
        with pytest.raises(InputError, match=f"baseline '{name}'"):
            run(data, f"baseline:{name}", tmp_path / "run")


def test_the_ideal_observer_follows_foreshortening_alone(cues, tmp_path):
    trials = run(cues, "baseline:ideal", tmp_path, limit=20)
    errors = [abs(t["answer"] - t["foreshortening_slant"]) for t in trials if t["answer"]]
    assert len(errors) > 10
    assert max(errors) < 3


def test_the_audit_flags_conflicts_that_change_brightness(cues, tmp_path):
    levels = {cue: [30, 40, 50] for cue in ("size", "foreshortening", "density")}
    texture = {"radius": 0.04, "coverage": 0.35}
    settings = {"size": 64, "fov": 50, "physical_slant": 40, "cues": levels, "texture": texture}
    confounded = trompe.build(
        "slant", out=tmp_path, workers=0, repeats={"train": 0, "test": 2}, **settings
    )
    for data, is_flagged in ((confounded, True), (cues, False)):
        lines = {line.subject: line for line in audit(str(data), None)[1]}
        assert lines["conflicts among cues → luminance"].flagged == is_flagged
        assert lines["unsigned optical slant → sign"].flagged
