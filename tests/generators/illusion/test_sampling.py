"""What the sampler really asks of the networks, for each named recipe."""

import pytest
import torch
from diffusers import ControlNetModel, UNet2DConditionModel
from pydantic import ValidationError
from torch.utils.flop_counter import FlopCounterMode

from tests.generators.illusion import tiny_models
from trompe.generators.illusion.recipes.diffusion import sampler
from trompe.generators.illusion.recipes.diffusion.sampling import (
    DECODE_TFLOP,
    SAMPLINGS,
    Sampling,
    tflop,
)
from trompe.spec import read_subset

SIZE = 64


@pytest.fixture(scope="module")
def models(tiny_folders):
    return tiny_models.load_ours(tiny_folders)


def calls(models, monkeypatch, recipe):
    """Each call of the networks for one row: pixels a side, prompts read, and the timestep."""
    seen = []

    def predict(unet, controlnet, latents, timestep, conditions):
        keys, _ = next(iter(conditions.text.values()))
        seen.append((latents.shape[-1] * 8, len(keys), int(timestep)))
        return latents.repeat(len(keys), 1, 1, 1)

    monkeypatch.setattr(sampler, "predict", predict)
    sampling = read_subset("IN", None, {"recipe": recipe}).generator.recipe
    drawer = sampler.Sampler(models, sampling, SIZE, rows=1)
    list(drawer.draw(*tiny_models.columns(tiny_models.rows(1, SIZE))))
    return seen


def test_the_paper_recipe_guides_15_steps_at_half_size_and_20_from_pure_noise(models, monkeypatch):
    seen = calls(models, monkeypatch, "paper")
    assert [call[:2] for call in seen] == [(32, 2)] * 15 + [(64, 2)] * 20
    assert seen[15][2] > 900


def test_the_fast_recipe_runs_half_the_second_pass_and_guides_half_of_each(models, monkeypatch):
    seen = calls(models, monkeypatch, "fast")
    assert [call[:2] for call in seen] == [(32, 2)] * 6 + [(32, 1)] * 6 + [(64, 2)] * 3 + [
        (64, 1)
    ] * 3
    assert 400 < seen[12][2] < 600


def test_a_guidance_of_one_never_reads_the_negative_prompt(models, monkeypatch):
    assert {prompts for _, prompts, _ in calls(models, monkeypatch, {"guidance": 1})} == {1}


@pytest.mark.filterwarnings("ignore")
def test_the_forecast_cost_is_what_torch_counts_in_the_full_architecture(models, monkeypatch):
    with torch.device("meta"):
        unet = UNet2DConditionModel(cross_attention_dim=768)
        controlnet = ControlNetModel(cross_attention_dim=768)
        counted = {}
        for side in (512, 1024):
            inputs = torch.empty(1, 4, side // 8, side // 8), 1, torch.empty(1, 77, 768)
            with FlopCounterMode(display=False) as counter, torch.no_grad():
                controlnet(*inputs, torch.empty(1, 3, side, side))
                unet(*inputs)
            counted[side] = counter.get_total_flops() / 1e12
    for recipe, sampling in SAMPLINGS.items():
        seen = calls(models, monkeypatch, recipe)
        denoising = sum(counted[side * 1024 // SIZE] * prompts for side, prompts, _ in seen)
        assert tflop(sampling, 1024) - DECODE_TFLOP == pytest.approx(denoising, rel=0.02)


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
