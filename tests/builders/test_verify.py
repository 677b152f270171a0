import io

import numpy as np
import pytest
from PIL import Image

import trompe
from tests import small
from tests.builders import samples
from tests.builders.samples import build, every_row, forge, rewrite, silhouettes
from trompe.builders import shards
from trompe.cli import main
from trompe.generators.slant.generator import Slant

original, data = samples.original, samples.data


def slant(table):
    return table["subsets"]["slant"]


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))


def first(folder, pattern):
    return next(folder.glob(pattern))


def shifted(levels):
    """Moves the first quarter of each image's lines by so many grey levels."""

    def shift(row):
        pixels = np.array(Image.open(io.BytesIO(row["image"]["bytes"])))
        top = pixels[: len(pixels) // 4]
        top[:] = np.where(top > 127, top - levels, top + levels)
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
        return row | {"image": {"bytes": file.getvalue()}}

    return lambda rows: [shift(row) for row in rows]


SPOILS = {
    "is missing": lambda data: first(data, "known/inputs/*").unlink(),
    "bytes and should have": lambda data: edit(first(data, "slant/test*"), lambda b: b[:-1]),
    "doesn't match its digest": lambda data: edit(first(data, "slant/test*"), lambda b: b[::-1]),
    "and the manifest says 5": lambda data: forge(
        data, lambda table: slant(table)["splits"]["test"][0].update(rows=5)
    ),
    "other columns": lambda data: forge(data, lambda t: slant(t)["recipe"]["columns"].pop()),
    "has other class names for 'curvature'": lambda data: forge(
        data, lambda table: slant(table)["recipe"]["columns"][2]["classes"].reverse()
    ),
    "label out of range": lambda data: rewrite(data, "slant", every_row(curvature=2)),
    "out of range in 'curvature'": lambda data: rewrite(data, "slant", every_row(curvature=-1)),
    "an empty cell": lambda data: rewrite(data, "slant", every_row(curvature=None)),
    "other than a PNG": lambda data: rewrite(data, "slant", every_row(image={"path": "/a.png"})),
    "1 row with the id of another": lambda data: rewrite(
        data, "slant", lambda rows: [rows[0] | {"id": "one in each split"}, *rows[1:]]
    ),
    "README.md is missing": lambda data: (data / "README.md").unlink(),
    "other files than the manifest": lambda data: edit(
        data / "README.md", lambda card: card.replace(b"split: test", b"split: extra")
    ),
}


def test_a_fresh_build_is_intact_and_is_left_as_it_was(data):
    before = samples.files_of(data)
    verdict = trompe.verify(data)
    assert verdict.ok and not verdict.notes
    assert verdict.rows == {"slant": 8, "known": 8}
    assert samples.files_of(data) == before


@pytest.mark.parametrize("words", SPOILS)
def test_damage_is_found_and_named(data, words):
    SPOILS[words](data)
    verdict = trompe.verify(data, regenerate=2)
    assert not verdict.ok
    assert words in verdict.problems[0]


def test_the_command_lists_every_damaged_file_and_fails(data, capsys):
    lost = [first(data, "slant/train*"), first(data, "known/sheet*")]
    for path in lost:
        path.unlink()
    with pytest.raises(SystemExit) as exit:
        main(["verify", str(data)])
    assert exit.value.code == 1
    output = capsys.readouterr().out
    assert all(path.name in output for path in lost)


def test_a_card_with_other_words_and_the_right_files_passes_with_a_note(data):
    edit(data / "README.md", lambda card: card.replace(b"\n", b"\r\n") + b"Our own words.\n")
    verdict = trompe.verify(data)
    assert verdict.ok and "has been edited" in str(verdict)


def test_redrawn_rows_are_spread_over_subsets_splits_shards_and_classes(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 8000)
    folder = build({"subsets": {"slant": {}, "b": {"preset": "slant"}}}, tmp_path / "d", limit=20)
    verdict = trompe.verify(folder, regenerate=20)
    assert [found.outcome for found in verdict.redrawn] == ["identical"] * 2
    for found in verdict.redrawn:
        rows = small.rows(folder, found.subset)
        places = [place for place, row in enumerate(rows) if row["id"] in found.ids]
        assert [place // 4 for place in places] == list(range(10))
        assert {rows[place]["curvature"] for place in places} == {0, 1}


def test_asking_for_more_rows_than_there_are_redraws_them_all(data):
    assert [len(found.ids) for found in trompe.verify(data, regenerate=10**9).redrawn] == [8, 8]


def test_a_small_difference_is_rounding_and_what_differs_here_is_named(data):
    rewrite(data, "slant", shifted(1))
    forge(data, lambda table: slant(table)["drawn_by"][0].update(device="Voodoo 2"))
    verdict = trompe.verify(data, regenerate=4)
    assert verdict.ok
    assert [found.outcome for found in verdict.redrawn] == ["within rounding", "identical"]
    assert verdict.redrawn[0].worst == 0.25
    assert "device was Voodoo 2, and here is" in str(verdict)
    assert "opencv" not in str(verdict)


def test_the_generator_says_how_much_is_rounding(data, monkeypatch):
    rewrite(data, "slant", shifted(3))
    assert trompe.verify(data, regenerate=2).redrawn[0].outcome == "different"
    monkeypatch.setattr(Slant, "tolerance", 1.0)
    assert trompe.verify(data, regenerate=2).redrawn[0].outcome == "within rounding"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (shifted(0), None),
        (lambda rows: [r | {"fov": r["fov"] + 1e-9} for r in rows], "differs in 'fov'"),
        (lambda rows: [r | {"curvature": 1 - r["curvature"]} for r in rows], "in 'curvature'"),
        (every_row(image={"bytes": b"\x89PNG\r\n\x1a\n"}), "differs in 'image'"),
        (lambda rows: rows[::-1], "is not where the design puts it"),
        (lambda rows: rows[:2], "it has 4 rows, and its plan has 8"),
    ],
)
def test_labels_and_pixels_are_compared_and_the_encoding_is_not(data, change, words):
    rewrite(data, "slant", change)
    verdict = trompe.verify(data, regenerate=4)
    assert not verdict.problems
    assert verdict.ok == (words is None)
    assert (words or "slant: 2 rows redrawn, identical") in str(verdict)


