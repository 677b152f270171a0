"""Experiments on images without a scene, and on data with controls."""

import pytest

import trompe
from tests.evaluation.runs import trials
from trompe.errors import InputError
from trompe.experiments.domains import PARTS, Domains
from trompe.experiments.experiment import Experiment

SETTINGS = {
    "textured": ("IN", {"recipe": "textured", "scales": 1.0, "limit": 192}),
    "photo": ("IN_photo", {"signal": [0, 0.7], "limit": 192}),
    "plate": ("IN_plate", {"signal": [0, 1]}),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The folder and subset of each recipe. All three have the same masks."""
    out = tmp_path_factory.mktemp("recipes")
    for preset, more in SETTINGS.values():
        trompe.build(preset, out=out, size=32, workers=0, **more)
    return {name: (str(out), preset) for name, (preset, _) in SETTINGS.items()}


@pytest.mark.parametrize(("name", "domain"), [("textured", "textures"), ("photo", "scene")])
def test_texture_pairs_and_photographs_are_domains(built, command, encoder, tmp_path, name, domain):
    domains = Domains.of(Experiment(*built[name], "", tmp_path), [])
    assert {row[domain] for row in domains.train.rows} == set(domains.sources)
    assert {row[domain] for row in domains.unseen.rows}.isdisjoint(domains.sources)
    assert all(row["shape"] != "none" for part in PARTS for row in getattr(domains, part).rows)
    flags = "--train linear --method erm --steps 2 --limit 8 --train-limit 32"
    found = command("generalize", built[name], f"clip:{encoder}", flags)
    assert found["settings"]["sources"] == domains.sources and len(found["methods"]) == 2


def test_there_is_nothing_to_generalise_over_in_a_plate(built, tmp_path):
    with pytest.raises(InputError, match="no scenes to generalise over"):
        Domains.of(Experiment(*built["plate"], "", tmp_path), [])


@pytest.mark.parametrize(("name", "targets"), [("plate", []), ("textured", ["textures"])])
def test_a_probe_reads_out_only_the_shape(built, command, encoder, tmp_path, name, targets):
    flags = "--no-untrained --limit 8 --train-limit 32"
    found = command("probe", built[name], f"clip:{encoder}", flags)
    assert [row["target"] for row in found["best_layers"]] == ["shape", *targets]
    asked = trials(tmp_path / "run/runs/probe")
    assert len(asked) == 8 and all(t["task"] == "shape" and t["truth"] != "none" for t in asked)


def test_a_chat_model_is_tested_on_controls_and_not_trained_on_them(built, command, chat_models):
    model, limits = f"hf:{chat_models['smolvlm']}", "--limit 4 --max-tokens 2"
    tuned = command("finetune", built["plate"], model, f"{limits} --steps 1 --batch 1", "tuned")
    assert tuned["settings"]["train_rows"] == 48 and "control_alarms" in tuned["runs"]["after"][0]
    flags = f"{limits} --heads 0.0 --train-limit 16"
    intact, _ = command("ablate", built["plate"], model, flags, "ablated")["heads"]
    assert "control_alarms" in intact and "scene_recall" not in intact


def test_another_recipe_is_trained_on_without_the_masks_of_the_test(built, tmp_path):
    train, test = Experiment(*built["plate"], "", tmp_path, train_subset="IN_photo").stimuli()
    assert (train.subset, test.subset) == ("IN_photo", "IN_plate")
    trained, tested = ({row.get("mask_id") for row in part.rows} for part in (train, test))
    assert len(trained) == 48 and trained.isdisjoint(tested)
