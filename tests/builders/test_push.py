import hashlib
import io
import json
import re
import shutil
import sys
import zipfile

import pytest

import trompe
from tests import small
from tests.builders import samples
from tests.builders.samples import REPO, build, files_of, push, python, run, start
from tests.loopback_hub import WRITES, LoopbackHub
from trompe.builders import shards
from trompe.builders.folder import Folder
from trompe.cards.readme import data_files
from trompe.dataset.reader import Reader
from trompe.service.archive import zipped

hub, original, data = samples.hub, samples.original, samples.data

LOAD = """
import json
from datasets import Image, load_dataset

def rows(revision, streaming):
    splits = load_dataset("lab/perception", "slant", revision=revision, streaming=streaming)
    splits = splits.cast_column("image", Image(decode=False))
    return [[row["id"], row["image"]["bytes"].hex()] for rows in splits.values() for row in rows]

print(json.dumps([rows(tag, streaming) for tag in ("v1.0.0", "v1.1.0") for streaming in (0, 1)]))
"""

MEASURE = """
import atexit, pathlib
import huggingface_hub._commit_api, huggingface_hub.file_download, pandas, trompe.builders.push

def peak():
    status = pathlib.Path("/proc/self/status").read_text()
    return 1000 * int(status.split("VmHWM:")[1].split()[0])

atexit.register(lambda before=peak(): print("grew", peak() - before))
"""


@pytest.fixture(scope="module")
def clean(original, tmp_path_factory):
    """The files that an untroubled push leaves."""
    with LoopbackHub(tmp_path_factory.mktemp("clean")) as hub:
        push(hub, original, "1.0.0")
        return hub.files(REPO, "v1.0.0")


@pytest.fixture
def published(hub, clean):
    repo = hub.add(REPO, clean)
    repo.tags["v1.0.0"] = repo.commits[-1]
    return repo


def reseed(folder):
    return build("slant", folder, seed=5, overwrite=True)


def wrote(hub):
    return [route for route, _ in hub.requests if route in WRITES]


def assert_whole(hub):
    """Every commit's card names only files that the commit has."""
    for commit in hub.repos[REPO].commits:
        for splits in data_files(commit.files.get("README.md", b"")).values():
            assert {path for paths in splits.values() for path in paths} <= commit.files.keys()


def test_two_versions_load_by_tag_streaming_and_not_after_the_folder_is_gone(hub, data):
    expected = []
    for version in ("1.0.0", "1.1.0"):
        assert f"revision='v{version}'" in push(hub, data, version)
        expected += 2 * [[[r["id"], r["image"]["bytes"].hex()] for r in small.rows(data, "slant")]]
        reseed(data)
    shutil.rmtree(data)
    assert expected[0] != expected[2]
    assert python(hub, LOAD) == expected
    assert hub.repos[REPO].private
    assert [c.title for c in hub.repos[REPO].commits[1:]] == ["Version 1.0.0", "Version 1.1.0"]


def test_a_new_version_sends_what_changed_and_keeps_the_rest(hub, published, clean, tmp_path):
    published.commit("By hand", {"LICENSE": b"ours", "slant/notes.txt": b"mine"})
    folder = build("slant", tmp_path / "other", seed=5)
    (folder / "slant" / "diary.txt").write_text("private")
    listed = {name for name in files_of(folder) if re.fullmatch(r"slant/.*\.(png|parquet)", name)}
    push(hub, folder, "1.1.0")

    kept = {name for name in clean if not name.startswith("slant/")}
    assert hub.files(REPO, "v1.1.0").keys() == kept | listed | {"LICENSE", "slant/notes.txt"}
    assert hub.files(REPO, "v1.0.0") == clean
    assert hub.count("upload") == len(listed)
    card = hub.files(REPO)["README.md"]
    assert data_files(card).keys() == {"known", "slant"}
    assert b'"lab/perception", "known", split="test", revision="v1.1.0"' in card
    changes = b"`slant`: 8 rows added, 8 rows removed; changed seed"
    assert b"| `v1.1.0` | `known` 8; `slant` 8 | %s |\n| `v1.0.0` |" % changes in card


def test_only_the_named_subsets_are_pushed_and_no_file_is_sent_twice(hub, data):
    push(hub, data, "1.0.0", "known")
    assert not any(name.startswith("slant/") for name in hub.files(REPO))
    assert "3 new files" in push(hub, data, "1.1.0")


def test_the_same_push_again_writes_nothing(hub, published, data):
    said = push(hub, data, "v1.0.0", "--notes", "An afterthought")
    assert "is there already" in said and "These notes were not added" in said
    assert not wrote(hub)


def test_other_content_under_the_same_version_is_refused_before_anything_moves(
    hub, published, data
):
    assert "give a new --version" in push(hub, reseed(data), "1.0.0", status=2)
    assert not wrote(hub)


