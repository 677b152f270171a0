import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from PIL import Image

import trompe as api
from tests.outputs.commands import COMMANDS, FOLDERS, SILHOUETTES, SMALL, as_before_records, put
from tests.service.server import polygon
from tests.small import contents
from trompe.io.outputs.folder import OutputFolder
from trompe.io.outputs.stamped import StampedFile, html_comment, png_chunk


@pytest.mark.parametrize("name", COMMANDS)
def test_the_same_command_twice_leaves_the_same_files_and_no_lock_or_scratch(trompe, name):
    trompe(COMMANDS[name].format("out"))
    first = contents(".")
    trompe(COMMANDS[name].format("out"))
    assert contents(".") == first
    assert {path.suffix for path in Path().rglob("*.trompe-*")} == {".json"}


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_with_only_the_systems_litter_counts_as_empty(trompe, name):
    litter = [put("out/.DS_Store"), put("out/Thumbs.db"), put("out/.lock")]
    trompe(FOLDERS[name].format("out"))
    assert [path.read_bytes() for path in litter] == [b"mine"] * 3


@pytest.mark.parametrize("name", FOLDERS)
@pytest.mark.parametrize("theirs", ["run.json", "study.json", "manifest.json", "notes.txt"])
def test_another_tools_folder_is_left_alone(trompe, name, theirs):
    put(f"out/{theirs}", b'{"model": "theirs"}')
    put("out/metrics.json")
    trompe.refuses(FOLDERS[name].format("out"), "out")


@pytest.mark.parametrize(("name", "file"), [("preview", "out.png"), ("report", "out.html")])
def test_a_file_that_we_did_not_write_is_not_replaced(trompe, name, file, drawn):
    put(file)
    put("out_files/thesis.v2.pdf")
    trompe.refuses(COMMANDS[name].format("out"), f"{file} is not a file that trompe wrote")
    assert not drawn


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("preview", "out.png"),
        ("report", "out.html"),
        ("report", "out_files/*.headline.csv"),
        ("eval", "out/metrics.json"),
        ("eval", "out/report.html"),
        ("eval", "out/report_files/*.headline.csv"),
        ("collect", "out/trials.jsonl"),
        ("export", "out/metadata.csv"),
        ("study", "out/index.html"),
        ("study", "out/images/*.png"),
        ("study", "new.key.json"),
        ("build", "out/slant/sheet-*.png"),
    ],
)
def test_a_file_that_was_edited_stops_the_command_until_it_is_moved_away(trompe, name, file):
    trompe(command := COMMANDS[name].format("out"))
    path = min(Path().glob(file))
    written = path.read_bytes()
    path.write_bytes(written + b"\n")
    trompe.refuses(command, f"{path} has changed since trompe wrote it")
    path.rename("mine")
    trompe(command)
    assert path.read_bytes() == written


def test_an_export_is_not_replaced_by_one_of_other_rows(trompe):
    trompe("export d --out out")
    trompe(f"build slant {SMALL} --out other --seed 1")
    trompe.refuses("export other --out out", "has files in it")


def test_a_report_replaces_its_own_tables_and_keeps_the_users_beside_them(trompe):
    mine = [put("out_files/thesis.v2.pdf"), put("out_files/slant-test.mine.csv")]
    trompe("report r --out out.html")
    trompe("eval shapes --model baseline:truth --out other")
    trompe("report other --out out.html")
    assert [path.read_bytes() for path in mine] == [b"mine"] * 2
    assert list(Path("out_files").glob("slant-*")) == [mine[1]]
    put("out_files/slant-test.headline.csv")
    trompe.refuses("report r --out out.html", "headline.csv is not a file that trompe wrote")


def test_a_run_that_is_named_like_a_reports_folder_is_reported_and_kept(trompe):
    before = contents(shutil.copytree("r", "all_files"))
    trompe("report r all_files --out all.html")
    assert contents("all_files").items() > before.items()
    assert "<td>all_files</td>" in Path("all.html").read_text()


def test_a_users_file_is_not_taken_for_one_that_the_run_has_yet_to_write(trompe):
    put("r/set_aside.jsonl")
    trompe.refuses(COMMANDS["eval"].format("r"), "set_aside.jsonl is not a file that trompe wrote")


def test_a_note_in_a_runs_description_is_kept(trompe):
    about = json.loads(Path("r/run.json").read_text()) | {"note": "the pilot"}
    put("r/run.json", json.dumps(about).encode())
    trompe(COMMANDS["eval"].format("r"))
    assert json.loads(Path("r/run.json").read_text()) == about


def test_files_whose_names_look_like_ours_outlive_a_build(trompe):
    trompe(f"build slant {SMALL} --out out")
    [shard] = Path("out/slant").glob("test-*")
    put("out/slant/scan-2024010112000000.png")
    put("out/slant/inputs/2024010112000000.csv")
    put("out/slant/table-2024010112000000.parquet")
    shutil.copy(shard, shard.with_name(f"backup-{shard.name}"))
    mine = {n: c for n, c in contents("out").items() if "2024" in n or "backup" in n}
    assert "damaged" not in trompe(f"build slant {SMALL} --out out --seed 1 --overwrite")
    assert len(mine) == 4 and contents("out").items() > mine.items()
    assert not shard.exists()


