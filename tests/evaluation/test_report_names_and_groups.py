import shutil
from pathlib import Path

import datasets
import pandas as pd
import pytest

import trompe
from tests.evaluation.runs import run
from trompe.cli import main
from trompe.errors import InputError
from trompe.evaluation.benchmarks.shapes.measures import ShapeMeasures
from trompe.evaluation.report.groups import group_tables


@pytest.fixture(scope="module")
def folder(illusions, tmp_path_factory):
    """It holds two runs whose folders have one name."""
    runs = tmp_path_factory.mktemp("names") / "runs"
    run(illusions, lambda t: t["shape"] if t["shape"] != "dog" else "cat", runs / "qwen/IN")
    shutil.copytree(runs / "qwen", runs / "lr=0.1")
    return runs.parent


@pytest.fixture(autouse=True)
def without_figures(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "work"))
    monkeypatch.setattr(ShapeMeasures, "figures", lambda *_: ())


@pytest.fixture
def names(monkeypatch):
    """The names of the last report's runs. It writes no page."""
    found = []

    def write_report(runs, *_):
        found[:] = [run.series[0].run for run in runs]

    monkeypatch.setattr("trompe.evaluation.report.command.write_report", write_report)
    return found


def groups():
    rows = pd.read_csv("report_files/shapes-test.groups.csv")
    return {row.class_group: (row.replies, row.shape_recall) for row in rows.itertuples()}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["runs/qwen/IN"], ["IN"]),
        (["runs/qwen/IN", "runs/lr=0.1/IN"], ["qwen/IN", "lr=0.1/IN"]),
        (["Qwen/7B, T=0=runs/qwen/IN", "小=runs/lr=0.1/IN"], ["Qwen/7B, T=0", "小"]),
        (["runs/qwen/IN", "runs/lr=0.1/IN", "Ours=./runs/qwen/IN"], ["Ours", "lr=0.1/IN"]),
        (["runs/qwen/IN", "qwen/IN=runs/lr=0.1/IN"], ["qwen/IN (2)", "qwen/IN"]),
    ],
)
def test_a_run_has_the_users_name_or_the_end_of_its_path_that_is_its_own(
    arguments, expected, names
):
    main(["report", *arguments])
    assert names == expected


def test_python_names_runs_with_a_dict_and_tells_results_apart_by_their_folders(illusions, names):
    result = trompe.evaluate(illusions, model="baseline:truth", out="runs/llava/IN", limit=2)
    trompe.report([result, "runs/qwen/IN"])
    assert names == ["llava/IN", "qwen/IN"]
    trompe.report({"LLaVA": result, "Qwen": "runs/qwen/IN"})
    assert names == ["LLaVA", "Qwen"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["A=runs/qwen/IN", "A=runs/lr=0.1/IN"], "Two runs are named 'A'"),
        (["A=runs/qwen/IN", "B=runs/qwen/IN"], "named both 'A' and 'B'"),
        (["=runs/qwen/IN"], "name is empty"),
        (["A=runs/qwne/IN"], "runs/qwne/IN is not a run"),
    ],
)
def test_names_that_would_mislead_are_refused(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["report", *arguments])
    assert message in capsys.readouterr().err


def test_each_group_of_classes_is_scored_and_so_are_the_classes_in_none(capsys):
    Path("groups.toml").write_text("""
        pets = ["cat", "Dog", "hamster"]
        "made things" = ["Paper clip", "car"]
        c = ["car", "cat"]
    """)
    main(["report", "runs/qwen/IN", "--groups", "groups.toml"])
    assert groups() == {
        "pets": (30, 0.5),
        "made things": (30, 1),
        "c": (30, 1),
        "(in no group)": (20, 1),
    }
    assert "no run has these grouped classes: hamster." in capsys.readouterr().err
    trompe.report("runs/qwen/IN", groups={"dogs": ["dog"]})
    assert groups() == {"dogs": (15, 0), "(in no group)": (65, 1)}


def test_an_image_of_several_shapes_is_in_a_group_only_if_all_of_them_are(illusions):
    rows = pd.read_parquet(illusions).head(3).drop(columns=["shape", "scene", "mask", "mask_id"])
    rows["shapes"] = [["cat", "dog"], ["cat", "car"], []]
    data = datasets.Dataset.from_pandas(rows).cast_column("image", datasets.Image())
    series = trompe.evaluate(data, model="baseline:truth").measured.series
    [table] = group_tables(series, {"pets": {"cat", "dog"}})
    assert [(row["class_group"], row["replies"]) for row in table.rows] == [
        ("pets", 1),
        ("(in no group)", 2),
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cat": "pets"}, "In `groups`, cat is not a list of classes"),
        ({"digits": range(10)}, "none of the runs' classes, which are City, Cloud"),
        ({}, "has no groups"),
    ],
)
def test_groups_that_would_do_nothing_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        trompe.report("runs/qwen/IN", groups=given)
    assert not Path("report.html").exists()
