"""The arguments and results of `trompe.evaluate` and `trompe.report`."""

import inspect
import json
import sys
import tempfile
from functools import partial

import datasets
import numpy as np
import pandas as pd
import pytest

import trompe
from tests.evaluation.runs import trials
from trompe.cli import command_line, main
from trompe.evaluation.data.sources import load_split
from trompe.evaluation.options import Options


@pytest.fixture
def rows(slant):
    return load_split(slant, None, "test").rows


def says(reply, prompt, images):
    return reply


def test_every_flag_is_a_documented_keyword_with_the_same_default():
    flags = vars(command_line().parse_args(["eval", "data", "--model=m", "--out=o"]))
    keywords = inspect.signature(trompe.evaluate).parameters
    assert flags.keys() - {"run", "plugin"} <= keywords.keys()
    assert {*keywords, "budget"} == Options.model_fields.keys()
    assert all(f" {name}: " in trompe.evaluate.__doc__ for name in keywords)
    for name in flags.keys() - {"run", "plugin", "data", "model", "out"}:
        assert keywords[name].default == (None if flags[name] == [] else flags[name])


def test_the_command_and_the_function_write_the_same_run(slant, tmp_path):
    flags = ["--limit=8", "--shots=0,2", "--seed=3", "--split=train", f"--out={tmp_path}/a"]
    main(["eval", str(slant), "--model=baseline:random", *flags])
    keywords = {"limit": np.int64(8), "shots": range(0, 3, 2), "seed": 3, "split": "train"}
    run = trompe.evaluate(slant, model="baseline:random", out=tmp_path / "b", **keywords)
    assert trials(tmp_path / "a") == trials(tmp_path / "b")
    stored = json.loads((tmp_path / "a/metrics.json").read_text())
    assert list(run.metrics["error_low"]) == [one["error_low"] for one in stored["conditions"]]
    assert stored["split"] == "train"


@pytest.mark.parametrize("form", [None, "numpy", "pandas"])
def test_a_shuffled_and_filtered_dataset_keeps_each_image_with_its_row(rows, form):
    some = rows.shuffle(seed=1).filter(lambda fov: fov > 20, input_columns="fov").select(range(30))
    some = (
        some.add_column("blank", [None] * 30).add_column("reply", ["theirs"] * 30).shuffle(seed=2)
    )
    angles = {row["image"].convert("RGB").tobytes(): row["signed_slant"] for row in some}
    run = trompe.evaluate(
        some.with_format(form),
        model=lambda _, images: f"{angles.get(images[0].tobytes(), 0):.2f}",
        limit=20,
    )
    assert run.metrics["error"][0] < 0.01
    given = some.remove_columns("image").to_pandas().rename(columns={"reply": "data_reply"})
    given = given.set_index("id").loc[run.trials["id"]].reset_index()
    assert given["blank"].isna().all() and run.trials["blank"].isna().all()
    for column in {*given} - {"blank", "curvature"}:
        pd.testing.assert_series_equal(run.trials[column], given[column], check_dtype=False)
    assert set(run.trials["curvature"]) == {"concave", "convex"}
    assert "image" not in run.trials


def test_examples_come_from_the_train_split_of_a_dataset_dict(slant, rows):
    train = load_split(slant, None, "train").rows
    evaluate = partial(trompe.evaluate, model="baseline:copy", shots=2, limit=4)
    run = evaluate(datasets.DatasetDict(train=train, test=rows))
    assert {id for ids in run.trials["examples"] for id in ids} <= {*train["id"]}
    with pytest.raises(trompe.InputError, match=r"`shots` takes.*give a DatasetDict"):
        evaluate(rows)


def test_a_subset_picks_a_datasets_rows_by_their_column(illusions):
    rows = load_split(illusions, None, None).rows
    rows = rows.add_column("subset", ["a", "b"] * (len(rows) // 2))
    run = trompe.evaluate(rows, "b", model="baseline:truth")
    assert list(run.trials["id"]) == list(rows["id"])[1::2]


def test_without_out_nothing_stays_on_disk_and_the_run_can_still_be_reported(
    rows, slant, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    some, cached = rows.shuffle(seed=5).select(range(8)), datasets.config.HF_DATASETS_CACHE
    before = {*cached.rglob("*")}
    runs = [trompe.evaluate(some, "slant", model=partial(says, reply)) for reply in ("10", "20")]
    assert (list(tmp_path.iterdir()), {*cached.rglob("*")}) == ([], before)
    main(["eval", str(slant), "--model=baseline:zero", "--out=other"])
    assert trompe.report([*runs, runs[0], "other"], out="all.html").is_file()
    table = pd.read_csv("all_files/slant-test.trials.csv")
    assert dict(table.groupby("run")["answer"].mean()) == {"says": 10, "says (2)": 20, "other": 0}


def test_a_result_is_reported_as_it_was_after_its_folder_is_reused(slant, tmp_path):
    evaluate = partial(trompe.evaluate, slant, limit=4, out=tmp_path / "mine")
    runs = [evaluate(model=partial(says, reply)) for reply in ("10", "20")]
    trompe.report(runs, out=tmp_path / "all.html")
    table = pd.read_csv(tmp_path / "all_files/slant-test.trials.csv")
    assert dict(table.groupby("run")["answer"].mean()) == {"mine": 10, "mine (2)": 20}


def test_a_dry_run_asks_nothing_and_cannot_be_reported(slant, tmp_path, capsys):
    run = trompe.evaluate(slant, model=pytest.fail, dry_run=True, out=tmp_path / "run")
    assert "405 requests" in capsys.readouterr().out
    assert run.trials.empty and not any(tmp_path.iterdir())
    for runs, words in ((run, "dry run"), ([], "no runs"), (run.trials, "DataFrame")):
        with pytest.raises(trompe.InputError, match=words):
            trompe.report(runs, out=tmp_path / "all.html")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"limit": 0}, "`limit` is 0"),
        ({"limit": True}, "`limit` is True"),
        ({"limit": 2.5}, "`limit` is 2.5"),
        ({"shots": [1, -1]}, "`shots` is"),
        ({"out": ""}, "`out` is ''"),
        ({"task": "stagd"}, "`task`: unknown .* 'staged'"),
        ({"temperature": 0}, "`temperature` can't reach a function"),
        ({"max_tokens": 9}, "`max_tokens` can't reach a function"),
        ({"batch": 4}, "with batched=True"),
        ({"version": "1"}, "there is no `out`"),
        ({"model": "baseline:zero", "version": "1"}, "`version` is for a function"),
        ({"model": "baseline:zero", "samples": 3}, "`samples` is for a chat model"),
        ({"model": "baseline:zero", "temperature": float("nan")}, "from 0 to 10"),
        ({"model": None}, "`model` is of type NoneType"),
    ],
)
def test_a_wrong_argument_is_refused_by_its_keyword(slant, keywords, words):
    with pytest.raises(trompe.InputError, match=words):
        trompe.evaluate(slant, **{"model": pytest.fail} | keywords)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.with_transform(dict), "has a transform"),
        (lambda rows: rows.select([]), "no rows"),
        (lambda rows: rows.to_iterable_dataset(), "IterableDataset"),
    ],
)
def test_rows_that_cannot_be_scored_as_they_are_are_refused(rows, change, words):
    with pytest.raises(trompe.InputError, match=words):
        trompe.evaluate(change(rows), model=pytest.fail)


def test_a_missing_extra_gives_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "statsmodels", None)
    for call in (partial(trompe.evaluate, model=str), trompe.report):
        with pytest.raises(trompe.TrompeError, match=r'pip install "\.\[eval\]"'):
            call("data")
