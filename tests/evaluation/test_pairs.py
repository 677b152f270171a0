import csv
from collections import Counter

import pytest
from PIL import Image

import trompe
from tests.evaluation.runs import measured, run
from trompe.cli import main
from trompe.errors import InputError
from trompe.evaluation.audit import audit


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """The preset, with 120 rows to test on and 60 for examples."""
    out = tmp_path_factory.mktemp("pairs") / "data"
    return trompe.build("slant_pairs", out=out, workers=0, repeats={"train": 1, "test": 2})


@pytest.fixture(scope="module")
def exported(pairs, tmp_path_factory):
    out = tmp_path_factory.mktemp("exported") / "images"
    assert not main(["export", str(pairs), "--out", str(out)])
    return out


def rewritten(exported, folder, change):
    """A copy of the exported test split, with other labels."""
    folder.mkdir()
    rows = [row for file in exported.rglob("metadata.csv") for row in read(file, folder)]
    rows = [change(row) for row in rows if row.get("split", "test") == "test"]
    with (folder / "metadata.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)
    return folder


def read(file, folder):
    for row in csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()):
        if "train" not in file.parts:
            name = f"{row['id']}.png"
            (folder / name).write_bytes((file.parent / row["file_name"]).read_bytes())
            yield row | {"file_name": name}


def test_a_limit_keeps_both_rows_of_a_pattern_and_takes_every_difference(pairs, tmp_path):
    trials = run(pairs, "baseline:left", tmp_path, limit=40)
    assert {*Counter(trial["cluster"] for trial in trials).values()} == {2}
    assert [*Counter((t["difference"], t["steeper"]) for t in trials).values()] == [2] * 20


def test_the_ideal_observer_is_right_and_has_no_answer_without_an_image(pairs, tmp_path):
    plain, blank = measured(pairs, "baseline:ideal", tmp_path, limit=40, views=["plain", "blank"])
    assert plain["accuracy"] >= 0.95
    assert blank["unparsed"] == 40


def test_examples_show_each_side_equally_often(pairs, tmp_path):
    trials = run(pairs, "baseline:copy", tmp_path, limit=10, shots=[4])
    assert {tuple(sorted(trial["shown"])) for trial in trials} == {("left",) * 2 + ("right",) * 2}
    assert len({tuple(trial["shown"]) for trial in trials}) > 1


def test_replies_to_an_export_can_be_imported(pairs, exported, tmp_path):
    replies = rewritten(exported, tmp_path / "a", lambda row: row | {"reply": row["steeper"]})
    [found] = measured(pairs, f"import:{replies / 'metadata.csv'}", tmp_path / "run")
    assert (found["replies"], found["accuracy"]) == (120, 1)


def test_a_table_of_your_own_needs_only_the_side_and_the_slants(exported, tmp_path):
    def own(row):
        kept = {name: row[name] for name in ("file_name", "left_slant", "right_slant")}
        return kept | {"steeper": row["steeper"].title()}

    data = rewritten(exported, tmp_path / "own", own)
    trials = run(data, "baseline:left", tmp_path / "run", limit=20)
    assert len({trial["difference"] for trial in trials}) == 10
    assert Counter(trial["truth"] for trial in trials) == {"left": 10, "right": 10}


def test_a_side_that_contradicts_the_slants_is_refused(exported, tmp_path):
    data = rewritten(exported, tmp_path / "own", lambda row: row | {"steeper": "left"})
    with pytest.raises(InputError, match="says that left is steeper, but has left_slant"):
        run(data, "baseline:left", tmp_path / "run")


def test_a_difference_that_contradicts_the_slants_is_refused(exported, tmp_path):
    data = rewritten(exported, tmp_path / "own", lambda row: row | {"difference": 60})
    with pytest.raises(InputError, match="a difference of 60°, but its slants differ by"):
        run(data, "baseline:left", tmp_path / "run")


def test_the_audit_finds_the_cue_and_flags_a_steeper_side_that_is_darker(exported, tmp_path):
    def darkened(row):
        image = Image.open(path := tmp_path / "dark" / row["file_name"])
        box = (0, 0, 128, 256) if row["steeper"] == "left" else (128, 0, 256, 256)
        image.paste(image.crop(box).point(lambda grey: 0.7 * grey), box)
        image.save(path)
        return row

    found = {
        f.subject: f for f in audit(str(rewritten(exported, tmp_path / "dark", darkened)), None)[1]
    }
    assert found["luminance → steeper"].flagged
    assert float(found["direction of edges → steeper"].result.split("%")[0]) > 65