def test_a_damaged_folder_is_not_pushed(hub, data):
    shard = next(data.glob("slant/test-*"))
    shard.write_bytes(shard.read_bytes()[:-9])
    assert shard.name in push(hub, data, "1.0.0", status=1)
    assert not wrote(hub)


def test_a_folder_with_a_build_at_work_is_not_pushed(hub, data):
    with Folder(data).claimed():
        assert "Another trompe" in push(hub, data, "1.0.0", status=1)
    assert not hub.requests


@pytest.mark.parametrize(
    ("repo", "subsets", "version", "words"),
    [
        ("perception", [], "1.0.0", "OWNER/NAME"),
        ("lab/perception@1.0.0", [], "1.0.0", "OWNER/NAME"),
        (REPO, [], "main", "three numbers"),
        (REPO, ["slnat"], "1.0.0", "did you mean 'slant'"),
    ],
)
def test_a_mistyped_argument_is_named_before_the_hub_is_asked(
    data, monkeypatch, repo, subsets, version, words
):
    monkeypatch.setattr("trompe.builders.push.get_token", pytest.fail)
    with pytest.raises(trompe.InputError, match=words):
        trompe.push(data, repo, *subsets, version=version)


def test_nothing_becomes_public_without_the_flag(hub, data):
    push(hub, data, "1.0.0", "--public")
    assert not hub.repos[REPO].private
    hub.requests.clear()
    assert "add --public" in push(hub, data, "1.1.0", status=2)
    assert not wrote(hub)


def test_a_private_repo_stays_private(hub, published, data):
    assert "private and stays so" in push(hub, data, "1.1.0", "--public")
    assert published.private


def test_a_readme_that_trompe_did_not_write_is_kept_and_named(hub, data):
    hub.add(REPO, {"README.md": b"# Our lab's data\n"})
    aside = re.search(r"README\.edited-\w+\.md", push(hub, data, "1.0.0"))[0]
    assert hub.files(REPO, "v1.0.0")[aside] == b"# Our lab's data\n"


def test_a_repo_with_configs_of_its_own_is_left_alone(hub, data):
    hub.add(REPO, {"README.md": b"---\nconfigs:\n- config_name: faces\n  data_files: f/*\n---\n"})
    assert "(faces)" in push(hub, data, "1.0.0", status=2)
    assert not wrote(hub)


def test_edits_to_the_folder_s_readme_are_not_left_out_in_silence(hub, data):
    (data / "README.md").write_bytes((data / "README.md").read_bytes() + b"Licence: CC0\n")
    assert "README.md has edits" in push(hub, data, "1.0.0", status=2)
    assert not wrote(hub)


def test_a_repo_s_gitignore_leaves_no_file_out_of_a_version(hub, data, clean):
    hub.add(REPO, {}).ignored = r"\.(csv|json|png)$"
    push(hub, data, "1.0.0")
    assert hub.files(REPO, "v1.0.0") == clean


def test_a_push_rides_out_429_500_and_writes_that_land_but_answer_504(hub, data, clean):
    for route in ("info", "create", "tree", "preupload", "batch", "upload", "validate"):
        hub.fail(route, status=500)
    for route in ("create", "upload", "commit"):
        hub.fail(route, status=429)
    for route in ("create", "commit", "tag"):
        hub.fail(route, status=504, lands=True)
    assert "Pushed" in push(hub, data, "1.0.0")
    assert not any(fault.times for fault in hub.faults)
    assert hub.files(REPO, "v1.0.0") == clean
    assert len(hub.repos[REPO].commits) == 2


def test_a_commit_that_is_never_answered_times_out_and_is_not_made_twice(hub, data, clean):
    hub.fail("commit", hangs=True, lands=True)
    push(hub, data, "1.0.0", prelude="from trompe.io import hub; hub.TIMEOUTS_S['read'] = 2")
    assert hub.files(REPO, "v1.0.0") == clean
    assert len(hub.repos[REPO].commits) == 2


@pytest.mark.parametrize(("route", "after"), [("upload", 3), ("tag", 0)])
def test_a_killed_push_shows_no_half_version_and_a_rerun_finishes_it(
    hub, data, clean, route, after
):
    hub.fail(route, after=after, first=lambda: process.kill(), hangs=True)
    process = start(hub, "push", data, REPO, "--version", "1.0.0")
    process.communicate()
    assert process.returncode < 0
    assert not hub.repos[REPO].tags
    assert_whole(hub)
    push(hub, data, "1.0.0")
    assert hub.files(REPO, "v1.0.0") == hub.files(REPO) == clean
    assert len(hub.repos[REPO].commits) == 2


