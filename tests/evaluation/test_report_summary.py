import re
from dataclasses import replace
from functools import cache

import pytest

import trompe
from tests.evaluation.runs import Simulated
from trompe.errors import InputError
from trompe.evaluation.data.sources import load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.report.groups import group_tables
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.sections import sections_of
from trompe.evaluation.report.summary import summary_of
from trompe.evaluation.report.tables import Table, cell, our_glossary, tables_of
from trompe.evaluation.run import evaluate
from trompe.evaluation.statistics.comparisons import comparisons
from trompe.evaluation.statistics.intervals import Estimate

MOST = ("bicycle", "car", "cat", "paper_clip", "teapot")
"""All but three of the 16 masks."""


@cache
def split_of(data):
    return load_split(str(data), None, None)


@pytest.fixture
def observed(tmp_path, monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # statsmodels calls it for every Holm correction

    def observed(name, data, behaviour, benchmark=None, **design):
        rows = Stimuli(split_of(data), benchmark)
        observer = Simulated(behaviour, name)
        evaluate(
            str(data), None, observer, tmp_path / name, QuestionOptions(**design), stimuli=rows
        )
        return Run.read(RunFolder(tmp_path / name))

    return observed


def sentences(*runs):
    rows = comparisons([one for run in runs for one in run.series])
    return summary_of(runs, [Table("comparisons", rows)]).sentences


def off_by(degrees):
    return lambda trial: trial["truth"] + (degrees if trial["truth"] > 0 else -degrees)


def right_for(*shapes):
    return lambda trial: trial["shape"] if trial["shape"] in shapes else trial["scene"]


def truth(trial):
    return trial["truth"]


def test_the_smaller_error_is_the_better_in_either_order_and_a_tie_is_a_tie(observed, slant):
    near, far = (observed(n, slant, off_by(d), limit=60) for n, d in (("near", 1), ("far", 6)))
    assert sentences(near, far)[0] == sentences(far, near)[0]
    error, sign, _ = sentences(near, far)
    assert error == (
        "Measured by Error, near is clearly better than far, by 5.0° "
        "(95% interval 5.0° to 5.0°, on 60 shared images, p < 0.001)."
    )
    assert sign == "Measured by Sign accuracy, far and near score the same on 60 shared images."


def test_a_larger_gain_is_only_called_higher(observed, slant):
    flat = observed("flat", slant, lambda trial: trial["truth"] / 2, limit=60)
    gain = sentences(flat, observed("true", slant, truth, limit=60))[2]
    assert gain.startswith("Measured by Gain, true is clearly higher than flat, by 0.500")


def test_a_gap_that_comes_from_few_masks_is_not_claimed(observed, illusions):
    runs = observed("all", illusions, truth), observed("some", illusions, right_for(*MOST))
    [claim] = sentences(*runs)
    assert claim.startswith(
        "Measured by Shape, all and some can't be told apart. They differ by 18.8 points"
    )


def test_a_handful_of_images_settles_nothing_however_alike_they_are(observed, illusions):
    right = observed("right", illusions, truth, limit=3)
    [claim] = sentences(right, observed("wrong", illusions, right_for(), limit=3))
    assert claim == "Measured by Shape, right and wrong share too few masks to be told apart."


def test_a_claim_needs_more_evidence_among_many_comparisons(observed, illusions):
    best = observed("best", illusions, truth)
    some = observed("some", illusions, right_for("bicycle", "car", "cat", "teapot"))
    assert "best is probably better than some" in sentences(best, some)[0]
    copies = [best.named(f"copy {number}") for number in range(3)]
    assert sentences(best, some, *copies) == [
        "Measured by Shape, no difference is shown among the 5 runs."
    ]


def test_the_leader_of_several_is_set_against_each_of_the_others(observed, illusions):
    best, close = observed("best", illusions, truth), observed("close", illusions, right_for(*MOST))
    poor, worst = (
        observed("poor", illusions, right_for("teapot")),
        observed("worst", illusions, right_for()),
    )
    assert sentences(worst, close, best) == [
        "Measured by Shape, best is clearly better than worst. It can't be told apart from close."
    ]
    assert sentences(poor, best, worst)[0].startswith(
        "Measured by Shape, best is clearly better than worst and poor. "
        "The smallest gap, to poor, is 93.8 points"
    )


def test_a_lead_that_another_condition_reverses_says_so(observed, illusions):
    def best_in(view):
        return lambda trial: trial["shape" if trial["view"] == view else "scene"]

    views = ["plain", "shrink:4"]
    runs = [
        observed(n, illusions, best_in(v), views=views) for n, v in zip("ab", views, strict=True)
    ]
    between, of_a, of_b = sentences(*runs)
    assert between.startswith("Measured by Shape in “shape, closed”, a is clearly better than b")
    assert between.endswith("But a is worse than b in “shape, closed, shrink:4”.")
    assert "For a, measured by Shape, “shape, closed” is clearly better than “shrink:4”" in of_a
    assert "For b, measured by Shape, “shrink:4” is clearly better than “shape, closed”" in of_b


def test_naming_the_shape_is_no_merit_when_the_scene_was_asked_for(observed, illusions):
    runs = [
        observed(k, illusions, lambda t, k=k: t[k], tasks=["scene"]) for k in ("shape", "scene")
    ]
    [claim] = sentences(*runs)
    assert claim.startswith("Measured by Right scene, scene is clearly better than shape")


def test_an_error_over_only_the_answered_images_says_how_many_were_not(observed, slant):
    shy = observed("shy", slant, lambda t: t["truth"] if t["truth"] > 0 else "Hm", limit=60)
    error, sign, _ = sentences(shy, observed("bold", slant, off_by(3), limit=60))
    assert "shy is clearly better" in error and "on 30 shared images" in error
    assert error.endswith("leaves out replies without an answer, which are 50% for shy.")
    assert "bold is clearly better" in sign and "leaves out" not in sign


def test_one_run_gets_its_scores_and_no_rank(observed, slant):
    mine = observed("mine", slant, lambda _: 0)
    opening = summary_of([mine], tables_of(mine.series)).sentences
    assert [re.sub(r"\[.*?\]", "[…]", sentence) for sentence in opening] == [
        "mine is the only run on these images. Asked as “slant, technical”, it scores "
        "42.5° […] in Error, 0.0% […] in Sign accuracy and 0.000 […] in Gain.",
        "On the same trials, the best baseline, “right sign, always 45°”, scores 12.0° in Error.",
    ]


def test_runs_that_share_no_condition_or_no_image_are_not_ranked(observed, illusions):
    right = observed("right", illusions, truth)
    asked_otherwise = observed("wrong", illusions, right_for(), styles=["open"])
    [series] = observed("wrong again", illusions, right_for()).series
    others = [trial | {"image": "another"} for trial in series.trials]
    on_others = replace(right, name="wrong", series=[replace(series, run="wrong", trials=others)])
    for wrong in (asked_otherwise, on_others):
        assert sentences(right, wrong) == [
            "right and wrong are not ranked here: no other run has enough comparable trials in "
            "the same condition."
        ]


def as_adaptive(run, rows):
    [series] = run.series
    about = run.about.model_copy(update={"adaptive": {series.setting: "the budget is spent"}})
    return replace(
        run, about=about, series=[replace(series, about=about, trials=series.trials[rows])]
    )


def test_adaptive_runs_stand_side_by_side_and_get_no_rank_or_group_scores(observed, illusions):
    right = as_adaptive(observed("right", illusions, truth), slice(60))
    wrong = as_adaptive(observed("wrong", illusions, right_for()), slice(20, None))
    assert list(sections_of([right, wrong]).values()) == [[right, wrong]]
    *_, reason = sentences(right, wrong)
    assert reason.startswith("right and wrong are not ranked here: an adaptive run's images")
    assert group_tables(right.series, {"cats": {"cat"}}) == []


def test_an_adaptive_run_opens_with_its_threshold(observed, slant):
    found, _ = sentences(as_adaptive(observed("right", slant, truth, limit=100), slice(None)))
    assert found.startswith("right in “slant, technical, adaptive”: ") and "below" in found


def test_a_bound_is_shown_as_one():
    bounds = Estimate(high=0.5, df=9), Estimate(low=30, df=9), Estimate()
    shown = [cell({"error": bound}, "error", our_glossary()) for bound in bounds]
    assert shown == [("< 0.5°", ""), ("> 30.0°", ""), ("–", "")]


@pytest.mark.parametrize(
    ("better", "claim"),
    [
        ({"better": "lower"}, "near is clearly better than far"),
        ({"better": "higher"}, "far is clearly better than near"),
        ({}, None),
    ],
)
def test_a_plug_ins_measure_is_judged_only_as_its_glossary_says(observed, illusions, better, claim):
    @trompe.register
    class Visibility(trompe.Benchmark):
        kind = "visibility"
        truth_column = "visibility"
        prompts = {"guess": {"plain": "How visible is it?"}}
        glossary = {"columns": {"miss": {"title": "Miss", "unit": "number", **better}}}

        def parse(self, reply, trial):
            return float(reply)

        def scores(self, answer, truth):
            return super().scores(answer, truth) | {"miss": abs(answer - truth)}

    runs = [
        observed(n, illusions, off_by(d), benchmark="visibility")
        for n, d in (("near", 1), ("far", 2))
    ]
    accuracy, *others = sentences(*runs)
    assert accuracy == "Measured by Accuracy, far and near score the same on 80 shared images."
    assert [text.split(", ")[1] for text in others] == [claim] * bool(claim)
    Visibility.glossary["columns"]["miss"]["better"] = "less"
    with pytest.raises(InputError, match='write "higher" or "lower"'):
        sentences(*runs)
