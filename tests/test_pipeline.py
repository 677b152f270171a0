import errno
import gc
import getpass
import socket

import pyarrow.parquet as pq
import pytest
from datasets import load_dataset

import trompe
from tests.small import SLANT, build_slant, contents, record, rows
from trompe import InputError, TrompeError
from trompe.builders import folder, shards
from trompe.generators.abilities import RetryPolicy
from trompe.generators.base import Reject
from trompe.generators.slant.generator import Slant
from trompe.generators.subset import Subset
from trompe.generators.worker import Worker
from trompe.io.hardware import WorkerRequirements


@pytest.fixture(autouse=True)
def several_batches_and_shards(monkeypatch):
    monkeypatch.setattr(
        Slant, "requirements", lambda _: WorkerRequirements("shared", batch=4, timeout_s=60)
    )
    monkeypatch.setattr(Slant, "row_bytes", lambda _: shards.SHARD_BYTES // 7)
    monkeypatch.setattr("trompe.pipeline.refuse_overflow", lambda *_: None)


def interrupt(monkeypatch, owner, name, after, error=KeyboardInterrupt):
    """Lets so many calls through, and then no more."""
    real, left = getattr(owner, name), iter(range(after))

    def limited(*arguments):
        if next(left, None) is None:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, limited)


def test_load_dataset_opens_the_folder_with_images_and_classes(tmp_path):
    data = str(build_slant(tmp_path / "données (v1)"))
    test = load_dataset(data, "slant", split="test")
    assert (len(test), test[0]["image"].size) == (8, (32, 32))
    assert test.features["curvature"].names == ["concave", "convex"]
    assert [row["id"] for row in load_dataset(data, "slant", split="test", streaming=True)] == test[
        "id"
    ]
    assert len(load_dataset(data, "slant", split="train", filters=[("fov", "==", 40)])) == 8
    assert rows(data, "slant")[0]["image"]["path"] is None


def test_load_dataset_is_never_stale(tmp_path):
    def ids(path):
        return list(load_dataset(str(path), "slant", split="test")["id"])

    first = ids(build_slant(tmp_path / "a" / "data"))
    twin = ids(build_slant(tmp_path / "b" / "data", seed=1))
    assert twin != first
    assert ids(build_slant(tmp_path / "a" / "data", seed=1, overwrite=True)) == twin


def test_a_repeated_command_draws_and_writes_nothing(tmp_path, drawn):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.*") if path.is_file()}

    build_slant(tmp_path)
    before = stamps()
    build_slant(tmp_path)
    assert (len(drawn), stamps()) == (24, before)


@pytest.mark.parametrize(
    ("less", "lacking"),
    [({"limit": 4}, 16), ({"fov": [40]}, 12), ({"repeats": {"train": 1, "test": 0}}, 16)],
)
def test_a_grown_spec_draws_only_what_is_new_and_equals_a_fresh_build(
    tmp_path, drawn, less, lacking
):
    build_slant(tmp_path / "grown", **less)
    drawn.clear()
    build_slant(tmp_path / "grown")
    assert len(drawn) == lacking
    assert contents(tmp_path / "grown") == contents(build_slant(tmp_path / "fresh"))


def test_deleting_finished_rows_needs_overwrite(tmp_path, drawn):
    before = contents(build_slant(tmp_path))
    with pytest.raises(InputError, match=r"delete 12 finished rows of slant.*--overwrite"):
        build_slant(tmp_path, fov=[40])
    assert contents(tmp_path) == before
    build_slant(tmp_path, fov=[40], overwrite=True)
    assert (len(drawn), len(rows(tmp_path, "slant"))) == (24, 12)
    assert len(list(tmp_path.rglob("*.parquet"))) == 3


def test_other_subsets_and_files_are_kept_and_their_rows_are_not_drawn_twice(tmp_path, drawn):
    build_slant(tmp_path)
    (tmp_path / "slant" / "notes.txt").write_text("mine")
    wider = {"subsets": {"wider": {"preset": "slant"} | SLANT | {"fov": [10, 40, 50]}}}
    trompe.build(wider, out=tmp_path)
    assert len(drawn) == 36
    build_slant(tmp_path, seed=1, overwrite=True)
    assert len(load_dataset(str(tmp_path), "wider", split="test")) == 12
    assert (tmp_path / "slant" / "notes.txt").read_text() == "mine"


def test_a_dataset_regenerates_from_its_own_folder_alone(tmp_path):
    (tmp_path / "dots.csv").write_text("u,v\n0.5,0\n-0.2,0.3\n")
    build_slant(tmp_path / "data", seed=5, limit=6, texture={"centers": tmp_path / "dots.csv"})
    (tmp_path / "dots.csv").unlink()
    assert contents(trompe.build(tmp_path / "data", out=tmp_path / "copy")) == contents(
        tmp_path / "data"
    )


