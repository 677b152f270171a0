import itertools

import datasets
import pytest
import torch

from tests.evaluation.runs import picture, trials
from trompe.experiments.classifier import Classifier
from trompe.experiments.domains import PARTS, Domains
from trompe.experiments.experiment import Experiment
from trompe.experiments.generalization_trainer import Candidate, GeneralizationTrainer
from trompe.experiments.objectives import IRM
from trompe.experiments.training import Schedule, train


@pytest.fixture(scope="module")
def misleading(tmp_path_factory):
    """Cats are red in the simple scenes, and dogs are red in the complex one."""
    scenes = {"Cloud": "simple", "Ocean": "simple", "City": "complex"}
    rows = [
        {
            "id": f"{shape}{mask}{scene}",
            "image": {"bytes": picture(250 * ((shape == "cat") == (group == "simple")), 3 * mask)},
            "shape": shape,
            "scene": scene,
            "scene_group": group,
            "mask_id": f"{shape}{mask}",
        }
        for shape, mask, (scene, group) in itertools.product(
            ("cat", "dog"), range(8), scenes.items()
        )
    ]
    features = {"image": datasets.Image(), "shape": datasets.ClassLabel(names=["cat", "dog"])}
    rows, out = datasets.Dataset.from_list(rows), tmp_path_factory.mktemp("misleading") / "pets"
    rows.cast(datasets.Features(rows.features | features)).to_parquet(out / "test.parquet")
    return out


def test_no_target_scene_or_unseen_mask_enters_training_or_validation(illusions, tmp_path):
    domains = Domains.of(Experiment(str(illusions), None, "", tmp_path), ["Ocean", "City"])
    ids, scenes, masks = (
        {part: {row[name] for row in getattr(domains, part).rows} for part in PARTS}
        for name in ("id", "scene", "cluster")
    )
    assert scenes["train"] | scenes["validation"] == {"Ocean", "City"}
    assert scenes["shared"] == scenes["unseen"] == {"Cloud", "Forest", "Sand_dune"}
    assert masks["shared"] == masks["train"]
    assert not masks["unseen"] & (masks["train"] | masks["validation"])
    assert not ids["train"] & ids["validation"]


def test_models_are_chosen_on_the_source_scenes_even_where_that_is_worst_for_the_targets(
    misleading, encoder, command, tmp_path
):
    flags = "--method erm,vrex:2 --steps 10 --batch 4 --lr 0.003 --linear-lr 0.02"
    metrics = command("generalize", misleading, f"clip:{encoder}", flags, report=True)
    assert metrics["settings"]["sources"] == ["Cloud", "Ocean"]
    chosen = [row for row in metrics["methods"][1:] if row.get("selected")]
    scores = [(r["trained"], r["validation"], r["shared_masks"], r["unseen_masks"]) for r in chosen]
    assert scores == [("linear", 1, 0, 0), ("full", 1, 0, 0)]
    assert len(trials(tmp_path / "run/runs/full-vrex-2-unseen")) == 4
    assert not list((tmp_path / "run/cache").glob("training-*"))


def test_full_training_moves_a_copy_of_the_tower_and_resumes_with_its_objective(
    misleading, encoder, interrupt, tmp_path
):
    experiment = Experiment(str(misleading), None, f"clip:{encoder}", tmp_path)
    trainer = GeneralizationTrainer(experiment, Domains.of(experiment, []))
    scores = itertools.count()
    trainer._accuracy = lambda _: next(scores)  # so that the last step is the best
    candidate = Candidate("full", "groupdro", 1, Schedule(steps=3, batch=2, rate=0.01, seed=0))
    whole, _ = trainer._trained(candidate, tmp_path / "whole")
    steps = interrupt(2)
    with pytest.raises(KeyboardInterrupt):
        trainer._trained(candidate, tmp_path / "broken")
    resumed, _ = trainer._trained(candidate, tmp_path / "broken")
    assert steps == [1, 2, 3]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())
    first, pretrained = (
        m.vision_model.embeddings for m in (whole.tower, trainer.pretrained.parts[0])
    )
    assert not first.patch_embedding.weight.equal(pretrained.patch_embedding.weight)


def test_micro_batches_leave_a_penaltys_gradients_as_they_are(misleading, encoder, tmp_path):
    experiment = Experiment(str(misleading), None, f"clip:{encoder}", tmp_path)
    pretrained = GeneralizationTrainer(experiment, Domains.of(experiment, [])).pretrained
    pixels, labels, gradients = torch.randn(8, 3, 16, 16), torch.arange(8) % 2, []
    for micro_batch in (None, 3):
        model, sizes = Classifier(pretrained, None, True, micro_batch), []
        patches = model.tower.vision_model.embeddings.patch_embedding
        patches.register_forward_pre_hook(lambda _, given, seen=sizes: seen.append(len(given[0])))
        IRM(2, 0, 100)(model, pixels, labels).backward()
        gradients.append(patches.weight.grad)
        assert max(sizes) == (micro_batch or 8)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_training_ends_at_its_best_checked_step_and_not_its_last(tmp_path):
    model, weights, scores = torch.nn.Linear(1, 1), [], iter([0.1, 0.9, 0.3, 0.9, 0.2])

    def validate():
        weights.append(model.weight.item())
        return next(scores)

    schedule = Schedule(steps=5, batch=1, rate=0.1, seed=0)
    history = train(model, lambda _: [model.weight.sum()], [[0]], schedule, tmp_path, "", validate)
    assert (history.best_step, model.weight.item()) == (2, weights[1])
    assert weights[1] != weights[-1]


def test_every_batch_holds_equally_many_rows_of_each_scene_in_order():
    batches = Schedule(steps=3, batch=2, rate=1, seed=0).batches([range(6), [6, 7, 8]])
    assert sorted(row for batch in batches for row in batch[:2]) == list(range(6))
    assert sorted(row for batch in batches for row in batch[2:]) == [6, 6, 7, 7, 8, 8]