def test_a_shard_that_the_user_has_saved_anew_is_not_repaired_away(trompe):
    [shard] = Path("d/slant").glob("test-*")
    pq.write_table(pq.read_table(shard).slice(1), shard)
    trompe.refuses("build d --out d", f"{shard} has changed")


def test_a_card_that_was_set_aside_and_edited_further_is_kept(trompe):
    for _ in range(2):
        put("d/README.md")
        trompe("build d --out d")
        min(Path("d").glob("README.edited*"), key=lambda p: len(p.name)).write_text("further")
    kept = sorted(path.read_text() for path in Path("d").glob("README.edited*"))
    assert kept == ["further", "mine"]


@pytest.mark.parametrize(
    "command",
    [
        f"preview {SILHOUETTES} --masks d/IN --out d/IN/kite.png",
        f"preview {SILHOUETTES} --masks d/IN --out d/IN/sheet.png",
        f"preview {SILHOUETTES} --masks link --out d/IN/sheet.png",
        f"build {SILHOUETTES} --masks d/IN --out d",
        f"build {SILHOUETTES} --masks d/IN --out d/IN/data",
        "build spec.toml --out d",
    ],
)
def test_an_output_that_would_change_an_input_is_refused(trompe, command):
    put("d/IN/kite.png", polygon(4))
    put("spec.toml", b'[subsets.IN]\nrecipe = "silhouette"\nmasks = "d/IN"\n')
    Path("link").symlink_to("d/IN")
    trompe.refuses(command, "would change it")


def test_masks_may_lie_in_a_dataset_beside_its_subsets_but_not_be_its_stored_files(trompe):
    put("d/masks/kite.png", polygon(4))
    trompe(f"build {SILHOUETTES} --masks d/masks --out d")
    [stored] = Path("d/IN/inputs").glob("*.png")
    trompe.refuses(f"build {SILHOUETTES} --masks {stored} --out d --overwrite", "would change it")


@pytest.mark.parametrize("data", ["d", "shapes"])
def test_outputs_inside_the_data_do_not_change_what_is_read(trompe, data):
    command = f"eval {data} --model baseline:truth --out {data}/runs/test"
    trompe(command)
    trompe(f"study shapes --out {data}/train --key other.key.json")
    trompe("export d --out d/pictures")
    assert " 0 requests to make" in trompe(command)


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("out", ["study/out", "study/images/deep/out", "link/out"])
def test_nothing_is_written_inside_a_study(trompe, name, out):
    Path("link").symlink_to("study/images")
    trompe.refuses(COMMANDS[name].format(out), "inside a study, which is public")
    assert not Path(out).exists()


def test_no_key_cache_or_server_root_goes_inside_a_study(trompe):
    trompe.refuses("study shapes --out second --key study/key.json", "which is public")
    trompe.refuses("serve --root study/builds --port 0", "which is public")
    with pytest.raises(api.InputError, match="which is public"):
        api.load("slant", size=16, limit=2, cache_dir="study/cache")


def test_another_tools_study_json_makes_no_folder_public(trompe):
    put("study.json", b'{"id": 1}')
    assert "Wrote" in trompe(COMMANDS["collect"].format("out"))


@pytest.mark.parametrize("name", FOLDERS)
def test_a_second_command_into_a_folder_is_told_to_wait(trompe, name):
    with OutputFolder(Path("out"), "export").claimed():
        trompe.refuses(FOLDERS[name].format("out"), "Another trompe is at work", status=1)


@pytest.mark.parametrize(("name", "file"), [("preview", "out.png"), ("report", "out.html")])
def test_a_second_command_onto_a_file_is_told_to_wait(trompe, name, file):
    with StampedFile(Path(file), html_comment).claimed():
        trompe.refuses(COMMANDS[name].format("out"), "Another trompe is at work", status=1)


def test_a_strangers_record_reaches_nothing_outside_its_folder(trompe):
    mine = put("thesis.tex")
    names = {"../thesis.tex": ["any"], str(mine.resolve()): ["any"]}
    put("out_files/.trompe-report.json", json.dumps(names).encode())
    trompe("report r --out out.html")
    assert mine.read_bytes() == b"mine"


def test_the_gallery_is_valid_png_that_a_preview_may_replace():
    sheets = list(Path(__file__).parents[2].glob("docs/gallery/*.png"))
    assert sheets
    for sheet in sheets:
        StampedFile(sheet, png_chunk).check()
        with Image.open(sheet) as image:
            image.verify()


@pytest.mark.parametrize("name", ["eval", "collect", "study", "report"])
def test_what_was_written_before_there_were_records_is_taken_up(trompe, name):
    trompe(command := COMMANDS[name].format("out"))
    written = contents(".")
    as_before_records()
    for table in Path().glob("out*/**/*.csv"):
        table.write_text("as an older release measured it")
    trompe(command)
    ours = {file: content for file, content in written.items() if file.startswith(("out", "new"))}
    assert contents(".").items() > ours.items()


@pytest.mark.parametrize(
    ("name", "file"),
    [("study", "out/index.html"), ("eval", "out/metrics.json"), ("report", "out.html")],
)
def test_a_users_file_among_those_from_before_there_were_records_is_kept(trompe, name, file):
    trompe(command := COMMANDS[name].format("out"))
    as_before_records()
    put(file, Path(file).read_bytes() + b"mine")
    trompe.refuses(command, file)