def test_another_drawing_version_names_the_release_that_regenerates_it(tmp_path, monkeypatch):
    build_slant(tmp_path / "data")
    monkeypatch.setattr(Slant, "drawing_version", Slant.drawing_version + 1)
    with pytest.raises(InputError, match=f"regenerate it with trompe {trompe.__version__}"):
        trompe.build(tmp_path / "data", out=tmp_path / "copy")


def test_nothing_in_the_folder_names_the_machine(tmp_path):
    (tmp_path / "dots.csv").write_text("u,v\n0,0\n")
    everything = b"".join(
        contents(
            build_slant(tmp_path / "data", texture={"centers": tmp_path / "dots.csv"})
        ).values()
    )
    for private in (str(tmp_path), f'"{socket.gethostname()}"', f"/{getpass.getuser()}"):
        assert private.encode() not in everything
    assert record(tmp_path / "data", "slant")["drawn_by"][0]["context"] in ("EGL", "hidden window")


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
def test_a_foreign_folder_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=r"didn't make|not a manifest that trompe wrote"):
        build_slant(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_dry_run_counts_the_rows_to_keep_draw_and_delete_and_writes_nothing(tmp_path, capsys):
    build_slant(tmp_path / "none", dry_run=True)
    assert not (tmp_path / "none").exists()
    before = contents(build_slant(tmp_path))
    capsys.readouterr()
    build_slant(tmp_path, fov=[40, 50, 60], dry_run=True)
    assert "train: 8 kept, 16 new\n  test: 4 kept, 8 new\n  12 to delete" in capsys.readouterr().out
    assert contents(tmp_path) == before


def test_the_console_counts_the_rows_that_failed_their_check(tmp_path, monkeypatch, capsys):
    def console(**changes):
        build_slant(tmp_path, **changes)
        return capsys.readouterr().err

    def dropping_concave(worker, planned):
        batch = draw(worker, [row for row in planned if row["curvature"] != "concave"])
        bad = [row for row in planned if row["curvature"] == "concave"]
        batch.rejects.extend((row, Reject("too faint", drop=True)) for row in bad)
        return batch

    draw = Worker.__call__
    monkeypatch.setattr(Worker, "__call__", dropping_concave)
    monkeypatch.setattr(Subset, "retry_policy", lambda _: RetryPolicy(drop_rule="always"))
    assert "slant has 12 rows, with 12 dropped" in console()
    assert "train: 8 kept, 0 new, 8 dropped\n  test: 4 kept, 0 new, 4 dropped" in console()
    grown = console(fov=[10, 40, 50])
    assert "test: 4 kept, 4 new, 4 dropped\n  0 to delete" in grown
    assert "slant has 18 rows, with 18 dropped" in grown


STAGES = [
    (Worker, "__call__", 3),
    (shards.ShardWriter, "_write_group", 2),
    (folder, "put_in_place", 2),
    (folder, "card", 0),
]


@pytest.mark.parametrize(("owner", "name", "after"), STAGES)
def test_the_old_subset_loads_until_its_successor_is_whole(tmp_path, drawn, owner, name, after):
    old = rows(build_slant(tmp_path / "data"), "slant")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt(patch, owner, name, after)
        build_slant(tmp_path / "data", seed=1, overwrite=True)
    loaded = load_dataset(str(tmp_path / "data"), "slant", split="train+test")
    assert list(loaded["id"]) == [row["id"] for row in old]
    build_slant(tmp_path / "data", seed=1, overwrite=True)
    assert len(drawn) == 48
    assert contents(tmp_path / "data") == contents(build_slant(tmp_path / "clean", seed=1))


def test_a_shard_is_written_and_its_batches_deleted_while_later_rows_are_drawn(tmp_path):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt(patch, Worker, "__call__", 3)
        build_slant(tmp_path)
    waiting = sorted(path.name.partition("-")[0] for path in tmp_path.rglob("*.parquet"))
    assert waiting == ["batch", "batch", "train"]  # of 12 rows, 7 are in a shard


def test_a_build_that_resumes_in_the_same_process_is_not_spoiled_by_the_first(tmp_path):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt) as held:
        interrupt(patch, Worker, "__call__", 1)
        build_slant(tmp_path / "data")
    build_slant(tmp_path / "data")
    del held  # a notebook keeps the last traceback, and with it the first build's files
    gc.collect()
    assert contents(tmp_path / "data") == contents(build_slant(tmp_path / "clean"))


def test_copies_of_another_subsets_rows_are_not_at_stake_after_a_kill(tmp_path):
    def two(**changes):
        spec = {"subsets": {"two": SLANT | {"preset": "slant"} | changes}}
        return trompe.build(spec, out=tmp_path, workers=0)

    build_slant(tmp_path)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt(patch, Worker, "__call__", 1)
        two(repeats={"train": 4})
    with pytest.raises(InputError, match="delete 4 finished rows"):
        two(fov=20)


