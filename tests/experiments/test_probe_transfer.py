"""Probes that are trained on another subset, or on a benchmark that they know nothing of."""

import io
from typing import ClassVar

import datasets
import numpy as np
import pytest
from PIL import Image
from pytest import approx

import trompe
from tests.evaluation.runs import trials
from trompe.evaluation.benchmarks.base import BENCHMARKS

FLAGS = "--no-untrained"


def row(id, pixels, **labels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file, "PNG")
    return {"id": id, "image": {"bytes": file.getvalue()}} | labels


def slants(name, count, fov=None):
    """Red is the slant and blue is its sign."""
    for n, slant in enumerate(np.random.default_rng(count).uniform(20, 60, count)):
        sign = (-1) ** n
        pixels = np.full((16, 16, 3), (round(4 * slant), 90, 128 + 60 * sign))
        yield row(f"{name}{n}", pixels, signed_slant=sign * slant, fov=fov or 10.0 + n)


def sides(count):
    for n, greys in enumerate(np.random.default_rng(0).uniform(40, 220, (count, 2)).round()):
        brighter, levels = ("left", "right")[greys.argmax()], dict(zip("lr", greys, strict=True))
        yield row(f"pair{n}", np.tile(greys.repeat(8), (16, 1)), brighter=brighter, **levels)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    out, configs = tmp_path_factory.mktemp("subsets"), ""
    subsets = {"wide": slants("w", 60), "narrow": slants("n", 10, 40.0), "sides": sides(160)}
    for name, rows in subsets.items():
        rows = datasets.Dataset.from_list(list(rows)).cast_column("image", datasets.Image())
        rows.to_parquet(out / name / "test.parquet")
        configs += f"- {{config_name: {name}, data_files: [{{split: test, path: {name}/*}}]}}\n"
    (out / "README.md").write_text(f"---\nconfigs:\n{configs}---\n")
    return out


@pytest.fixture
def brighter(monkeypatch):
    class Brighter(trompe.Benchmark):
        kind = truth_column = "brighter"
        prompts: ClassVar = {"compare": {"plain": "Which side is brighter: {options}?"}}
        probe_regions = ((0, 0, 0.5, 1), (0.5, 0, 1, 1))

        def probe_targets(self, row):
            return {"left_grey": row["l"], "right_grey": row["r"]}

        def probe_replies(self, predicted):
            is_left = predicted["left_grey"] > predicted["right_grey"]
            return {"compare": "left" if is_left else "right"}

    monkeypatch.setattr(BENCHMARKS, "_classes", {**BENCHMARKS, "brighter": Brighter})


def test_a_probe_of_one_subset_answers_all_of_another(data, encoder, command, tmp_path):
    found = command("probe", (data, "narrow"), f"clip:{encoder}", f"{FLAGS} --train-subset wide")
    assert (found["settings"]["train_subset"], found["settings"]["train_rows"]) == ("wide", 60)
    assert [row["target"] for row in found["best_layers"]] == ["physical slant", "curvature"]
    asked = trials(tmp_path / "run/runs/probe")
    assert [t["answer"] for t in asked] == approx([t["truth"] for t in asked], abs=3)
    assert sorted(t["id"] for t in asked) == [f"n{n}" for n in range(10)]


def test_the_benchmark_names_the_regions_the_targets_and_the_replies(
    brighter, data, encoder, command
):
    found = command("probe", (data, "sides"), f"clip:{encoder}", FLAGS)
    assert [row["target"] for row in found["best_layers"]] == ["left grey", "right grey"]
    [condition] = found["runs"]["probe"]
    assert condition["task"] == "compare" and condition["accuracy"] > 0.9


def test_a_subset_of_another_benchmark_is_refused(brighter, data, encoder, command, capsys):
    with pytest.raises(SystemExit, match="2"):
        command("probe", (data, "sides"), f"clip:{encoder}", "--train-subset wide")
    assert "asked the same question" in capsys.readouterr().err
