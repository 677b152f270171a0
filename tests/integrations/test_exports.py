"""These make the calls that each harness makes. benchmarks/harnesses.py runs lmms-eval itself."""

import base64
import io
import json
import pkgutil

import datasets
import pandas as pd
import pytest
import yaml
from PIL import Image

import trompe
from trompe import InputError
from trompe.cli import main


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!function", lambda _, node: pkgutil.resolve_name(node.value))


def lmms_task(path):
    task = yaml.load(path.read_text(), Loader)
    file = str(path.parent / task["dataset_kwargs"]["data_files"]["test"])
    return task, datasets.load_dataset(task["dataset_path"], data_files={"test": file})["test"]


def test_an_lmms_task_asks_our_questions_and_its_scores_are_those_of_its_log(data, tmp_path):
    main(["export", str(data), "--format=lmms-eval", "--shots=1", f"--out={tmp_path}"])
    task, docs = lmms_task(tmp_path / "trompe_slant_1shot.yaml")
    row = trompe.questions(data, shots=1)[3]
    first, answer, query = task["doc_to_messages"](docs[3])
    assert [one["content"][0]["url"] for one in (first, query)] == row["images"]
    assert (answer, task["doc_to_text"](docs[3])) == (row["prompt"][1], query["content"][1]["text"])
    with pytest.raises(InputError, match="chat models"):
        task["doc_to_visual"](docs[3])

    replies = ["[LMMS_EVAL_REQUEST_FAILED after 5 retries] 45", "1 or 2", *map(str, range(22))]
    results = [task["process_results"](d, [r]) for d, r in zip(docs, replies, strict=True)]
    theirs = {
        one["metric"]: one["aggregation"]([result[one["metric"]] for result in results])
        for one in task["metric_list"]
    }
    log = tmp_path / "samples.jsonl"
    log.write_text("".join(json.dumps(result, default=str) + "\n" for result in results))
    with pytest.raises(trompe.TrompeError, match="1 trial got no reply") as error:
        trompe.evaluate(data, model=f"import:{log}", shots=1)
    ours = error.value.run.metrics.iloc[0]
    assert (theirs["replies"], theirs["unparsed"], theirs["errors"]) == (23, 1, 1)
    assert all(theirs[name] == ours[name] for name in ("error", "gain", "sign_accuracy"))
    for other, message in (({}, "`shots` 1 `view` plain"), ({"shots": 1, "seed": 1}, "`seed`")):
        with pytest.raises(InputError, match=message):
            trompe.evaluate(data, model=f"import:{log}", **other)


@pytest.mark.parametrize("suffix", ["xlsx", "tsv", "json"])
def test_vlmevalkits_predictions_come_back_in_each_of_its_formats(illusions, tmp_path, suffix):
    trompe.export(illusions, out=tmp_path, format="vlmevalkit", task="both", limit=6)
    [file] = tmp_path.glob("trompe_shapes_both_openended_*.tsv")
    table, rows = pd.read_csv(file, sep="\t"), trompe.questions(illusions, task="both", limit=6)
    assert list(table["question"]) == [row["prompt"][0]["content"][1]["text"] for row in rows]
    assert Image.open(io.BytesIO(base64.b64decode(table["image"][5]))) == rows[5]["images"][0]

    said = [*table["answer"][:4], "no idea", "Failed to obtain answer via API."]
    saved, path = table.drop(columns="image").assign(prediction=said), tmp_path / f"out.{suffix}"
    if suffix == "xlsx":
        saved.to_excel(path, index=False)
    elif suffix == "tsv":
        saved.to_csv(path, sep="\t", index=False, quoting=1)
    else:
        path.write_text(json.dumps(saved.to_dict("records"), indent=4))
    with pytest.raises(trompe.TrompeError, match="1 trial got no reply") as error:
        trompe.evaluate(illusions, model=f"import:{path}", task="both")
    assert error.value.run.metrics["shape_recall"][0] == 0.8
    with pytest.raises(InputError, match="`task` both `style` closed"):
        trompe.evaluate(illusions, model=f"import:{path}")


def test_a_folder_holds_several_exports_and_keeps_your_files(data, tmp_path):
    (tmp_path / "mine.tsv").write_text("mine")
    names = []
    for asking in ({"limit": 2}, {"limit": 4}, {"limit": 4, "view": "blank"}):
        trompe.export(data, out=tmp_path, format="vlmevalkit", **asking)
        names.append({path.name for path in tmp_path.glob("*.tsv")} - {"mine.tsv"})
    assert [len(found) for found in names] == [1, 1, 2]
    assert names[0] != names[1] < names[2]
    (tmp_path / "trompe_slant.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"trompe_slant\.yaml"):
        trompe.export(data, out=tmp_path, format="lmms-eval", limit=2)
    assert (tmp_path / "mine.tsv").read_text() == (tmp_path / "trompe_slant.yaml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"format": "lmms"}, "did you mean 'lmms-eval'"),
        ({"shots": 1}, "asks no questions"),
        ({"format": "vlmevalkit", "shots": 1}, "can't hold examples"),
        ({"format": "lmms-eval", "view": "plain,blank"}, "one condition at a time"),
        ({"format": "lmms-eval", "model": "hf:x"}, "unknown argument"),
    ],
)
def test_an_export_that_cant_be_made_is_refused(data, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        trompe.export(data, out=tmp_path, **arguments)
    assert not list(tmp_path.glob("[!.]*"))


def test_a_runs_first_replies_can_be_scored_alone_in_each_of_its_conditions(
    data, evaluate, tmp_path
):
    run = evaluate(data, shots=[0, 1], out=tmp_path)
    model, whole = f"import:{tmp_path}/trials.jsonl", run.metrics.iloc[1]
    first = trompe.evaluate(data, model=model, shots=1, set={"follow_ups": False}).metrics.iloc[0]
    assert (first["followed_up"], first["unparsed"]) == (0, whole["followed_up"])
    assert first["unparsed"] > whole["unparsed"]
    with pytest.raises(InputError, match="only follow_ups=false"):
        trompe.evaluate(data, model=model, set={"followups": False})
    about = json.loads((tmp_path / "run.json").read_text())
    about["adaptive"] = {"slant, technical": "the budget is spent"}
    (tmp_path / "run.json").write_text(json.dumps(about))
    with pytest.raises(InputError, match="chose the rows"):
        trompe.evaluate(data, model=model)


@pytest.mark.parametrize("name", ["log.eval", "book.xlsx"])
def test_a_log_that_was_cut_short_is_refused(data, tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="cut short"):
        trompe.evaluate(data, model=f"import:{tmp_path / name}")
