import pytest
from pydantic import ValidationError

from trompe.generators.illusion.recipes.diffusion.sampling import RECIPES, Pass, Sampling, tflop


def test_the_paper_recipe_guides_every_step_of_both_passes():
    assert RECIPES["paper"].passes(1024) == (Pass(512, 15, 15, 15), Pass(1024, 20, 20, 20))


def test_the_fast_recipe_runs_half_the_second_pass_and_guides_half_of_each():
    assert RECIPES["fast"].passes(1024) == (Pass(512, 12, 12, 6), Pass(1024, 12, 6, 3))


def test_a_guidance_of_one_guides_no_step():
    assert [p.guided for p in Sampling(guidance=1).passes(64)] == [0, 0]


def test_costs_match_the_operations_counted_in_the_full_architecture():
    assert tflop(RECIPES["paper"], 1024) == pytest.approx(299, rel=0.01)
    assert tflop(RECIPES["fast"], 1024) == pytest.approx(299 / 3.4, rel=0.01)


def test_a_strength_that_leaves_the_second_pass_no_step_is_refused():
    with pytest.raises(ValidationError, match="no step"):
        Sampling(second_steps=3, strength=0.3)


@pytest.mark.parametrize(
    "setting",
    [
        {"first_steps": 0},
        {"strength": 1.5},
        {"guidance": float("nan")},
        {"guided_fraction": 0},
        {"scheduler": "ddim"},
        {"steps": 10},
    ],
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(ValidationError, match=next(iter(setting))):
        Sampling(**setting)
