import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from PIL import Image
from pytest import approx
from sklearn.metrics import r2_score

from tests.evaluation import tiny_models
from tests.evaluation.runs import trials
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.experiments.autoencoder import perceived_slant
from trompe.experiments.linear import fit_probes, score
from trompe.experiments.splits import train_and_test
from trompe.experiments.towers import Tower


@pytest.fixture
def encoded(monkeypatch):
    """Every image that goes through a tower."""
    seen, forward = [], Tower.forward
    monkeypatch.setattr(
        Tower, "forward", lambda t, images: seen.extend(images) or forward(t, images)
    )
    return seen


def noise(count, size):
    pixels = np.random.default_rng(0).integers(0, 256, (count, size, size, 3), np.uint8)
    return [Image.fromarray(one) for one in pixels]


def test_a_probe_finds_what_was_planted_and_not_what_is_absent_or_shuffled(
    chat_model, planted, command, tmp_path
):
    metrics = command("probe", planted, f"hf:{chat_model}", "--no-spoken --no-untrained")
    rows = pd.DataFrame(metrics["layers"]).set_index(["target", "layer"])
    assert list(rows.loc["curvature"].index) == ["0", "1", "2", "projector"]
    assert rows.loc[["physical slant", "curvature"], "score"].min() > 0.95
    assert rows.loc["fov", "score"].max() < 0.25
    assert rows.loc["physical slant", "shuffled"].max() < 0.15
    assert rows.loc["curvature", "shuffled"].max() < 0.7
    for trial in trials(tmp_path / "run/runs/probe"):
        assert trial["answer"] == approx(trial["truth"], abs=3)


def test_the_read_out_and_the_spoken_answers_are_of_the_same_images(
    chat_models, planted, command, tmp_path
):
    flags = "--train-limit 12 --limit 4 --max-tokens 1 --seed 1"
    metrics = command("probe", planted, f"hf:{chat_models['smolvlm']}", flags, report=True)
    probed, spoken = (trials(tmp_path / "run/runs" / name) for name in ("probe", "spoken"))
    assert [t["image"] for t in probed] == [t["image"] for t in spoken] and len(spoken) == 4
    assert any(row["untrained"] != row["score"] for row in metrics["layers"])
    page = (tmp_path / "run/report.html").read_text()
    assert "Every layer" in page and "<td>spoken</td>" in page


def test_each_image_of_a_batch_gets_the_mean_of_its_own_tokens(chat_model):
    tower, images = Tower(Checkpoint.find(str(chat_model)), {}), noise(3, 112)
    together = tower.encode(images)
    for index, image in enumerate(images):
        for name, alone in tower.encode([image]).items():
            assert together[name][index].tolist() == approx(alone[0].tolist(), abs=1e-3)
        tokens = tower.forward([image]).pooler_output[0]
        assert together["projector"][index].tolist() == approx(tokens.mean(0).tolist(), abs=1e-3)


def test_a_plain_encoders_layers_are_its_hidden_states(tmp_path):
    config = transformers.Dinov2Config(**tiny_models.VISION)
    edges = {"size": {"shortest_edge": 16}, "crop_size": {"height": 16, "width": 16}}
    parts = transformers.Dinov2Model(config), transformers.BitImageProcessor(**edges)
    tiny_models.save(lambda: parts, tmp_path)
    images = noise(2, 16)
    states = parts[0](**parts[1](images, return_tensors="pt"), output_hidden_states=True)
    layers = Tower(Checkpoint.find(str(tmp_path)), {}).encode(images)
    expected = torch.stack(states.hidden_states).mean(2)
    assert torch.allclose(torch.stack(list(layers.values())), expected, atol=1e-4)


def test_an_image_is_encoded_once_until_the_model_or_its_options_change(
    illusions, command, encoded, tmp_path
):
    model = tiny_models.save(tiny_models.siglip, tmp_path / "encoder")

    def newly_encoded(flags):
        encoded.clear()
        command("probe", illusions, f"clip:{model}", f"--no-untrained --limit 4 {flags}")
        return len(encoded)

    assert newly_encoded("--train-limit 16") == 20
    assert newly_encoded("--train-limit 18") == 2
    assert newly_encoded("--train-limit 18 --set do_normalize=false") == 22
    tiny_models.save(tiny_models.siglip, model, seed=1)
    assert newly_encoded("--train-limit 18") == 22


def test_regularisation_is_chosen_with_each_pattern_held_out_whole():
    random = np.random.default_rng(0)
    # Labels are noise, but each row has a twin that would give its label away.
    x, y = random.normal(size=(40, 60)).repeat(2, 0), pd.Series(random.normal(size=40).repeat(2))
    by_pattern = fit_probes(x, x[:2], {"y": y}, np.arange(80) // 2)["y"]
    by_row = fit_probes(x, x[:2], {"y": y}, np.arange(80))["y"]
    assert by_pattern.cross_validated < 0.2 and by_row.cross_validated > 0.5
    assert by_pattern.penalty > by_row.penalty


def test_an_angles_score_is_r_squared_and_its_interval_holds_the_truth():
    random, held = np.random.default_rng(0), 0
    for _ in range(200):
        seen = random.normal(size=200)
        truth = pd.Series(seen + random.normal(size=200))
        found = score(seen, truth, np.arange(200))
        held += found.low <= 0.5 <= found.high
    assert found.value == approx(r2_score(truth, seen))
    assert 180 <= held <= 197


def test_training_and_test_share_no_mask_and_every_class_is_trained_on(illusions):
    train, test = train_and_test(str(illusions), None, None, 0)
    known, new = ({row["cluster"] for row in part.rows} for part in (train, test))
    assert (len(known), len(new), known & new) == (11, 5, set())
    assert "teapot-0" in known


def test_distance_from_the_plane_is_graded_only_if_the_latents_are():
    random = np.random.default_rng(0)
    slants = random.uniform(20, 60, 80) * np.tile([-1, 1], 40)
    for latent, graded in ((slants, True), (np.sign(slants), False)):
        x = latent[:, None] + random.normal(0, 0.01, (80, 3))
        said = perceived_slant(x[:60], x[60:], slants[:60], np.arange(60) // 2)
        assert (np.sign(said) == np.sign(slants[60:])).all()
        assert (np.abs(said - slants[60:]).mean() < 3) == graded


def test_the_autoencoder_is_trained_once_and_read_out_like_any_observer(
    planted, command, interrupt, tmp_path
):
    flags, steps = (
        "--set size=64 --set channels=2 --set steps=3 --no-untrained --bf16",
        interrupt(0),
    )
    command("probe", planted, "autoencoder", f"{flags} --limit 4")
    metrics = command("probe", planted, "autoencoder", flags)
    assert steps == [1, 2, 3]
    assert metrics["layers"][-1]["layer"] == "latent"
    assert len(trials(tmp_path / "run/runs/autoencoder")) == 30