def test_rows_after_a_dropped_one_are_matched_to_their_plan(data):
    gone = [row["id"] for row in small.rows(data, "slant")[1::4]]
    rewrite(data, "slant", lambda rows: [row for row in rows if row["id"] not in gone])
    forge(data, lambda table: slant(table).update(dropped=dict.fromkeys(gone, "all black")))
    found = trompe.verify(data, regenerate=99).redrawn[0]
    assert (len(found.ids), found.outcome) == (6, "identical")


def test_another_drawing_version_names_the_release_that_regenerates_it(data):
    forge(data, lambda table: slant(table)["recipe"].update(drawing_version=0))
    forge(data, lambda table: slant(table)["drawn_by"][0].update(trompe="0.0.7"))
    verdict = trompe.verify(data)
    assert verdict.ok and "trompe 0.0.7 regenerates it" in str(verdict)
    with pytest.raises(trompe.InputError, match=r"trompe 0\.0\.7"):
        trompe.verify(data, regenerate=2)


def test_a_second_image_column_and_lists_of_labels_are_checked_too(tmp_path):
    folder = silhouettes(tmp_path, shapes=[0, 2])
    assert trompe.verify(folder, regenerate=4).redrawn[0].outcome == "identical"
    Image.new("L", (64, 64), 128).save(grey := io.BytesIO(), "PNG")
    rewrite(folder, "IN", every_row(mask={"bytes": grey.getvalue()}))
    assert "differs in 'mask'" in str(trompe.verify(folder, regenerate=1))
    rewrite(folder, "IN", every_row(shapes=[0, 2]))
    assert "out of range in 'shapes'" in str(trompe.verify(folder))


def test_set_reaches_the_redrawing_as_a_model_s_folder_would(data, capsys):
    with pytest.raises(SystemExit) as exit:
        main(["verify", str(data), "--regenerate", "2", "--set", "known.texture.radius=0.1"])
    assert exit.value.code == 1
    output = capsys.readouterr().out
    assert "slant: 1 row redrawn, identical" in output
    assert "known: 1 row redrawn, different" in output


@pytest.mark.parametrize(
    ("settings", "words"), [({"regenerate": -1}, "number of rows"), ({"size": 8}, "--regenerate")]
)
def test_a_senseless_request_is_refused(data, settings, words):
    with pytest.raises(trompe.InputError, match=words):
        trompe.verify(data, **settings)


def test_a_folder_without_a_manifest_is_not_a_dataset(tmp_path):
    with pytest.raises(trompe.InputError, match=r"has no manifest\.json"):
        trompe.verify(tmp_path)
