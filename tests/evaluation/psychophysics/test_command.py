import json
from collections import Counter

import pytest

import trompe
from tests.evaluation.psychophysics.test_in_reports import THRESHOLD, compare, holds
from tests.evaluation.runs import Simulated, measured, run, trials
from trompe.cli import main
from trompe.errors import InputError
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.report.runs import Run
from trompe.evaluation.run import MissingReplies, evaluate
from trompe.evaluation.statistics.comparisons import comparisons
from trompe.evaluation.trials import Reply


def adapt(data, behaviour, out, budget=960, **design):
    observer = Simulated(behaviour)
    evaluate(str(data), None, observer, out, QuestionOptions(**design), budget=budget)
    return [question.trial for question in observer.asked]


def conditions(out):
    return Run.read(RunFolder(out)).metrics()["conditions"]


def test_the_command_finds_a_threshold_and_reports_no_accuracy(pairs, tmp_path, capsys):
    @trompe.register
    class Comparer(Simulated):
        kind = "comparer"

        def __init__(self, name):
            super().__init__(compare, name)

    command = ["threshold", str(pairs), "--model", "comparer:a", "--out", str(tmp_path)]
    assert not main([*command, "--budget", "400", "--dry-run"])
    assert "up to 400 requests" in capsys.readouterr().out
    assert not main([*command, "--budget", "400"])
    [found] = json.loads((tmp_path / "metrics.json").read_text())["conditions"]
    assert holds(found, "threshold", THRESHOLD)
    assert not {"accuracy", "breakdown"} & found.keys()
    assert found["thresholds"][0]["stopped"]
    assert "unfinished" not in capsys.readouterr().err
    assert list((tmp_path / "report_files").glob("*psychometric-curve.pdf"))

    asked = trials(tmp_path)
    assert len(asked) == 400
    assert sum(2 <= trial["difference"] <= 8 for trial in asked) > 300
    assert {*Counter(trial["cluster"] for trial in asked).values()} == {2}
    references = Counter(t["reference_slant"] for t in asked if t["difference"] == 5).values()
    assert max(references) - min(references) <= 2


def test_it_resumes_in_the_middle_of_a_pair_and_asks_nothing_twice(pairs, tmp_path):
    first = []

    def interrupted(trial):
        if len(first) == 51:
            raise KeyboardInterrupt
        first.append(trial["id"])
        return compare(trial)

    with pytest.raises(KeyboardInterrupt):
        adapt(pairs, interrupted, tmp_path, 120)
    [found] = conditions(tmp_path)
    assert "accuracy" not in found
    assert found["thresholds"][0]["stopped"] == "it was interrupted"

    rest = adapt(pairs, compare, tmp_path, 120)
    assert len({*first, *(trial["id"] for trial in rest)}) == len(first) + len(rest) == 120
    assert {*Counter(trial["cluster"] for trial in trials(tmp_path)).values()} == {2}
    assert adapt(pairs, compare, tmp_path, 120) == []
    assert len(adapt(pairs, compare, tmp_path, 160)) == 40


def test_each_condition_stops_by_itself(pairs, tmp_path):
    def by_style(trial):
        return trial["truth"] if trial["style"] == "technical" else "left"

    asked = adapt(pairs, by_style, tmp_path, styles=["technical", "everyday"])
    assert max(Counter(trial["style"] for trial in asked).values()) <= 240
    ceiling, chance = (found["thresholds"][0] for found in conditions(tmp_path))
    assert (ceiling["threshold_high"], chance["threshold"]) == (0.5, None)
    assert "below the hardest" in ceiling["stopped"]
    assert "no threshold" in chance["stopped"]


def test_a_model_that_only_fails_gets_one_batch(pairs, tmp_path):
    with pytest.raises(MissingReplies, match="40 trials got no reply"):
        adapt(pairs, lambda trial: Reply(error="down"), tmp_path)
    assert len(adapt(pairs, compare, tmp_path, 40)) == 40


def test_adaptive_and_fixed_rows_are_never_mixed_up(pairs, tmp_path):
    adapt(pairs, compare, tmp_path / "adaptive", 80)
    run(pairs, compare, tmp_path / "fixed", limit=200)
    both = [Run.read(RunFolder(tmp_path / name)).series[0] for name in ("adaptive", "fixed")]
    assert comparisons(both) == []
    with pytest.raises(InputError, match="fixed set of rows"):
        adapt(pairs, compare, tmp_path / "fixed")
    [completed] = measured(pairs, compare, tmp_path / "adaptive", limit=200)
    assert completed["accuracy"] == conditions(tmp_path / "fixed")[0]["accuracy"]


def test_masks_take_turns_and_controls_are_not_asked(signals, tmp_path):
    asked = adapt(signals, lambda t: t["shape"] if t["signal"] > 0.25 else "?", tmp_path, 120)
    assert min(trial["signal"] for trial in asked) > 0
    shapes = Counter(trial["shape"] for trial in asked if trial["signal"] == 0.3)
    assert len(shapes) == 6
    assert max(shapes.values()) - min(shapes.values()) <= 1
    assert 0.2 < conditions(tmp_path)[0]["threshold"] < 0.3


def test_it_is_offered_from_python_and_asks_both_signs_of_a_fold(slant):
    found = trompe.threshold(slant, model="baseline:scaling", budget=160)
    assert Counter(found.trials["curvature"]) == {"concave": 80, "convex": 80}
    assert found.metrics["threshold"].item() == pytest.approx(0.04, abs=0.025)
    assert "error" not in found.metrics


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "scene"}, "no axis of difficulty for 'scene"),
        ({"limit": 10}, "`limit` can.t be used for a threshold"),
        ({"budget": 5}, "needs at least 20"),
    ],
)
def test_what_cannot_give_a_threshold_is_refused(signals, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        trompe.threshold(signals, model="baseline:truth", out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
