import io
import json
import os
import threading
from pathlib import Path

import datasets
import pytest
from PIL import Image

from tests.builders import samples
from tests.evaluation.runs import picture, run, trials
from tests.generators.illusion.test_pictures import claiming
from tests.small import SHARED
from trompe.cli import main
from trompe.errors import InputError
from trompe.evaluation.benchmarks.shapes import published
from trompe.evaluation.data.sources import load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.pictures import Picture, encoded
from trompe.io.tables import read_table, write_csv

hub = samples.hub


def folder_with(tmp_path, metadata):
    folder = tmp_path / "photos"
    folder.mkdir()
    for red, name in enumerate("abc"):
        (folder / f"{name}.png").write_bytes(picture(red))
    (folder / "metadata.csv").write_bytes(
        metadata.encode() if isinstance(metadata, str) else metadata
    )
    return folder


def stimuli(data, subset=None, split=None):
    return Stimuli(load_split(str(data), subset, split))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("paper_clip-Sand_dune-Easy-1.25-17.png", ("paper_clip", "Sand_dune", None)),
        ("benz-City-Easy-1.25-17.png", ("mercedes_benz", "City", None)),
        ("mercedes-benz-Time-square-Easy-1.25-17.png", ("mercedes-benz", "Time-square", None)),
        ("stationary-12-Cloud-Easy-1.25-17.png", ("stationery", "Cloud", "stationery-12")),
    ],
)
def test_published_names_give_their_labels_even_with_hyphens_inside_them(name, labels):
    found = published.labels_in(name)
    assert (found["shape"], found["scene"], found["mask_id"]) == labels
    assert (found["difficulty"], found["scale"]) == ("Easy", "1.25")


def test_a_subset_of_the_published_layout_is_scored_from_the_hub_without_the_others(hub, tmp_path):
    files = {}
    for split, shape in (("Illusion_IN", "cat"), ("Illusion_LOGO", "benz")):
        names = [f"{shape}-{scene}-Hard-0.8-{n}.png" for n, scene in enumerate(["City", "Ocean"])]
        images = [{"bytes": picture(n), "path": name} for n, name in enumerate(names)]
        rows, file = (
            datasets.Dataset.from_dict({"image": images, "image_name": names}),
            io.BytesIO(),
        )
        rows.cast_column("image", datasets.Image(decode=False)).to_parquet(file)
        files[f"data/{split}-00000-of-00001.parquet"] = file.getvalue()
    hub.add("lab/illusions", files, private=False)
    hub.repos["lab/illusions"].tags["v1.0.0"] = hub.repos["lab/illusions"].at(None)
    arguments = [
        "lab/illusions@1.0.0",
        "LOGO",
        "--model",
        "baseline:list",
        "--out",
        tmp_path / "run",
    ]
    samples.run(hub, "eval", *arguments)
    found = trials(tmp_path / "run")
    assert [(t["truth"], t["scene_group"], t["scale"]) for t in found] == [
        ("mercedes_benz", group, 0.8) for group in ("complex", "simple")
    ]
    assert len(found[0]["reply"].split(", ")) == 21 + 11
    fetched = {file for _, file in hub.requests if file and file.endswith(".parquet")}
    assert fetched == {"data/Illusion_LOGO-00000-of-00001.parquet"}


def test_a_version_on_the_hub_is_scored_as_its_folder_is(hub, tmp_path):
    data = Path(__file__).parents[1] / "released/format-1"
    paths = filter(Path.is_file, data.rglob("*"))
    hub.add("lab/ours", {p.relative_to(data).as_posix(): p.read_bytes() for p in paths}, False)
    options = ["--model", "baseline:truth", "--out", tmp_path / "remote"]
    samples.run(hub, "eval", "lab/ours", "geometry", *options)
    assert trials(tmp_path / "remote") == run(data, "baseline:truth", tmp_path / "a", "geometry")
    [fetched] = {file for _, file in hub.requests if file and file.endswith(".parquet")}
    assert fetched.startswith("geometry/test-")