def test_a_version_whose_push_was_killed_before_its_tag_is_not_on_the_next_card(hub, data):
    hub.fail("tag", first=lambda: process.kill(), hangs=True)
    process = start(hub, "push", data, REPO, "--version", "1.0.0")
    process.communicate()
    push(hub, data, "1.0.1")
    files = hub.files(REPO, "v1.0.1")
    assert list(hub.repos[REPO].tags) == ["v1.0.1"]
    assert b"1.0.0" not in files["README.md"]
    [version] = json.loads(files["manifest.json"])["published"]["versions"]
    assert (version["number"], version["changed"]) == ("1.0.1", ["known", "slant"])


def test_a_file_on_the_hub_that_only_looks_like_ours_is_kept(hub, published, data):
    published.commit("By hand", {"slant/scan-2024010112000000.png": b"mine"})
    push(hub, reseed(data), "1.1.0")
    assert hub.files(REPO)["slant/scan-2024010112000000.png"] == b"mine"


def test_a_version_that_lost_its_tag_gets_its_own_commit_and_not_a_later_one(hub, data, clean):
    hub.add(REPO, {}).commit("Version 1.0.0", clean)
    hub.repos[REPO].commit("By hand", {"LICENSE": b"ours"})
    push(hub, data, "1.0.0")
    assert hub.files(REPO, "v1.0.0") == clean


@pytest.mark.parametrize(
    ("theirs", "status", "words"), [("1.1.0", 2, "other content"), ("1.2.0", 1, "Someone else")]
)
def test_a_concurrent_push_is_never_overwritten(
    hub, published, data, tmp_path, theirs, status, words
):
    other = build("slant", tmp_path / "other", seed=6)
    hub.fail("commit", first=lambda: push(hub, other, theirs))
    assert words in push(hub, reseed(data), "1.1.0", status=status)
    assert published.tags.keys() == {"v1.0.0", f"v{theirs}"}
    assert hub.files(REPO) == hub.files(REPO, f"v{theirs}")
    assert all(name in hub.files(REPO) for name in files_of(other))


@pytest.mark.skipif(sys.platform != "linux", reason="reads its memory from /proc")
def test_hundreds_of_shards_take_few_commits_and_flat_memory_and_disk(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 1)
    folder = build("slant", tmp_path / "many", limit=160)
    padding = bytes(600_000)
    samples.rewrite(
        folder,
        "slant",
        lambda rows: [row | {"image": {"bytes": row["image"]["bytes"] + padding}} for row in rows],
    )
    pushed = push(hub, folder, "1.0.0", prelude=MEASURE)

    commits = hub.repos[REPO].commits
    assert sum(name.endswith(".parquet") for name in hub.files(REPO, "v1.0.0")) == 320
    assert [len(commit.files) for commit in commits] == [1, 102, 202, 302, 324]
    for commit in commits[1:-1]:
        [missing] = data_files(commit.files["README.md"]).values()
        assert missing not in commit.files

    (scratch := tmp_path / "scratch").mkdir()
    held = []
    hub.fail("download", times=-1, first=lambda: held.append(len([*scratch.glob("*/slant/*")])))
    verified = run(hub, "verify", f"{REPO}@1.0.0", prelude=MEASURE, TMPDIR=str(scratch))
    assert len(held) > 320 and max(held) <= 1
    assert not [*scratch.iterdir(), *tmp_path.glob("hf_home/hub/*/blobs")]
    for output in (pushed, verified):
        assert int(re.search(r"grew (\d+)", output)[1]) < 320 * len(padding) / 3


def test_a_download_verifies_and_claims_its_version_until_a_build_changes_it(clean, tmp_path):
    # As the Hub's cache lays it out: every file is a link out of the folder.
    folder = tmp_path / "snapshot"
    for number, (name, content) in enumerate(clean.items()):
        (tmp_path / f"blob{number}").write_bytes(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(tmp_path / f"blob{number}")
    verdict = trompe.verify(folder, regenerate=4)
    assert verdict.ok and not verdict.notes

    build("slant", folder)
    assert (folder / "README.md").read_bytes() == clean["README.md"]
    reseed(folder)
    assert "published" not in json.loads((folder / "manifest.json").read_text())
    assert "1.0.0" not in (folder / "README.md").read_text("utf-8")


def test_a_stored_photograph_is_verified_pushed_and_zipped(hub, data):
    digest = hashlib.sha256(content := b"\xff\xd8\xff a photograph").hexdigest()
    entry = {"path": f"known/inputs/{digest[:16]}.jpg", "bytes": len(content), "sha256": digest}
    (data / entry["path"]).write_bytes(content)
    samples.forge(data, lambda table: table["subsets"]["known"]["inputs"].append(entry))
    assert trompe.verify(data).ok
    push(hub, data, "1.0.0")
    assert hub.files(REPO, "v1.0.0")[entry["path"]] == content
    archive = zipfile.ZipFile(io.BytesIO(b"".join(zipped(data, Reader(data).manifest))))
    assert archive.read(f"data/{entry['path']}") == content
