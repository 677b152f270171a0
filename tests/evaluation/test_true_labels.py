"""Silhouettes and textures have no scene, and a picture or a mask counts once."""

import json
import shutil

import pytest
from PIL import Image, ImageDraw

import trompe
from tests.evaluation.runs import SCENES, measured, run, trials
from tests.small import rows
from tests.study.studies import Made, table
from trompe.cli import main
from trompe.errors import InputError
from trompe.evaluation.audit import audit
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.report.runs import Run
from trompe.experiments.splits import train_and_test

FALSE = {"scene", "scene_group", "difficulty", "scale", "data_prompt"}


def built(place, recipe, **settings):
    settings = {"size": 32, "scales": [1.0, 1.4], "workers": 0} | settings
    return trompe.build("IN", out=place, recipe=recipe, **settings)


@pytest.fixture(scope="module")
def silhouettes(tmp_path_factory):
    return built(tmp_path_factory.mktemp("silhouettes"), "silhouette", limit=200)


@pytest.fixture(scope="module")
def textured(tmp_path_factory):
    return built(tmp_path_factory.mktemp("textured"), "textured", limit=40)


def factors(metrics):
    return {row["factor"] for row in metrics["breakdown"]}


@pytest.mark.parametrize("is_export", [False, True])
def test_texture_pairs_are_a_factor_and_never_an_option(textured, tmp_path, is_export):
    data = trompe.export(textured, out=tmp_path / "png") if is_export else textured
    (found,) = measured(data, lambda trial: trial["shape"], tmp_path / "run")
    assert found["shape_recall"] == 1 and "scene" not in json.dumps(found)
    assert factors(found) == {"shape", "textures", "visibility"}
    for trial in trials(tmp_path / "run"):
        assert not FALSE & trial.keys() and "_on_" not in trial["prompt"]
    with pytest.raises(InputError, match="have no scene"):
        run(data, "baseline:truth", tmp_path / "scene", tasks=["scene"])


def test_a_silhouette_counts_once_in_a_run_a_study_and_an_audit(silhouettes, tmp_path):
    found = run(silhouettes, "baseline:truth", tmp_path / "run")
    assert len(found) == len({trial["image"] for trial in found}) == 64
    assert {trial["id"] for trial in found} < {row["id"] for row in rows(silhouettes, "IN")}
    assert not FALSE & found[0].keys()
    assert len(Made(silhouettes, tmp_path).key.rows) == 64
    results = {finding.subject: finding.result for finding in audit(str(silhouettes), None)[1]}
    assert results["duplicates in test"] == "0 images" and "scene" not in " ".join(results)


def test_a_reply_is_imported_by_any_id_of_its_picture(silhouettes, tmp_path, capsys):
    cats = [row for row in rows(silhouettes, "IN") if row["mask_id"].startswith("cat/")]
    _, second, third, *_ = (row for row in cats if row["mask_id"] == cats[0]["mask_id"])
    lines = [f"{row['id']},{row['key']},{said}" for row, said in ((third, "cat"), (second, "dog"))]
    (tmp_path / "replies.csv").write_text("\n".join(["id,key,reply", *lines]))
    (found,) = run(silhouettes, f"import:{tmp_path / 'replies.csv'}", tmp_path / "run", limit=5)
    assert (found["id"], found["answer"]) == (cats[0]["id"], "cat")
    assert "2 replies to 1 picture; only the first" in capsys.readouterr().err


def test_rows_with_and_without_a_scene_are_not_mixed(tmp_path):
    mixed = [{"shape": "cat", "scene": "City", "recipe": kind} for kind in ("photo", "silhouette")]
    with pytest.raises(InputError, match="row1 has no scene in its picture"):
        run(table(tmp_path / "data", mixed), "baseline:truth", tmp_path / "run")


@pytest.mark.parametrize(("visibility", "replies"), [(1.0, [2]), (0.5, [10, 10])])
def test_an_older_run_on_silhouettes_is_reported_without_its_scenes(tmp_path, visibility, replies):
    labels = {"scene_group": "simple", "difficulty": "Easy", "scale": 1.4, "visibility": visibility}
    data = [{"shape": shape, "scene": s} | labels for shape in ("cat", "dog") for s in SCENES]
    out = tmp_path / "run"
    stored = run(table(tmp_path / "data", data), "baseline:truth", out, tasks=["shape", "scene"])
    lines = (json.dumps(trial | {"image": trial["shape"]}) + "\n" for trial in stored)
    (out / "trials.jsonl").write_text("".join(lines))
    assert [one.replies for one in Run.read(RunFolder(out)).series] == [10, 10]
    about = json.loads((out / "run.json").read_text())
    del about["labels"]
    (out / "run.json").write_text(json.dumps(about))
    found = Run.read(RunFolder(out))
    assert [one.replies for one in found.series] == replies
    assert ("scene_recall" in found.series[0].headline) == (visibility < 1)
    assert ["18 trials" in warning for warning in found.warnings()] == [True] * (visibility == 1)
    main(["report", str(out), "--out", str(tmp_path / "report.html")])


@pytest.fixture
def masks(tmp_path):
    for corners, name in enumerate(["a/one", "a/two", "b/one", "b/two"], 3):
        (path := tmp_path / "masks" / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
        image = Image.new("L", (128, 128), 255)
        ImageDraw.Draw(image).regular_polygon((64, 64, 50), corners, fill=0)
        image.save(path)
    shutil.copy(tmp_path / "masks/a/one.png", tmp_path / "masks/a/one_copy.png")
    return str(tmp_path / "masks")


@pytest.mark.parametrize("case", ["stored", "exported", "turned"])
def test_copies_of_a_mask_share_a_cluster(masks, tmp_path, case):
    placement = {"placement": {"rotation": 40}} if case == "turned" else {}
    data = built(tmp_path / "data", "textured", masks=masks, limit=10, size=64, **placement)
    data = trompe.export(data, out=tmp_path / "png") if case == "exported" else data
    found = run(data, "baseline:truth", tmp_path / "run")
    clusters = {trial["mask_id"]: trial["cluster"] for trial in found}
    assert clusters.pop("a/one_copy") == "a/one" and list(clusters) == list(clusters.values())


def test_a_copy_of_a_test_mask_in_train_is_a_leak_and_is_not_trained_on(masks, tmp_path):
    data = built(tmp_path / "data", "textured", masks=masks, scales=1.0)
    png = trompe.export(data, out=tmp_path / "png")
    lines = (png / "metadata.csv").read_text(encoding="utf-8-sig").splitlines()
    in_test = ("a/one_copy", "b/one")
    moved = (n if any(m in n for m in in_test) else n.replace(",test,", ",train,") for n in lines)
    (png / "metadata.csv").write_text("\n".join(moved))
    (leak,) = (finding for finding in audit(str(png), None)[1] if "leakage" in finding.subject)
    assert leak.flagged and leak.result == "0 images and 1 mask in both"
    train, _ = train_and_test(str(png), None, None, 0)
    assert {row["mask_id"] for row in train.rows} == {"a/two", "b/two"}