def test_shards_of_an_unfinished_plan_go_once_their_rows_are_in_new_ones(tmp_path, monkeypatch):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt(patch, Worker, "__call__", 5)
        build_slant(tmp_path)
    interrupt(monkeypatch, folder.Folder, "install", 0)
    with pytest.raises(KeyboardInterrupt):
        build_slant(tmp_path, fov=[5, 10, 40])
    assert sum(pq.read_metadata(path).num_rows for path in tmp_path.rglob("*.parquet")) == 36


def test_a_full_disk_is_explained_and_costs_no_finished_row(tmp_path, drawn):
    full = OSError(errno.ENOSPC, "No space left on device")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TrompeError, match="No space left"):
        interrupt(patch, shards, "name_by_content", 4, full)
        build_slant(tmp_path)
    assert len(rows(build_slant(tmp_path), "slant")) == 24
    assert len(drawn) == 24 + 4


def test_an_interrupted_build_resumes_its_random_seed_and_refuses_a_changed_spec(tmp_path, drawn):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt(patch, Worker, "__call__", 2)
        build_slant(tmp_path, seed="random")
    with pytest.raises(InputError, match="delete 8 finished rows"):
        build_slant(tmp_path, seed="random", size=48)
    build_slant(tmp_path, seed="random")
    assert len(drawn) == 24
    with pytest.raises(InputError, match="delete 24 finished rows"):
        build_slant(tmp_path, seed="random")


@pytest.mark.parametrize("harm", [lambda b: b[:-9], lambda b: b[:900] + b"x" + b[901:], None])
def test_a_truncated_altered_or_missing_shard_is_repaired(tmp_path, drawn, harm):
    whole = contents(build_slant(tmp_path))
    shard = tmp_path / record(tmp_path, "slant")["splits"]["train"][1]["path"]
    shard.write_bytes(harm(shard.read_bytes())) if harm else shard.unlink()
    assert contents(build_slant(tmp_path)) == whole
    assert len(drawn) == 24 + 7


def test_a_second_build_into_the_folder_is_told_to_wait(tmp_path):
    with folder.Folder(tmp_path).claimed(), pytest.raises(TrompeError, match="Another trompe"):
        build_slant(tmp_path)


def test_a_failed_row_is_named_and_a_rerun_tries_only_that(tmp_path, drawn):
    victim, draw = rows(build_slant(tmp_path / "clean"), "slant")[5]["id"], Worker.__call__

    def failing(worker, planned):
        if victim in (row["id"] for row in planned):
            raise RuntimeError("no luck")
        return draw(worker, planned)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Worker, "__call__", failing)
        with pytest.raises(
            TrompeError, match=f"(?s)1 row could not.*{victim}: RuntimeError: no luck"
        ):
            build_slant(tmp_path / "data")
    assert not (tmp_path / "data" / "README.md").exists()
    drawn.clear()
    assert contents(build_slant(tmp_path / "data")) == contents(tmp_path / "clean")
    assert drawn == [victim]


def test_load_draws_on_first_use_and_gives_the_rows_of_a_build(tmp_path, drawn):
    def load(seed):
        return trompe.load("slant", seed=seed, cache_dir=tmp_path / "cache", **SLANT)

    first, again = load(8), load(8)
    assert len(drawn) == 24
    assert list(first["test"]["id"]) == list(again["test"]["id"]) != list(load(9)["test"]["id"])
    built = load_dataset(str(build_slant(tmp_path / "data", seed=8)), "slant")
    assert first["train"].features == built["train"].features
    assert first["train"].data.table.equals(built["train"].data.table)


def test_a_dataset_inside_a_subsets_folder_is_not_taken_for_stale_files(tmp_path):
    trompe.build("LOGO", out=tmp_path, recipe="silhouette", size=32, limit=1)
    inner = contents(build_slant(tmp_path / "slant"))
    with pytest.raises(InputError, match="a dataset of its own"):
        build_slant(tmp_path)
    assert contents(tmp_path / "slant") == inner


def test_rows_that_an_earlier_subset_has_just_dropped_are_drawn_again(tmp_path):
    old = rows(build_slant(tmp_path), "slant")
    both = {"slant": SLANT | {"seed": 1}, "before": SLANT | {"preset": "slant"}}
    assert rows(trompe.build({"subsets": both}, out=tmp_path, overwrite=True), "before") == old


def test_many_bad_rows_together_are_all_named_and_the_rest_kept(tmp_path, monkeypatch, drawn):
    draw = Worker.__call__

    def failing(worker, planned):
        if planned[0]["fov"] == 40:
            raise RuntimeError("no luck")
        return draw(worker, planned)

    monkeypatch.setattr(Worker, "__call__", failing)
    with pytest.raises(TrompeError, match="12 rows could not be drawn"):
        build_slant(tmp_path)
    assert len(drawn) == 12
