import shutil
from pathlib import Path

import pytest

import trompe
from tests.small import SLANT, build_slant, contents, record, rows, subset
from trompe import InputError
from trompe.builders import shards
from trompe.cli import main
from trompe.registry import load_plugin
from trompe.spec import read_spec


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build_slant(tmp_path_factory.mktemp("original") / "data")


@pytest.fixture
def data(original, tmp_path):
    return shutil.copytree(original, tmp_path / "data")


@pytest.fixture
def ids(original):
    """Neighbours are pairs. The last eight are the test split."""
    return ids_in(original)


def ids_in(folder, name="slant"):
    return [row["id"] for row in rows(folder, name)]


def rebuild(folder, out=None, **changes):
    return trompe.build(folder, out=out or folder, workers=0, **changes)


def test_named_rows_leave_with_no_overwrite_and_nothing_is_drawn(data, ids, drawn, capsys):
    before = rows(data, "slant")
    main(["build", str(data), "--out", str(data), "--exclude", f"{ids[0]},{ids[1]}"])
    assert "train: 14 kept, 0 new, 2 excluded" in (said := capsys.readouterr().err)
    assert "pair" not in said
    rebuild(data, exclude=ids[20])
    assert f"the other row of each pair: {ids[21]}\n" in capsys.readouterr().err
    assert rows(data, "slant") == before[2:20] + before[21:]
    assert drawn == []
    assert "3 rows of the design were left out" in (data / "README.md").read_text("utf-8")


def test_a_list_of_ids_may_be_longer_than_any_file_name(data, ids):
    main(["build", str(data), "--out", str(data), "--exclude", ",".join(ids[:14])])
    assert ids_in(data) == ids[14:]


def test_a_curated_dataset_regenerates_and_equals_one_that_never_drew_the_rows(
    data, ids, tmp_path, drawn
):
    rebuild(data, exclude={ids[0], ids[17]})
    fresh = build_slant(tmp_path / "fresh", exclude=[ids[17], ids[0]])
    assert len(drawn) == 22
    assert contents(rebuild(data, tmp_path / "copy")) == contents(data) == contents(fresh)
    assert len(drawn) == 44


def test_curating_into_another_folder_copies_the_rows(data, original, ids, tmp_path, drawn):
    assert rows(rebuild(data, tmp_path / "new", exclude=ids[0]), "slant") == rows(data, "slant")[1:]
    assert drawn == []
    assert contents(data) == contents(original)


def test_only_the_shard_that_held_the_row_changes(tmp_path, ids, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 4 * subset("slant", **SLANT).generator.row_bytes())
    before = {path.name for path in build_slant(tmp_path).rglob("*.parquet")}
    after = {path.name for path in rebuild(tmp_path, exclude=ids[5]).rglob("*.parquet")}
    assert len(before) == 6
    assert [name[:11] for name in after - before] == ["train-00001"]


def test_excluded_rows_come_back_only_with_overwrite(data, original, ids, drawn):
    rebuild(data, exclude=ids[3])
    with pytest.raises(InputError, match=f"excludes {ids[3]}.*as the SPEC"):
        build_slant(data, exclude=ids[4])
    rebuild(data, exclude=[], overwrite=True)
    assert drawn == [ids[3]]
    assert contents(data) == contents(original)
    assert b"exclude" not in (data / "manifest.json").read_bytes()


def test_exclude_does_not_excuse_the_loss_of_other_rows(data, ids):
    with pytest.raises(InputError, match="delete 12 finished rows"):
        build_slant(data, fov=[10], exclude=ids[0])


def test_a_new_seed_forgets_recorded_ids_and_says_so(data, ids, tmp_path, capsys):
    fresh = rebuild(rebuild(data, exclude=ids[:2]), tmp_path / "fresh", seed=1)
    assert "2 excluded ids can't apply" in capsys.readouterr().err
    assert len(ids_in(fresh)) == 24 and "exclude" not in record(fresh, "slant")["recipe"]


def test_an_id_beyond_a_limit_is_remembered_and_a_limit_is_not_topped_up(tmp_path, ids):
    limited = ids_in(build_slant(tmp_path, limit=4))
    beyond = next(id for id in ids if id not in limited)
    assert ids_in(rebuild(tmp_path, exclude=[limited[0], beyond])) == limited[1:]
    assert record(tmp_path, "slant")["excluded"] == 1
    assert set(ids) - set(ids_in(rebuild(tmp_path, limit=100))) == {limited[0], beyond}


def test_each_subset_takes_its_own_ids_of_a_shared_list(ids):
    shapes = {"preset": "IN", "recipe": "silhouette", "size": 32, "limit": 3}
    spec = {"subsets": {"slant": SLANT, "shapes": shapes}}
    shape = next(read_spec([spec], {})[1].rows())["id"]
    slant, shapes = read_spec([spec | {"exclude": [ids[0], shape]}], {"slant.exclude": ids[1]})
    assert (slant.exclude, slant.size()) == (set(ids[:2]), 22)
    assert (shapes.exclude, shapes.size()) == ({shape}, 2)
    assert shape not in [row["id"] for row in shapes.sample(3)]
    with pytest.raises(InputError, match=f"no row of slant has the id '{shape}'"):
        read_spec([spec], {"slant.exclude": shape})


def test_a_bad_exclude_is_refused_and_changes_nothing(data, original, ids, tmp_path):
    (tmp_path / "empty.txt").write_text("# none yet\n")
    (tmp_path / "notes.txt").write_text(f"{ids[0]} blurry\n")
    for changes, words in [
        ({"exclude": [ids[0], "0" * 20]}, f"the id '{'0' * 20}'"),
        ({"exclude": ids[0], "seed": 1}, "Ids depend on the seed"),
        ({"exclude": "bda.txt"}, "no file of that name"),
        ({"exclude": 12345}, "in quotes"),
        ({"exclude": ids[16:]}, "every row of the test split"),
        ({"exclude": tmp_path / "empty.txt"}, "has no ids"),
        ({"exclude": tmp_path / "notes.txt"}, "'blurry' in .*notes.txt.*after a #"),
    ]:
        with pytest.raises(InputError, match=words):
            rebuild(data, **changes)
    assert contents(data) == contents(original)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ids.txt", "\ufeff A \r\n\r\nB  # blurry, like the id above\r\n"),
        ("ids.txt", "A, B;A"),
        ("ids.txt", "image/A.png\nC:\\pictures\\B.png"),
        ("ids.json", '["A", "B"]'),
        ("ids.csv", 'Poor rows\n\nreason;ID\n"faint; see #2";A\n;B\n;\n'),
        ("ids.jsonl", '{"id":"A","correct":false}\n{"id": "B"}\n'),
    ],
)
def test_a_file_of_ids_is_read_as_people_save_it(tmp_path, ids, name, text):
    text = text.replace("A", ids[0]).replace("B", ids[5])
    (tmp_path / name).write_text(text, "utf-8", newline="")
    assert subset("slant", **SLANT, exclude=tmp_path / name).exclude == {ids[0], ids[5]}


def test_verify_redraws_a_curated_dataset(data, ids):
    report = trompe.verify(rebuild(data, exclude=[ids[0], ids[1], ids[18]]), regenerate=21)
    assert report.ok, str(report)
    assert len(report.redrawn[0].ids) == 21


def test_a_plug_in_s_rows_can_be_excluded(tmp_path):
    load_plugin(Path(__file__).parents[2] / "examples" / "numerosity.py")
    first, *others = ids_in(trompe.build("numerosity", out=tmp_path, limit=3), "numerosity")
    assert ids_in(rebuild(tmp_path, exclude=first), "numerosity") == others
