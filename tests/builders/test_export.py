import codecs
import csv
import json

import pytest

import trompe
from tests import small
from tests.builders import samples
from tests.builders.samples import every_row, files_of, python, rewrite, silhouettes

hub, original, data = samples.hub, samples.original, samples.data

LOAD = """
import json
from datasets import load_dataset

[rows] = load_dataset("imagefolder", data_dir={folder!r}).values()
print(json.dumps([[row["id"], row["shape"], row["image"].size, row["mask"].size] for row in rows]))
"""


def table_of(folder):
    with (folder / "metadata.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_row_becomes_its_own_png_and_a_line_with_class_names(data, tmp_path):
    out = trompe.export(data, "slant", out=tmp_path / "out")
    lines, rows = table_of(out), small.rows(data, "slant")
    assert [line["split"] for line in lines] == 4 * ["train"] + 4 * ["test"]
    for line, row in zip(lines, rows, strict=True):
        assert line["file_name"] == f"image/{row['id']}.png"
        assert (out / line["file_name"]).read_bytes() == row["image"]["bytes"]
        assert line["curvature"] == ["concave", "convex"][row["curvature"]]
        assert float(line["signed_slant"]) == row["signed_slant"]
    assert min(row["signed_slant"] for row in rows) < 0
    assert sorted(path.name for path in out.glob("[!.]*")) == ["image", "metadata.csv"]


def test_an_export_with_masks_names_no_label_and_loads_as_an_image_folder(hub, tmp_path):
    labels = ["crème", "moon"]
    folder = silhouettes(tmp_path, labels)
    out = trompe.export(folder, out=tmp_path / "out")
    assert not any(label in name for name in files_of(out) for label in labels)
    assert (out / "metadata.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert python(hub, LOAD.format(folder=str(out))) == [
        [row["id"], labels[row["shape"]], [64, 64], [64, 64]] for row in small.rows(folder, "IN")
    ]


def test_lists_of_labels_are_json_with_names(tmp_path):
    out = trompe.export(silhouettes(tmp_path, shapes=[2]), out=tmp_path / "out")
    assert {tuple(sorted(json.loads(line["shapes"]))) for line in table_of(out)} == {
        ("moon", "slab")
    }


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+A1", "'+A1"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        (" =1+1", "' =1+1"),
        ("reef;=1+1", "reef;'=1+1"),
        ("-26.25", "-26.25"),
        ('a "deep", blue-green\nreef', 'a "deep", blue-green\nreef'),
    ],
)
def test_text_is_kept_from_running_as_a_formula_and_is_otherwise_as_it_was(
    data, tmp_path, text, cell
):
    rewrite(data, "slant", every_row(texture=text))
    assert table_of(trompe.export(data, "slant", out=tmp_path / "out"))[0]["texture"] == cell


def test_a_folder_with_other_files_is_not_written_into(data, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "thesis.tex").write_text("mine")
    with pytest.raises(trompe.InputError, match="has files in it"):
        trompe.export(data, "slant", out=out)
    assert [path.name for path in out.iterdir()] == ["thesis.tex"]


def test_what_a_killed_export_left_does_not_block_the_next(data, tmp_path):
    (tmp_path / "out/.trompe-export/image").mkdir(parents=True)
    (tmp_path / "out/.trompe-export/image/half.png").write_bytes(b"\x89")
    assert len(files_of(trompe.export(data, "slant", out=tmp_path / "out"))) == 9


@pytest.mark.parametrize(("subset", "words"), [(None, "slant, known"), ("knwon", "'known'")])
def test_a_missing_or_mistyped_subset_is_answered_with_the_names(data, tmp_path, subset, words):
    with pytest.raises(trompe.InputError, match=words):
        trompe.export(data, subset, out=tmp_path / "out")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: next(data.glob("slant/test*")).write_bytes(b"torn"), "should have"),
        (lambda data: rewrite(data, "slant", every_row(id="../../../x")), "name of a file"),
        (lambda data: rewrite(data, "slant", every_row(id="twin")), "two rows have the id"),
    ],
)
def test_a_damaged_or_hostile_dataset_leaves_no_file_anywhere(data, tmp_path, spoil, words):
    spoil(data)
    before = files_of(tmp_path)
    with pytest.raises(trompe.TrompeError, match=words):
        trompe.export(data, "slant", out=tmp_path / "out")
    assert files_of(tmp_path) == before
    assert not any((tmp_path / "out").iterdir())
