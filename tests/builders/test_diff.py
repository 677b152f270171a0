import json
from pathlib import Path

import pytest

import trompe
from tests import small
from tests.builders import samples
from tests.builders.samples import REPO, build, files_of, forge, push, run
from tests.loopback_hub import WRITES
from trompe.cli import main

hub, original, data = samples.hub, samples.original, samples.data


def ids_in(folder, name="slant"):
    return [row["id"] for row in small.rows(folder, name)]


def other_pixels(rows):
    """As other hardware might draw the first row."""
    return [rows[0] | {"image": rows[1]["image"]}, *rows[1:]]


def test_a_copy_has_no_differences(original, data):
    diff = trompe.diff(original, data)
    assert not diff and str(diff) == "slant: unchanged\nknown: unchanged"


def test_settings_and_rows_that_came_and_went_are_listed(original, data, capsys):
    old = ids_in(original)
    build("slant", data, limit=6, exclude=old[0])
    diff = trompe.diff(original, data).subsets["slant"]
    assert diff.settings == {"limit": (4, 6), "exclude": (None, [old[0]])}
    assert diff.rows() == {"added": [i for i in ids_in(data) if i not in old], "removed": old[:1]}
    capsys.readouterr()
    main(["diff", str(data), str(original), "--ids"])
    said = capsys.readouterr().out
    assert "slant: 1 row added, 4 rows removed; changed limit, exclude\n  limit: 6 -> 4" in said
    assert f"  removed: {', '.join(diff.added)}\n" in said


def test_another_size_redraws_every_row_and_a_subset_can_go(original, tmp_path):
    diff = trompe.diff(original, build("slant", tmp_path, size=48))
    assert (diff.added, diff.removed) == ({}, {"known": 8})
    assert diff.subsets["slant"].settings == {"size": (32, 48)}
    assert diff.subsets["slant"].rows() == {"redrawn": ids_in(original)}


def test_other_pixels_or_labels_under_the_same_key_are_found(original, data):
    samples.rewrite(data, "slant", other_pixels)
    samples.rewrite(data, "known", lambda rows: [*rows[:-1], rows[-1] | {"fov": 1.0}])
    diff = trompe.diff(original, data).subsets
    assert diff["slant"].rows() == {"redrawn": ids_in(data)[::4]}
    assert diff["known"].rows() == {"relabelled": ids_in(data, "known")[3::4]}


def test_a_class_that_only_got_another_number_is_no_change(tmp_path):
    shapes = {"recipe": "silhouette", "limit": None, "scenes": "preset:simple"}
    old = build("IN", tmp_path / "old", masks="preset:IN/dog", **shapes)
    new = build("IN", tmp_path / "new", masks=["preset:IN/cat", "preset:IN/dog"], **shapes)
    diff = trompe.diff(old, new)
    assert diff.subsets["IN"].rows().keys() == {"added"}
    assert "masks: 4 values added, 0 removed" in str(diff)


def test_slants_that_an_older_release_did_not_round_are_no_change(tmp_path):
    old = Path(__file__).parents[1] / "released" / "format-1"
    gone = [ids_in(old, name)[0] for name in ("textures", "geometry", "shapes")]
    new = trompe.build(old, out=tmp_path, exclude=gone)
    assert trompe.diff(old, new).subsets["geometry"].rows() == {"removed": gone[1:2]}


def test_a_damaged_shard_is_not_compared(original, tmp_path):
    next(build("slant", tmp_path, seed=1).glob("slant/test-*")).write_bytes(b"torn")
    with pytest.raises(trompe.TrompeError, match="should have"):
        trompe.diff(original, tmp_path)


def test_a_push_tells_what_changed_and_downloads_no_images_for_that(hub, tmp_path):
    data = build("slant", tmp_path / "data", size=256, limit=60)
    repo = hub.add(REPO, files_of(data))
    repo.tags["v1.0.0"] = repo.commits[-1]
    [before] = (path.stat().st_size for path in data.glob("slant/test-*"))
    gone = ids_in(data)[-2:]
    trompe.build(data, out=data, exclude=gone)
    change = "slant: 2 rows removed; changed exclude"

    said = push(hub, data, "1.1.0", "--dry-run")
    assert f"Would push {REPO}@v1.1.0 (private): 1 new file" in said and change in said
    assert not WRITES & {route for route, _ in hub.requests}
    assert not any("train-" in (path or "") for route, path in hub.requests if route == "download")
    assert 0 < hub.bytes_sent < before / 5

    assert change in push(hub, data, "1.1.0", "--notes", "Two <b>faint</b> | rows\nare out.")
    [line] = (n for n in hub.files(REPO)["README.md"].decode().splitlines() if n[:7] == "| `v1.1")
    assert "`slant`: 2 rows removed; changed exclude | Two &#60;b&#62;faint" in line
    assert line.count("|") == 5 and line.endswith("rows are out. |")
    [version] = json.loads(hub.files(REPO)["manifest.json"])["published"]["versions"]
    assert version["notes"] == "Two <b>faint</b> | rows are out."

    hub.bytes_sent = 0
    assert f"removed: {', '.join(gone)}" in run(hub, "diff", f"{REPO}@1.0.0", f"{REPO}@1.1.0")
    assert hub.bytes_sent < 2 * before / 5


def test_images_on_the_hub_are_read_when_other_hardware_drew_them(hub, original, data):
    samples.rewrite(data, "slant", other_pixels)
    forge(data, lambda table: table["subsets"]["slant"]["drawn_by"][0].update(renderer="Other"))
    hub.add(REPO, files_of(data))
    assert "slant: 2 rows redrawn\n" in run(hub, "diff", original, f"{REPO}@main")


def test_images_on_the_hub_are_read_when_the_same_two_devices_drew_both(hub, data):
    forge(data, lambda table: table["subsets"]["slant"]["drawn_by"].append({"renderer": "Other"}))
    hub.add(REPO, files_of(data))
    samples.rewrite(data, "slant", other_pixels)
    assert "slant: 2 rows redrawn\n" in run(hub, "diff", data, f"{REPO}@main")


def test_a_dry_run_makes_no_repo(hub, data):
    said = push(hub, data, "1.0.0", "--dry-run", "--public")
    assert "(public): 7 new files" in said and "known: new" in said and "Ready" not in said
    assert not hub.repos
