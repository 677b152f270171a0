"""Every column of a dataset reaches its trials, and every factor that varies is broken down."""

import csv
import datetime

import pytest

from tests.evaluation.runs import measured, picture, run, trials
from tests.small import build_slant
from tests.study.studies import Made, table
from trompe.cli import main
from trompe.evaluation.benchmarks.base import benchmark_for
from trompe.evaluation.data.columns import RESERVED
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.report.runs import Run
from trompe.evaluation.statistics.comparisons import comparisons


def levels(metrics):
    found = {}
    for row in metrics["breakdown"]:
        found.setdefault(row["factor"], []).append(row["level"])
    return found


def test_tilt_offset_and_cues_reach_the_trials_their_table_and_the_breakdown(tmp_path):
    data = build_slant(tmp_path / "data", tilt=[0, 90], offset=[0, 0.2], cues={"size": [20, 40]})
    main(["eval", str(data), "--model", "baseline:truth", "--out", str(tmp_path / "run")])
    found = levels(Run.read(RunFolder(tmp_path / "run")).metrics()["conditions"][0])
    assert (found["tilt"], found["offset"]) == (["0", "90"], ["0", "0.2"])
    assert found["size_slant"] == ["-40", "-20", "20", "40"]
    with next(tmp_path.rglob("*.trials.csv")).open(encoding="utf-8-sig") as file:
        header = next(csv.reader(file))
    assert {"tilt", "density_slant", "physical_slant", "pattern_id", "prompt_tokens"} < {*header}
    assert not {"seed", "key"} & {*header}


def test_rounding_errors_make_no_second_level(tmp_path):
    sizes = (42.5, 42.49999999999999, 42.50000000000001, 10)
    rows = [{"signed_slant": size, "physical_slant": size} for size in sizes]
    (found,) = measured(table(tmp_path / "data", rows), "baseline:truth", tmp_path / "run")
    assert levels(found) == {"physical_slant": ["10", "42.5"]}
    assert {trial["physical_slant"] for trial in trials(tmp_path / "run")} == {10, 42.5}
    assert [row["unique"] for row in found["anchoring"]] == [2, 2]


def test_a_users_columns_keep_their_values_and_private_ones_stay_out(tmp_path):
    (tmp_path / "a.png").write_bytes(picture(0))
    (tmp_path / "metadata.csv").write_text(
        "id;file_name;shape;Light level;zip;blurred;seed;source_path\n"
        "1;a.png;cat;10;007;yes;5;/home/me\n2;a.png;cat;9,5;1;;6;/home/me\n"
    )
    (found,) = measured(tmp_path, "baseline:truth", tmp_path / "run")
    expected = {"blurred": ["(blank)", "yes"], "light_level": ["9.5", "10"], "zip": ["007", "1"]}
    assert levels(found) == expected
    assert not {"seed", "source_path", "file_name"} & trials(tmp_path / "run")[0].keys()


def test_dates_flags_lists_and_unknown_numbers_can_be_stored(tmp_path):
    rows = [
        {"shape": "cat", "day": datetime.date(2024, 1, n), "ok": n > 1, "tags": ["a"] * n}
        | {"weight": float("nan") if n > 1 else 2.0, "camera": {"iso": n}}
        for n in (1, 2)
    ]
    (found,) = measured(table(tmp_path / "data", rows), "baseline:truth", tmp_path / "run")
    assert levels(found)["day"] == ["2024-01-01", "2024-01-02"]
    assert levels(found)["ok"] == ["False", "True"]
    first, second = trials(tmp_path / "run")
    assert (first["tags"], first["camera"], "weight" in second) == (["a"], {"iso": 1}, False)


@pytest.mark.parametrize("answer", ["shape", "signed_slant"])
def test_no_column_is_taken_for_a_field_of_a_trial(tmp_path, answer):
    truths = ["cat", "dog"] if answer == "shape" else [-30.0, 40.0]
    names = {*RESERVED, *benchmark_for(["image", answer], "").reserved}
    names -= {"image", "key", "shapes", answer}
    plain = [{answer: truth} for truth in truths]
    clashing = [row | dict.fromkeys(names, f"mine {n}") for n, row in enumerate(plain)]
    (expected,), (found,) = (
        measured(table(tmp_path / name / "data", rows), "baseline:truth", tmp_path / name / "run")
        for name, rows in (("plain", plain), ("clashing", clashing))
    )
    assert levels(found) == levels(expected) | {f"data_{n}": ["mine 0", "mine 1"] for n in names}
    assert found | {"breakdown": []} == expected | {"breakdown": []}
    keys = [[t["key"] for t in trials(tmp_path / name / "run")] for name in ("plain", "clashing")]
    assert keys[0] == keys[1]


def test_every_field_and_outcome_is_one_that_columns_give_way_to(slant, illusions, tmp_path):
    run(slant, "baseline:copy", tmp_path / "a", limit=4, shots=[1])
    run(illusions, "baseline:copy", tmp_path / "b", limit=4, shots=[1])
    made = Made(slant, tmp_path, limit=4)
    people = made.collected(made.send(made.sitting(start=0.0, width_cm=9.0, distance_cm=57.0)))
    for one in (people, *(Run.read(RunFolder(tmp_path / name)) for name in "ab")):
        benchmark = one.series[0].benchmark
        known = {*RESERVED, *benchmark.reserved, *benchmark.labels.model_fields, *benchmark.factors}
        known |= {"eye_distance"}
        assert {*one.series[0].frame, *one.series[0].trials[0]} <= known


def test_a_comparison_counts_the_images_that_enter_each_measure(slant, tmp_path):
    first = run(slant, "baseline:random", tmp_path / "a", limit=160)
    unclear = {trial["id"] for trial in first[:8]}
    run(slant, lambda t: "?" if t["id"] in unclear else t["truth"], tmp_path / "b", limit=160)
    rows = comparisons([Run.read(RunFolder(tmp_path / name)).series[0] for name in "ab"])
    found = {row["outcome"]: row["images"] for row in rows}
    assert found == {"error": 152, "sign_accuracy": 160, "gain": 152}
