"""Whole builds on tiny random models."""

import json
import re
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from datasets import load_dataset
from PIL import Image

import trompe
from tests.generators.illusion import tiny_models
from tests.generators.illusion.silhouettes import pixels, polygon
from tests.machines import stub_nvidia_smi
from tests.small import contents, record, rows
from trompe import InputError, TrompeError
from trompe.io import hardware
from trompe.ray_jobs.cluster import local_cluster

RECIPE = {"first_steps": 2, "second_steps": 3}


@pytest.fixture(scope="module")
def model(tiny_folders):
    return tiny_folders


def build(out, model, *specs, **settings):
    defaults = {"workers": 0, "size": 64, "limit": 3, "recipe": RECIPE}
    return trompe.build(*specs or ["IN"], out=out, model=model, **defaults | settings)


@pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
def test_the_code_on_the_card_redraws_a_row_with_stock_diffusers(
    tmp_path, model, capsys, monkeypatch
):
    card = (build(tmp_path / "data", model) / "README.md").read_text()
    assert "There is no GPU" in capsys.readouterr().err or torch.cuda.is_available()
    assert "Every image passed the base model's safety checker" in card
    code = re.findall(r"(?s)```python\n(.*?)```", card)[-1]
    assert "trompe" not in code
    for role, folder in model.items() | {("this/folder", tmp_path / "data")}:
        code = code.replace(f"path/to/{role}", str(folder))
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": "__main__"})
    ours = np.asarray(load_dataset(str(tmp_path / "data"), "IN", split="test")[0]["image"], int)
    assert ours.std() > 10
    assert np.abs(ours - np.asarray(Image.open(tmp_path / "row.png"))).max() <= 2


def test_a_folder_is_recorded_by_digest_and_other_weights_are_other_rows(tmp_path, model):
    data = build(tmp_path / "data", model)
    assert str(model["base"].parent).encode() not in b"".join(contents(data).values())
    with pytest.raises(InputError, match=r"Name it with --set model\.base=DIR"):
        trompe.build(data, out=tmp_path / "copy")
    assert contents(trompe.build(data, out=tmp_path / "copy", model=model, workers=0)) == contents(
        data
    )
    with pytest.raises(InputError, match="delete 3 finished rows"):
        build(data, model | {"vae": "base"})


def test_a_gpu_that_torch_cannot_use_is_named_and_the_cpu_draws_nothing(
    tmp_path, model, monkeypatch
):
    stub_nvidia_smi(tmp_path, monkeypatch, "Tesla V100", driver="470.82")
    monkeypatch.setattr(torch.cuda, "_lazy_init", Mock(side_effect=RuntimeError("driver too old")))
    with pytest.raises(TrompeError, match=r"can't use GPU 0 \(Tesla V100\)"):
        tiny_models.load_ours(model)


def test_a_stream_refuses_a_diffusion_model_before_it_downloads_one(empty_hub):
    with pytest.raises(InputError, match=r"IN can't be streamed.*trompe\.load"):
        trompe.stream("IN")
    assert empty_hub.requests == []


def test_a_prompt_too_long_is_refused_before_any_work(tmp_path, model):
    with pytest.raises(InputError, match="too long for the text encoder"):
        build(tmp_path / "data", model, scenes={"prompt": "a reef " * 40})
    assert not (tmp_path / "data").exists()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("detector", ["canny", "hed"])
def test_a_detector_turns_a_photo_into_the_control_image(tmp_path, detector):
    from controlnet_aux.hed import ControlNetHED_Apache2

    torch.manual_seed(0)
    torch.save(ControlNetHED_Apache2().state_dict(), tmp_path / "ControlNetHED.pth")
    photo = Image.open(polygon(tmp_path / "photos" / "kite.png")).point(
        lambda grey: 20 + grey * 0.8
    )
    photo.convert("RGB").save(tmp_path / "photos" / "kite.png")
    settings = {"masks": tmp_path / "photos", "preprocess": detector, "recipe": "silhouette"}
    (row,) = rows(build(tmp_path / "data", {"detector": tmp_path}, limit=1, **settings), "IN")
    control = pixels(row["mask"])
    assert np.ptp(control) > 0
    assert list(record(tmp_path / "data", "IN")["recipe"]["models"]) == ["detector"] * (
        detector == "hed"
    )
    if detector == "canny":  # the outline, light on black
        assert control[0, 0] == control[32, 32] == 0 < control[44:46, 32].max()


def test_each_gpu_has_its_own_actor_which_loads_the_models_once(tmp_path, model, monkeypatch):
    # Every Python process that Ray starts imports this, and reports the models that it reads.
    (tmp_path / "sitecustomize.py").write_text(f"""
import json, os, sys, traceback
def report(event, arguments):
    if event == "open" and str(arguments[0]).endswith("scheduler/scheduler_config.json"):
        callers = " ".join(frame.name for frame in traceback.extract_stack())
        if " _read read_config " in callers:
            with open({str(tmp_path / "loads")!r}, "a") as log:
                print(json.dumps(os.environ["CUDA_VISIBLE_DEVICES"]), file=log)
sys.addaudithook(report)
""")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "6,7")
    monkeypatch.setattr(hardware, "check_cuda", lambda: None)
    with local_cluster(cpus=2, gpus=2):
        build(tmp_path / "data", model, "IN", "LOGO", workers=None, limit=32)
    assert sorted(map(json.loads, (tmp_path / "loads").read_text().split())) == ["6", "7"]
    alone = rows(build(tmp_path / "alone", model, limit=2), "IN")
    together = {
        row["id"]: pixels(row["image"]).astype(int) for row in rows(tmp_path / "data", "IN")
    }
    assert all(np.abs(together[row["id"]] - pixels(row["image"])).max() <= 2 for row in alone)