def test_generated_illusions_and_their_export_give_the_same_trials(tmp_path):
    data = tmp_path / "data"
    samples.build("IN", data, recipe="silhouette", size=64, limit=10)
    main(["export", str(data), "--out", str(tmp_path / "png")])
    ours = run(data, "baseline:truth", tmp_path / "a")
    theirs = run(tmp_path / "png", "baseline:truth", tmp_path / "b")
    assert len(ours) == 10 and {trial["status"] for trial in ours} == {"ok"}
    assert {"shape", "mask_id", "boxes", "recipe", "visibility", "attempt"} < ours[0].keys()
    assert ours == theirs
    assert stimuli(tmp_path / "png").classes["IN"].shapes == stimuli(data).classes["IN"].shapes


@pytest.mark.parametrize("column", ["id", "file_name", "image_name"])
@pytest.mark.parametrize("folder", ["data", "png"])
def test_answers_to_an_export_are_imported_under_any_name_of_a_row(tmp_path, column, folder):
    samples.build("IN", tmp_path / "data", recipe="silhouette", size=32, limit=4)
    main(["export", str(tmp_path / "data"), "--out", str(tmp_path / "png")])
    rows = [row for _, row in read_table(tmp_path / "png/metadata.csv", ["id"])]
    write_csv(tmp_path / "a.csv", [column, "reply"], ([r[column], r["shape"]] for r in rows[::-1]))
    found = run(tmp_path / folder, f"import:{tmp_path / 'a.csv'}", tmp_path / "run")
    assert [trial["answer"] for trial in found] == [row["shape"] for row in rows]


def test_a_dataset_is_scored_whatever_its_folder_is_called(tmp_path, capsys):
    data = tmp_path / "étude [v2] (final?)"
    main(["build", "slant", "--limit=4", "--set=size=16", f"--out={data}"])
    assert "for a wildcard" in capsys.readouterr().err
    assert len(run(data, "baseline:truth", tmp_path / "run", shots=[1])) == 4
    (data / "README.md").unlink()
    assert len(stimuli(data).rows) == 4


def test_splits_and_subsets_that_differ_in_case_are_one(tmp_path):
    lines = ["a.png,Test,IN,cat,City", "b.png,test,in,dog,City", "c.png,train,IN,mug,City"]
    found = stimuli(
        folder_with(tmp_path, "\n".join(["file_name,split,subset,shape,scene", *lines]))
    )
    assert [row["subset"] for row in found.rows] == ["IN", "IN"]
    assert list(found.classes) == ["IN"]


@pytest.mark.skipif(not SHARED.exists(), reason="needs the images cut from the paper")
def test_each_real_image_is_offered_its_subsets_classes():
    found = stimuli(SHARED / "real-illusions" / "images")
    assert len(found.rows) == 26
    sizes = {name: tuple(map(len, classes)) for name, classes in found.classes.items()}
    assert sizes == {"ICON": (6, 11), "IN": (16, 11), "LOGO": (21, 11)}


