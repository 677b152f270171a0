import shlex
import subprocess
import sys

import pytest
from PIL import Image

from tests.small import build_slant, contents, rows
from trompe.builders import preview
from trompe.cards.sheet import contact_sheet
from trompe.cli import command_line, main
from trompe.cli.arguments import assigned

HEAVY = {"numpy", "pydantic", "pyarrow", "datasets", "ray", "torch", "cv2", "huggingface_hub"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "trompe", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    assert not imported_by("--help") & HEAVY


def test_a_small_build_without_a_model_imports_neither_ray_nor_torch(tmp_path):
    arguments = ["build", "slant", "IN", "--limit", 4, "--set", "recipe=silhouette"]
    assert not imported_by(*arguments, "--out", tmp_path) & {"ray", "torch", "diffusers"}


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("slant", ["physical_slant={min = 20, max = 30}", "texture=lattice", "curvature=convex"]),
        ("slant", ['texture=["dots", {kind = "plaid", name = "l\'écossais"}]']),
        ("slant_controlled", ['texture=["dots"]']),
    ],
)
def test_the_command_on_the_card_makes_the_same_dataset(tmp_path, preset, settings):
    options = ["--seed=3", "--limit=4", "--set=size=32", *(f"--set={s}" for s in settings)]
    main(["build", preset, "--out", str(tmp_path / "a"), *options])
    lines = (tmp_path / "a" / "README.md").read_text().splitlines()
    (command,) = (line for line in lines if line.startswith("trompe build slant"))
    main([*shlex.split(command)[1:], "--out", str(tmp_path / "b")])
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_preview_writes_one_sheet_for_all_the_subsets(tmp_path):
    options = ["--set=recipe=silhouette", "--limit=6", f"--out={tmp_path}/s.png"]
    main(["preview", "slant", "IN", *options])
    width, height = Image.open(tmp_path / "s.png").size
    assert 2 * 192 < height < 3 * 192 < 6 * 192 < width


def test_pages_of_a_built_dataset_show_every_stored_row_with_its_id(tmp_path, monkeypatch, drawn):
    stored, tiles = rows(build_slant(tmp_path / "data"), "slant"), []
    monkeypatch.setattr(
        preview, "contact_sheet", lambda some: tiles.extend(some) or contact_sheet(some)
    )
    drawn.clear()
    command = ["preview", f"{tmp_path}/data", "--ids", "--limit=13", f"--out={tmp_path}/s.png"]
    main([*command, "--page=1"])
    main([*command, "--page=2"])
    with pytest.raises(SystemExit, match="2"):
        main([*command, "--page=3"])
    shown = [(tile.caption.splitlines()[0], tile.png) for tile in tiles]
    assert shown == [(row["id"], row["image"]["bytes"]) for row in stored]
    assert drawn == []


def test_preview_names_a_row_that_cannot_be_drawn(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("trompe.generators.worker.Worker.__call__", lambda *_: 1 / 0)
    with pytest.raises(SystemExit, match="1"):
        main(["preview", "slant", "--limit=2", f"--out={tmp_path}/s.png"])
    assert "could not be drawn: ZeroDivisionError" in capsys.readouterr().err


def test_a_tilde_that_the_shell_left_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    main(["build", "slant", "--limit=2", "--out=~/data"])
    main(["preview", "slant", "--limit=2", "--out=~/sheet.png"])
    main(["eval", "~/data", "--model=baseline:zero", "--out=~/run"])
    assert {"data", "sheet.png", "run"} <= {path.name for path in (tmp_path / "home").iterdir()}
    main(["build", "slant", "--limit=2", "--out=~draft"])
    assert {path.name for path in tmp_path.iterdir()} == {"home", "~draft"}


def test_values_may_be_typed_as_in_python():
    typed = ["a=.5", "b=-.25", "c=True", "d=.hidden"]
    assert assigned(typed) == {"a": 0.5, "b": -0.25, "c": True, "d": ".hidden"}


def test_a_build_says_which_classes_and_scenes_it_found(capsys):
    main(["build", "IN", "--masks=preset:IN/cat", "--scenes=preset:simple", "--dry-run"])
    assert "4 masks of cat; in Cloud, Forest, Ocean, Origami and 1 more" in capsys.readouterr().out


def test_a_private_set_grows_under_its_own_seed_as_the_refusal_says(tmp_path, capsys):
    options = ["--set=size=16", f"--out={tmp_path}"]
    main(["build", "slant", "--seed=random", "--limit=2", *options])
    with pytest.raises(SystemExit):
        main(["build", "slant", "--seed=random", "--limit=4", *options])
    assert f"another seed (to keep it, give {tmp_path} as the SPEC)" in capsys.readouterr().err
    main(["build", str(tmp_path), "--limit=4", *options])
    assert "test: 2 kept, 2 new" in capsys.readouterr().err


def test_presets_lists_each_with_its_title(capsys):
    main(["presets"])
    assert "slant             Slant from texture" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("build slnat", "did you mean 'slant'"),
        ("build nowhere.toml", "There is no file nowhere.toml"),
        ("build slant --set size", "KEY=VALUE"),
        ("build slant --set fov=[10,,20]", "is not TOML"),
        ("build slant --masks shapes", "unknown key 'masks'"),
        ("build slant --workers -1", "workers is -1"),
        ("build slant --set optical_slant=80", "edge-on"),
        ("build slant --set fov=10,20", "write a list as [10, 20]"),
        ("build slant --set repeats=3", "as repeats.KEY"),
        ("presets in", "did you mean 'IN'"),
        ("preview slant --out sheet.pdf", "name a .png file"),
    ],
)
def test_a_mistake_is_one_line_and_status_2_before_any_work(
    tmp_path, monkeypatch, capsys, command, words
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as exit:
        main(command.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert (exit.value.code, list(tmp_path.iterdir())) == (2, [])
    assert words in line


def subcommands():
    [commands] = command_line()._subparsers._group_actions
    return commands.choices


@pytest.mark.parametrize("name", subcommands())
def test_a_commands_help_explains_every_argument_and_has_an_example_that_parses(name):
    command = subcommands()[name]
    assert [action.dest for action in command._actions if not action.help] == []
    example = shlex.split(command.format_help().rpartition("example: trompe")[2])
    assert example[0] == name
    command_line().parse_args(example)
