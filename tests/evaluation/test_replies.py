"""The parser as a whole: on realistic replies, on any class name, and on long ones."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import trompe
from tests.evaluation.cases import read_case
from tests.evaluation.runs import measured, picture
from trompe.evaluation.scoring.text import spelling
from trompe.io.tables import read_table, write_csv

# Model-labelled. Where `unparsed_ok` is true, the reply is unclear enough to deserve a follow-up.
LINES = Path(__file__).with_name("replies.jsonl").read_text(encoding="utf-8").splitlines()
AWKWARD = ["St. Bernard", "Yahoo!", "C", "C#", "1", "-1", "=1+1", "'=1+1", "a, b", "none", "not"]
AWKWARD += ["A", "I", "Answer: no", "<think>", "*", "猫", "कुत्ता", "x or y", "@home", "1.0", "NA"]


@pytest.mark.parametrize("case", [*map(json.loads, LINES)], ids=lambda case: case["reply"][:40])
def test_a_clear_reply_is_read_and_no_reply_is_misread(case):
    allowed = [case["expected"], None] if case["unparsed_ok"] else [case["expected"]]
    assert read_case(case) in allowed


NAMES = st.lists(
    st.sampled_from(AWKWARD)
    | st.text(st.characters(categories=["L", "M", "N", "P", "S"]) | st.just(" "), max_size=8)
    .map(str.strip)
    .filter(bool),
    min_size=6,
    max_size=6,
    unique_by=spelling,
)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(NAMES)
def test_the_truth_scores_100_percent_under_any_names(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    shapes, scenes = names[:4], names[4:]
    tables = {
        "shape": [[shape, scenes[n % 2]] for n, shape in enumerate(shapes)],
        "shapes": [[shapes[:n], scenes[n % 2]] for n in range(5)],
    }
    for column, rows in tables.items():
        (data := folder / column).mkdir()
        for n in range(len(rows)):
            (data / f"{n}.png").write_bytes(picture(n))
        lines = ([f"{n}.png", *row] for n, row in enumerate(rows))
        write_csv(data / "metadata.csv", ["file_name", column, "scene"], lines)
    tasks = ["shape", "scene", "both"]
    shape, scene, both = measured(folder / "shape", "baseline:truth", folder / "a", tasks=tasks)
    [several] = measured(folder / "shapes", "baseline:truth", folder / "b")
    assert shape["shape_recall"] == scene["scene_recall"] == several["exact_set"] == 1
    assert both["shape_recall"] == both["scene_recall"] == 1


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.text("'\"=+-@;\n 1a").map(str.strip))
def test_text_comes_back_from_a_spreadsheet_as_it_was(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    write_csv(path, ["id", "name"], [["x", text]])
    assert [row["name"] for _, row in read_table(path, ["id"])] == [text]


def test_awkward_names_stay_apart_through_an_export(tmp_path):
    names = ["1", "-1", "=1+1", "C", "C#", "St. Bernard", "Yahoo!"]
    for number, name in enumerate(names):
        (tmp_path / "masks" / name).mkdir(parents=True)
        mask = Image.new("L", (64, 64), "white")
        ImageDraw.Draw(mask).regular_polygon((32, 32, 24), 3 + number, fill="black")
        mask.save(tmp_path / "masks" / name / "a.png")
    settings = {"masks": str(tmp_path / "masks"), "recipe": "silhouette", "size": 32, "limit": 14}
    data = trompe.build("IN", out=tmp_path / "data", workers=0, **settings)
    [found] = measured(trompe.export(data, out=tmp_path / "png"), "baseline:truth", tmp_path / "r")
    assert found["shape_recall"] == 1
    assert {row["level"] for row in found["breakdown"] if row["factor"] == "shape"} == set(names)


@pytest.mark.parametrize("task", ["slant", "shape", "both", "shapes"])
@pytest.mark.parametrize(
    "part",
    [
        *(
            "30, ",
            "cat, ",
            "not a cat ",
            "concave. ",
            "Answer: ",
            "1",
            " ",
            "\n",
            "-",
            "a",
            '"a":[',
        ),
        *("\\boxed{", "<think>", "x</think>y<think>", "shape formed ", "slant 1 " * 20 + "x. "),
    ],
)
def test_time_grows_no_faster_than_the_reply(task, part):
    def seconds(size):
        start = time.process_time()
        read_case({"task": task, "reply": part * (size // len(part))})
        return time.process_time() - start

    assert seconds(80_000) < 20 * seconds(10_000) + 0.2  # 8 times as long, and not 64


def test_prompts_and_parsers_need_no_heavy_library():
    code = (
        "import sys, trompe.evaluation.scoring.trials, trompe.evaluation.questions.prompts as p; "
        "[p.Prompts(kind()) for kind in p.BENCHMARKS.values()]; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "ray", "OpenGL", "matplotlib", "datasets", "pandas"} & {*loaded}