def test_a_spreadsheets_metadata_is_read_with_one_spelling_for_each_class(tmp_path):
    text = "\ufeffMy photos\r\n\r\nFile name;Shape;Scene;Scale\r\na.png; Moon ;sand dune;1,25\r\n"
    found = stimuli(folder_with(tmp_path, text + ";;;\r\nb.png;moon;City;\r\nc.png;owl;city\r\n"))
    assert [(row["shape"], row["scene"], row.get("scale")) for row in found.rows] == [
        ("Moon", "Sand_dune", 1.25),
        ("Moon", "City", None),
        ("owl", "City", None),
    ]
    assert found.classes["photos"].shapes == ("Moon", "owl")


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ("name,shape,scene\na.png,cat,City", "column named file_name"),
        ("file_name,label\na.png,cat", "a column shape or .*signed_slant"),
        ("file_name,shape,scene\nd.png,cat,City", "line 2: there is no file 'd.png'"),
        ("file_name,shape,scene\na.png,,City", "a.png of photos has shape ''"),
        ("file_name,shape,scene\na.png,cat,City\na.png,dog,City", "twice"),
        ("file_name,signed_slant\na.png,-32,5", "line 2, has more cells"),
        ("file_name,signed_slant\na.png,steep", "signed_slant 'steep'"),
        ("file_name,image_name\na.png,cat.png", "not SHAPE-SCENE"),
        ("file_name,shape,scene\nmetadata.csv,cat,City", "can't be read"),
        ("file_name,shape,scene\n", "no rows"),
        ("file_name,signed_slant,split\na.png,1,test\nb.png,2,", "line 3, has no split"),
        ("file_name,shape,scene".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_in_metadata_is_named(tmp_path, metadata, message):
    with pytest.raises(InputError, match=message):
        run(folder_with(tmp_path, metadata), "baseline:truth", tmp_path / "run")


def test_a_vast_image_or_table_is_refused_unread(tmp_path):
    folder = folder_with(tmp_path, "file_name,signed_slant\na.png,1")
    (folder / "a.png").write_bytes(claiming(90_000))
    with pytest.raises(InputError, match=r"'a\.png' is too large"):
        run(folder, "baseline:truth", tmp_path / "run")
    os.truncate(folder / "metadata.csv", 500_000_001)
    with pytest.raises(InputError, match="larger than the limit of 500 MB"):
        stimuli(folder)


def test_a_wrong_subset_split_or_folder_is_named(slant, tmp_path):
    for arguments, message in [
        ((slant, "slnt"), "did you mean 'slant'"),
        ((slant, None, "tset"), "did you mean 'test'"),
        ((tmp_path,), "no Parquet files"),
    ]:
        with pytest.raises(InputError, match=message):
            stimuli(*arguments)


def test_a_picture_is_shown_upright_and_on_white():
    image, file, exif = Image.new("RGBA", (4, 2)), io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    image.save(file, "PNG", exif=exif)
    shown = Picture.of(file.getvalue).open()
    assert (shown.size, shown.getpixel((0, 0)), shown.info) == ((2, 4), (255, 255, 255), {})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,reply\nb.png,"Concave;\nabout 20°, I think"\na.png,0\nc.png,\n'),
        ("a.csv", "ID\nid,reply\nb.png,-20\na.png,0\nc.png,\n"),
        ("a.csv", "Answer\tFile name\n−20,0\tb.png\n0\ta.png\n\tc.png\n"),
        (
            "a.jsonl",
            "\n".join(
                json.dumps({"id": f"{id}.png", "answer": answer})
                for id, answer in zip("bac", (-20, 0, None), strict=True)
            ),
        ),
    ],
)
def test_imported_answers_are_matched_by_id_and_an_empty_one_is_not_zero(tmp_path, name, content):
    data = folder_with(tmp_path, "file_name,signed_slant\na.png,1\nb.png,2\nc.png,3")
    (tmp_path / name).write_text(content, encoding="utf-8")
    found = run(data, f"import:{tmp_path / name}", tmp_path / "run")
    assert [(t["truth"], t["answer"], t["prompt"]) for t in found] == [
        (1, 0, None),
        (2, -20, None),
        (3, None, None),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,reply\nrow1,cat\nrow999,cat", "line 3: 'row999' is not in shapes"),
        ("id,reply\nrow1,cat\nrow1,dog", "lines 2 and 3"),
        ("id,said\nrow1,cat", "a reply or an answer"),
        ("id,reply\nrow1,not a cat, a dog", "put quotes"),
        ('id,reply\nrow1,"cat\nrow2,dog', "quote"),
    ],
)
def test_a_mistake_in_imported_answers_is_named(illusions, tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        run(illusions, f"import:{tmp_path / 'a.csv'}", tmp_path / "run")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_answers_may_come_through_a_pipe(illusions, tmp_path):
    os.mkfifo(pipe := tmp_path / "answers")
    threading.Thread(target=pipe.write_text, args=["id,reply\nrow1,cat"], daemon=True).start()
    assert [t["answer"] for t in run(illusions, f"import:{pipe}", tmp_path / "run")] == ["cat"]


def test_a_16_bit_picture_keeps_its_greys():
    content = encoded(Image.new("I;16", (4, 4), 100 * 257))
    assert Picture.of(lambda: content).open().getpixel((0, 0)) == (100, 100, 100)
