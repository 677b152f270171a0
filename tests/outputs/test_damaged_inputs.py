import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.evaluation.runs import picture, trials
from tests.outputs.commands import SILHOUETTES, SMALL, put
from tests.small import TROMPE, contents

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 9\n" % (b"0" * 64)
READERS = ["eval {} --model baseline:truth --out out", "audit {}", "study {} --out out"]


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("data", ["d", "shapes"])
@pytest.mark.parametrize(
    ("harm", "words"),
    [(lambda b: b[:-99], "is cut short or damaged"), (lambda _: POINTER, "git lfs pull")],
)
def test_a_shard_that_cannot_be_read_is_named_with_its_fix(trompe, command, data, harm, words):
    [shard] = Path(data).rglob("test*.parquet")
    shard.write_bytes(harm(shard.read_bytes()))
    trompe.refuses(command.format(data), words)


@pytest.mark.parametrize("card", [None, b"# Our own words\n"])
def test_subsets_stay_apart_without_the_card(trompe, card):
    trompe(f"build slant_controlled {SMALL} --out d")
    put("d/README.md", card) if card else Path("d/README.md").unlink()
    trompe("eval d slant --model baseline:sign --out out")
    assert trials(Path("out")) == trials(Path("r"))
    trompe.refuses("eval d nonsense --model baseline:sign --out other", "nonsense")
    Path("d/manifest.json").unlink()
    trompe.refuses("eval d slant --model baseline:sign --out other", "several subsets")


def test_an_empty_file_of_examples_is_done_without_and_written_again(trompe):
    whole = contents("r")
    put("r/examples.json", b"")
    assert "Wrote report.html" in trompe("report r")
    trompe("eval d --model baseline:sign --out r")
    assert contents("r") == whole


@pytest.mark.parametrize("content", [b"", b"[]", b'{"slant": {}}'])
def test_a_damaged_note_of_an_unfinished_build_costs_nothing(trompe, content):
    whole = contents("d")
    put("d/.trompe/pending.json", content)
    trompe("build d --out d")
    assert contents("d") == whole


@pytest.mark.parametrize("table", ["pictures/metadata.jsonl", "pictures/test/metadata.jsonl"])
def test_an_image_folder_may_have_its_labels_in_json_lines(trompe, table):
    lines = [{"file_name": f"{n}.png", "signed_slant": s} for n, s in enumerate([-30, 12.5])]
    put(table, "\n".join(map(json.dumps, lines)).encode())
    for number in range(2):
        put(Path(table).with_name(f"{number}.png"), picture(number))
    trompe("eval pictures --model baseline:truth --out out")
    assert [trial["answer"] for trial in trials(Path("out"))] == [-30, 12.5]


def test_a_run_and_its_report_need_no_more_than_ascii_of_the_locale(trompe):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    for command in (
        "eval d --model baseline:zero --out été",
        "report été r --rescore --out é.html",
    ):
        subprocess.run([*TROMPE, *command.split()], env=os.environ | ascii_only, check=True)
    assert "<td>été</td>" in Path("é.html").read_text(encoding="utf-8")


def test_runs_on_other_images_of_the_same_name_get_sections_of_their_own(trompe):
    for size in (32, 48):
        trompe(f"build {SILHOUETTES} --set size={size} --out data{size}")
        trompe(f"eval data{size} --model baseline:truth --out at{size}")
    trompe("report at32 at48")
    page = Path("report.html").read_text()
    assert "IN as shown to at32" in page and "IN as shown to at48" in page
    tables = [path.read_text() for path in Path("report_files").glob("*.headline*.csv")]
    assert sorted(("at32" in text, "at48" in text) for text in tables) == [(0, 1), (1, 0)]
