"""What holds for every recipe that needs no model."""

import csv
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from datasets import load_dataset
from torch.utils.data import default_collate

import trompe
from tests.generators.illusion.silhouettes import pixels, polygon
from tests.small import TROMPE, record, rows, subset
from trompe import InputError
from trompe.io import hardware

PRESETS = ["IN_photo", "IN_plate", "IN_orientation", "IN_contour"]
each_preset = pytest.mark.parametrize("preset", PRESETS)


def build(preset, out, **settings):
    return trompe.build(preset, out=out, **{"workers": 0, "size": 128} | settings)


@pytest.mark.parametrize(
    ("preset", "count"), list(zip(PRESETS, [1920, 320, 320, 320], strict=True))
)
def test_the_presets_have_their_stated_rows(preset, count):
    assert len({row["id"] for row in subset(preset).rows()}) == count


@each_preset
def test_masks_words_several_shapes_and_placement_work_and_regenerate(preset, tmp_path):
    masks = [polygon(tmp_path / "masks" / "kite.png", 4).parent, {"word": "hi"}]
    placement = {"size": {"min": 0.7, "max": 1}, "rotation": 20}
    data = build(
        preset, tmp_path / "data", masks=masks, shapes=[0, 1, 2], placement=placement, limit=6
    )
    made = rows(data, preset)
    assert sorted(len(row["boxes"]) for row in made) == [0, 0, 1, 1, 2, 2]
    assert all(
        (row["visibility"] > 0) == bool(row["shapes"]) for row in made if row["signal"] > 0.4
    )
    shutil.rmtree(tmp_path / "masks")
    assert [found.outcome for found in trompe.verify(data, regenerate=6).redrawn] == ["identical"]


@each_preset
def test_a_signal_of_0_is_a_control_with_no_shape_in_any_column(preset, tmp_path):
    build(preset, tmp_path, masks="preset:IN/cat", signal=[0, 1], limit=4)
    test = load_dataset(str(tmp_path), preset, split="test")
    controls = [row for row in test if row["signal"] == 0]
    assert [(r["shape"], r["mask_id"], r["boxes"]) for r in controls] == [(None, "", [])] * 2
    assert all(np.asarray(row["mask"]).min() == 255 for row in controls)
    assert all(np.asarray(row["image"]).std() > 10 for row in controls)
    assert [row["shape"] for row in test if row["signal"]] == [0, 0]
    assert trompe.verify(tmp_path, regenerate=4).ok
    table = (trompe.export(tmp_path, out=tmp_path / "files") / "metadata.csv").read_text()
    assert sorted(row["shape"] for row in csv.DictReader(table.splitlines())) == [
        "",
        "",
        "cat",
        "cat",
    ]


@each_preset
def test_a_stream_has_fresh_images_and_gives_controls_the_class_minus_1(preset):
    stream = trompe.stream(preset, size=64, masks="preset:IN/cat/fa_cat", signal=[0, 1])
    batch = list(islice(stream, 12))
    assert default_collate(batch)["image"].shape[:3] == (12, 64, 64)
    assert {(row["signal"], row["shape"]) for row in batch} == {(0, -1), (1, 0)}
    assert len({row["image"].tobytes() for row in batch}) == 12


def test_ray_draws_the_same_rows_as_one_process_and_neither_needs_torch(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    path = os.pathsep.join(map(str, [tmp_path, Path(trompe.__file__).parents[1]]))
    options = ["--limit=10", "--set=size=128", "--workers=1", f"--out={tmp_path / 'ray'}"]
    command = [*TROMPE, "build", *PRESETS, *options]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": path})
    trompe.build(*PRESETS, out=tmp_path / "here", limit=10, size=128, workers=0)
    for preset in PRESETS:
        assert rows(tmp_path / "ray", preset) == rows(tmp_path / "here", preset)


@each_preset
def test_the_card_says_whose_method_it_is_and_the_manifest_names_no_model(preset, tmp_path):
    build(preset, tmp_path, limit=1)
    card = (tmp_path / "README.md").read_text()
    assert "trompe's own method and not IllusionBench's" in card
    assert "| signal | 0." in card and "detector" not in card
    assert "Realistic" not in json.dumps(record(tmp_path, preset)) + card
    columns = {column["name"] for column in record(tmp_path, preset)["recipe"]["columns"]}
    assert columns & {"scene", "scale", "prompt"} == ({"scene"} if "photo" in preset else set())


@pytest.mark.parametrize(
    ("preset", "settings", "key"),
    [
        ("IN_photo", {"scales": 1.0}, "scales"),
        ("IN_plate", {"scenes": "Ocean"}, "scenes"),
        ("IN_contour", {"tone": "light"}, "tone"),
        ("IN", {"signal": 0.5}, "signal"),
        ("IN", {"recipe": "textured", "scenes": "Ocean"}, "scenes"),
        ("IN", {"recipe": "textured", "model.base": "some/model"}, "model.base"),
    ],
)
def test_a_setting_that_the_recipe_would_ignore_is_refused(preset, settings, key):
    with pytest.raises(InputError, match=f"{key} has no effect on the recipe"):
        subset(preset, **settings)


@each_preset
def test_naming_a_recipe_on_another_preset_gives_the_rows_of_its_own(preset):
    own, kind = subset(preset), preset.removeprefix("IN_")
    for other in ("IN", "IN_photo", "IN_plate"):
        assert list(subset(other, recipe=kind, size=512).rows()) == list(own.rows())


def test_levels_that_the_user_chose_outlast_a_change_of_recipe(tmp_path):
    usual = subset("IN_photo").generator.signal
    assert subset("IN_photo", recipe="plate", signal=usual).generator.signal == usual
    build("IN_photo", tmp_path, signal=0.3, tone="light", limit=1)
    redone = subset(tmp_path, recipe="orientation").generator
    assert (redone.signal, redone.tone) == ([0.3], ["dark"])


def test_the_masks_of_any_preset_can_be_previewed_as_silhouettes(tmp_path):
    [row] = rows(build("IN_photo", tmp_path, recipe="silhouette", limit=1), "IN_photo")
    assert (pixels(row["image"]) == pixels(row["mask"])).all()


def test_the_forecast_of_diffusion_on_a_cpu_points_to_photographs(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(hardware, "gpus", lambda: 0)
    monkeypatch.setattr(sys, "platform", "linux")
    trompe.build("IN", out=tmp_path, dry_run=True)
    assert "trompe build IN_photo" in capsys.readouterr().out


@pytest.mark.parametrize("limit", [64, 128])
def test_a_limit_gives_every_class_as_many_controls_as_the_others(limit):
    planned = subset("IN_photo", signal=[0, 0.7], limit=limit).rows()
    counts = Counter(row["shape"] for row in planned if row["shape"])
    assert (len(counts), set(counts.values())) == (16, {limit // 32})
