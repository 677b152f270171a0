"""Two scenes of two rows, whose right class has the probabilities 0.9, 0.8, 0.5 and 0.25."""

from math import exp, log

import pytest
import torch
from pytest import approx

from trompe.experiments.objectives import IRM, METHODS, GroupDRO, MixUp, Objective, RegMixUp, VREx
from trompe.experiments.training import Schedule

LABELS = torch.tensor([0, 1, 0, 1])
LOGITS = torch.tensor([[9.0, 1], [1, 4], [1, 1], [3, 1]]).log()
RISKS = [-log(0.9 * 0.8) / 2, -log(0.5 * 0.25) / 2]
RISK = sum(RISKS) / 2


def losses(kind, strength):
    """At both steps of a training of two."""
    objective = kind(2, 2, strength)
    return [objective(lambda logits: logits, LOGITS, LABELS).item() for _ in range(2)]


def test_erm_is_the_mean_risk():
    assert losses(Objective, 0) == approx([RISK, RISK])


def test_vrex_adds_the_variance_of_the_risks_at_full_weight_after_the_warm_up():
    # The square of half the gap between the risks, from products of different rows alone.
    a, b, c, d = (-log(p) for p in (0.9, 0.8, 0.5, 0.25))
    variance = (a * b + c * d - 2 * RISKS[0] * RISKS[1]) / 4
    assert losses(VREx, 10) == approx([RISK + variance, (RISK + 10 * variance) / 10])


def test_irm_adds_the_squared_slope_of_each_risk_in_a_factor_on_the_logits():
    # With odds o for the right class, the risk is log(1 + o^-w), of slope -log(o) / (1 + o) at 1.
    a, b, c, d = (-log(odds) / (1 + odds) for odds in (9, 4, 1, 1 / 3))
    penalty = (a * b + c * d) / 2
    assert losses(IRM, 100) == approx([RISK + penalty, (RISK + 100 * penalty) / 100], rel=1e-5)


def test_over_a_small_training_set_equal_risks_have_no_penalty_however_much_the_losses_vary():
    losses = torch.tensor([0.0, 0, 0, 8] * 2)  # both scenes have a risk of 2
    schedule = Schedule(4000, batch=4, rate=1, seed=0, with_replacement=VREx.has_penalty)
    objective, penalties = VREx(2, 1, 1), []
    for rows in schedule.batches([range(4), range(4, 8)]):
        right = (-losses[rows]).exp()
        logits = torch.stack([right, 1 - right], 1).log()
        loss = objective(lambda logits: logits, logits, torch.zeros(8, dtype=torch.long))
        penalties.append(loss - losses[rows].mean())
    assert torch.stack(penalties).mean().item() == approx(0, abs=0.15)  # -2 without replacement


def test_groupdro_leans_on_the_worse_scene_more_with_every_step():
    worse = [1 / (1 + exp(0.5 * step * (RISKS[0] - RISKS[1]))) for step in (1, 2)]
    assert losses(GroupDRO, 0.5) == approx([(1 - q) * RISKS[0] + q * RISKS[1] for q in worse])


@pytest.mark.parametrize(("kind", "plain"), [(MixUp, 0), (RegMixUp, RISK)])
def test_mixup_blends_inputs_and_labels_alike_and_regmixup_adds_erm(kind, plain, monkeypatch):
    monkeypatch.setattr(torch.distributions.Beta, "sample", lambda _: torch.tensor(0.75))
    monkeypatch.setattr(torch, "randperm", lambda _: torch.tensor([1, 0, 3, 2]))
    # The odds of each blend for its own row's class. Its partner is of the other class.
    odds = [a**0.75 / b**0.25 for a, b in ((9, 4), (4, 9), (1, 1 / 3), (1 / 3, 1))]
    mixed = sum(-0.75 * log(o / (1 + o)) - 0.25 * log(1 / (1 + o)) for o in odds) / 4
    assert losses(kind, 0.2)[0] == approx(plain + mixed)


def planted(shape, agreement):
    """A true feature that agrees with 80% of the labels, and a spurious one."""
    labels = torch.randint(2, shape)
    agrees = [torch.rand(shape) < share for share in (0.8, agreement)]
    return torch.stack([(2.0 * labels - 1) * (2 * one - 1) for one in agrees], -1), labels


@pytest.mark.parametrize("batch", [4, 32])
@pytest.mark.parametrize("method", ["erm", "irm", "vrex", "groupdro"])
def test_only_erm_relies_on_a_spurious_feature_and_no_method_collapses(method, batch):
    torch.manual_seed(0)
    steps, (kind, strength) = 500, METHODS[method]
    objective, weight = kind(3, steps, strength), torch.zeros(2, 2, requires_grad=True)
    adam = torch.optim.Adam([weight], 0.02)
    # Over the three scenes together, the spurious feature is the better one: it agrees with 85%.
    scenes = planted((steps, 3, batch), torch.tensor([[1], [1], [0.55]]))
    for inputs, labels in zip(*scenes, strict=True):
        adam.zero_grad()
        objective(lambda x: x @ weight, inputs.flatten(0, 1), labels.flatten()).backward()
        adam.step()
    inputs, labels = planted((4000,), 0.1)
    accuracy = ((inputs @ weight).argmax(1) == labels).float().mean().item()
    assert accuracy == approx(0.1 if method == "erm" else 0.8, abs=0.03)
    assert weight[0, 1] - weight[0, 0] > 0.7  # the true log odds are 1.39
