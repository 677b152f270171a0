import io
import json

import datasets
import numpy as np
import pytest
from PIL import Image

from tests.evaluation import fixtures, tiny_models
from trompe.cli import main
from trompe.experiments import experiment, training

slant, illusions, server = fixtures.slant, fixtures.illusions, fixtures.server


@pytest.fixture(scope="session")
def chat_models(tmp_path_factory):
    return {
        build.__name__: tiny_models.save(build, tmp_path_factory.mktemp(build.__name__))
        for build in (tiny_models.smolvlm, tiny_models.qwen)
    }


@pytest.fixture(params=["smolvlm", "qwen"])
def chat_model(request, chat_models):
    return chat_models[request.param]


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return tiny_models.save(tiny_models.siglip, tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """Red is the slant and blue is its sign. The field of view is in no pixel."""
    random, rows = np.random.default_rng(0), []
    for pattern in range(60):
        slant, fov = random.uniform(20, 60), random.uniform(5, 60)
        for sign in (-1, 1):
            file = io.BytesIO()
            Image.new("RGB", (16, 16), (round(4 * slant), 90, 128 + 60 * sign)).save(file, "PNG")
            labels = {"signed_slant": sign * slant, "fov": fov, "pattern_id": f"p{pattern}"}
            rows.append({"id": f"{pattern}{sign}", "image": {"bytes": file.getvalue()}} | labels)
    out = tmp_path_factory.mktemp("planted") / "colours"
    rows = datasets.Dataset.from_list(rows).cast_column("image", datasets.Image())
    rows.to_parquet(out / "test.parquet")
    return out


@pytest.fixture
def command(monkeypatch, tmp_path):
    """Runs an experiment into `out` and returns its metrics. Drawing a report takes seconds."""
    publish = experiment.publish

    def run(name, data, model, flags="", out="run", report=False):
        monkeypatch.setattr(experiment, "publish", publish if report else lambda *_: None)
        data = map(str, data if isinstance(data, tuple) else [data])  # a folder, and a subset
        main([name, *data, "--model", model, "--out", str(tmp_path / out), *flags.split()])
        return json.loads((tmp_path / out / "metrics.json").read_text())

    return run


@pytest.fixture
def interrupt(monkeypatch):
    """Stops the next training after its given step is saved, and lists the steps taken."""

    def after(last):
        taken = []

        def on_save(_, __, state, *___, **____):
            taken.append(state.global_step)
            if taken == list(range(1, last + 1)):
                raise KeyboardInterrupt

        monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
        monkeypatch.setattr(training._ProgressAndSaves, "on_save", on_save)
        return taken

    return after
