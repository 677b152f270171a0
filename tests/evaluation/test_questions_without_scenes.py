"""What is asked about images that have no scene."""

from dataclasses import replace

import pytest

from tests.evaluation.runs import SHAPES, Simulated
from trompe.errors import InputError
from trompe.evaluation.data.sources import load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers import observer_named
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.questions.plan import QuestionPlan
from trompe.evaluation.questions.prompts import PromptFile


@pytest.fixture
def plan(illusions):
    split = load_split(str(illusions), None, None)
    stimuli = Stimuli(replace(split, rows=split.rows.remove_columns("scene")))

    def planned(observer=None, **design):
        return QuestionPlan(
            QuestionOptions(**design), observer or Simulated(str), stimuli, lambda: stimuli
        )

    return planned


def test_no_prompt_speaks_of_a_scene(plan):
    for question in plan(styles=["closed", "open", "shapes_only"]).questions():
        prompt = question.trial["prompt"]
        assert "scene" not in prompt
        assert all(shape in prompt for shape in SHAPES) == (question.trial["style"] != "open")


def test_a_users_own_wording_is_kept_unless_it_lists_scenes(plan, tmp_path):
    (tmp_path / "p.toml").write_text("[shape]\nclosed = 'Mine'\nlisted = 'Is it {scenes}?'")
    prompts = PromptFile.read(tmp_path / "p.toml")
    assert plan(prompts=prompts).questions()[0].trial["prompt"] == "Mine"
    with pytest.raises(InputError, match="no scene, so --style listed"):
        plan(prompts=prompts, styles=["listed"])


@pytest.mark.parametrize(("context", "shared"), [("icl1", 0), ("icl2", 1)])
def test_examples_have_distinct_shapes(plan, context, shared):
    questions = plan(shots=[4], contexts=[context]).questions()
    assert len(questions) == 80
    for _, trial in questions:
        assert len(set(trial["shown"])) == 4 and trial["shown"].count(trial["shape"]) == shared


@pytest.mark.parametrize("name", ["random", "list", "copy", "truth"])
def test_baselines_answer_with_shapes(plan, name):
    baseline = observer_named(f"baseline:{name}")
    for _, reply in baseline.answer(list(plan(baseline, shots=[1]).questions())):
        assert set(reply.reply.split(", ")) <= set(SHAPES)


@pytest.mark.parametrize(
    "design",
    [
        {"tasks": ["scene"]},
        {"tasks": ["shape", "both"]},
        {"shots": [2], "contexts": ["icl3"]},
        {"shots": [2], "contexts": ["icl4"]},
    ],
)
def test_whatever_needs_a_scene_is_refused(plan, design):
    with pytest.raises(InputError, match="have no scene"):
        plan(**design)


def test_there_is_no_baseline_that_names_the_scene(plan):
    with pytest.raises(InputError, match="unknown illusion baseline 'scene'"):
        plan(observer_named("baseline:scene"))
