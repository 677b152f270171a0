"""Datasets and runs as each release stored them. Never rebuild these to make a test pass."""

import json
import shutil
from pathlib import Path

import pytest
from datasets import load_dataset

import trompe
from tests.evaluation.runs import Simulated, run, trials
from tests.small import rows
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.report.runs import Run

FOLDER = Path(__file__).with_name("released")
RELEASED = sorted(FOLDER.glob("format-*"))
# A manifest holds no path, so a model in a folder must be named again. These have random weights.
MODELS = {role: FOLDER / "models-1" / role for role in ("base", "controlnet")}
SETTINGS = {"format-1-pipeline": {"model": MODELS}}


def subsets_of(folder):
    return json.loads((folder / "manifest.json").read_text())["subsets"]


def as_far_as(stored, found):
    """What was found, without the fields that later releases added."""
    if isinstance(stored, dict) and isinstance(found, dict):
        return {name: as_far_as(stored[name], found[name]) for name in stored.keys() & found.keys()}
    if isinstance(stored, list) and isinstance(found, list) and len(stored) == len(found):
        return list(map(as_far_as, stored, found))
    return found


@pytest.mark.parametrize("folder", RELEASED, ids=lambda path: path.name)
def test_a_released_dataset_opens_verifies_and_redraws(folder):
    count = 0
    for name in subsets_of(folder):
        count += sum(len(list(split)) for split in load_dataset(str(folder), name).values())
    verdict = trompe.verify(folder, regenerate=count, **SETTINGS.get(folder.name, {}))
    assert verdict.ok, str(verdict)
    assert sum(len(redrawn.ids) for redrawn in verdict.redrawn) == count > 0
    assert count == sum(len(rows(folder, name)) for name in subsets_of(folder))


@pytest.mark.parametrize("folder", RELEASED, ids=lambda path: path.name)
def test_a_build_into_a_released_dataset_keeps_every_row(tmp_path, folder, drawn):
    copy = shutil.copytree(folder, tmp_path / "copy")
    trompe.build(folder, out=copy, **SETTINGS.get(folder.name, {}))
    assert drawn == []
    assert all(rows(copy, name) == rows(folder, name) for name in subsets_of(folder))


@pytest.mark.parametrize("folder", sorted(FOLDER.glob("runs-*/*")), ids=lambda path: path.name)
def test_a_released_run_gives_the_measures_that_it_stored(folder):
    text = (folder / "metrics.json").read_text()
    stored = json.loads(text, parse_float=lambda number: pytest.approx(float(number), abs=1e-6))
    found = Run.read(RunFolder(folder)).metrics()
    for old, new in zip(stored["conditions"], found["conditions"], strict=True):
        # The only scenes among these runs are pairs of textures, whose scale did nothing.
        renamed = (
            {**row, "factor": row["factor"].replace("scene", "textures")}
            for row in old["breakdown"]
        )
        old["breakdown"] = [row for row in renamed if row["factor"] not in ("difficulty", "scale")]
        new["breakdown"] = [row for row in new["breakdown"] if row["factor"] != "tilt"]
    assert as_far_as(stored, found) == stored


@pytest.mark.parametrize(
    ("subset", "model", "design"),
    [("textures", "baseline:random", {}), ("geometry", "", {"shots": [0, 1]})],
)
def test_going_on_with_a_released_run_asks_nothing_again(tmp_path, subset, model, design):
    stored = FOLDER / "runs-1" / subset
    copy = shutil.copytree(stored, tmp_path / "copy")
    observer = model or Simulated(lambda _: "another reply")
    found = run(FOLDER / "format-1", observer, copy, subset, **design)
    assert as_far_as(trials(stored), found) == trials(stored)


def test_a_released_run_whose_prompts_spoke_of_a_false_scene_keeps_its_replies_aside(tmp_path):
    stored = FOLDER / "runs-1" / "shapes"
    copy = shutil.copytree(stored, tmp_path / "copy")
    assert "scenes that are not in its pictures" in next(Run.read(RunFolder(copy)).warnings())
    found = run(FOLDER / "format-1", Simulated(lambda _: "none"), copy, "shapes")
    assert [trial["textures"] for trial in found] == [trial["scene"] for trial in trials(stored)]
    assert trials(copy, "set_aside.jsonl") == trials(stored)
    assert not list(Run.read(RunFolder(copy)).warnings())
