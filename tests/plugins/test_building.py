"""Textures, recipes and generators from outside the package, each test in a process of its own."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from datasets import load_dataset
from PIL import Image

import trompe
from tests.loopback_hub import LoopbackHub
from tests.manual.pages import blocks
from tests.service.server import Server, submit
from tests.small import TROMPE, record, rows

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGINS = [f"--plugin={EXAMPLES / name}.py" for name in ("checks", "speckle", "numerosity")]
SPEC = """
limit = 8
[subsets.checks]
preset = "slant"
size = 64
texture = ["checks", "dots"]
[subsets.speckle]
preset = "IN_plate"
size = 64
recipe = "speckle"
signal = [0, 1]
[subsets.numerosity]
"""


def command(*words, cwd, env=None, program=TROMPE):
    done = subprocess.run([*program, *words], cwd=cwd, env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, done.stdout + done.stderr


def pixels(row, column="image"):
    return np.asarray(Image.open(io.BytesIO(row[column]["bytes"])))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Drawn on Ray actors, which can't import the examples."""
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "spec.toml").write_text(SPEC)
    status, said = command("build", "spec.toml", "--workers=1", *PLUGINS, cwd=folder)
    assert (status, "1 Ray actor" in said) == (0, True), said
    return folder / "data"


def test_the_pictures_are_the_plug_ins(data):
    import cv2

    for row in rows(data, "numerosity"):
        assert cv2.connectedComponents(np.uint8(pixels(row) < 128))[0] - 1 == row["count"]
    assert {row["texture"] for row in rows(data, "checks")} == {"checks", "dots"}
    shown = [row for row in rows(data, "speckle") if row["signal"]]
    assert len(shown) == 4
    for row in shown:
        assert pixels(row)[pixels(row, "mask") < 128].max() == 0
        assert 100 < pixels(row)[pixels(row, "mask") >= 128].mean() < 155


def test_another_process_finds_nothing_left_to_draw_and_regenerates_the_same_rows(data):
    assert command("build", "spec.toml", *PLUGINS, cwd=data.parent)[1].count("nothing to draw") == 3
    status, said = command("verify", "data", "--regenerate=8", *PLUGINS, cwd=data.parent)
    assert (status, said.count("identical")) == (0, 3)


def test_loading_verifying_and_pushing_need_no_plug_in(data, tmp_path):
    assert len(load_dataset(str(data), "numerosity", split="test")) == 8
    assert trompe.verify(data).ok
    assert "examples" not in (data / "manifest.json").read_text()
    with LoopbackHub(tmp_path) as hub:
        command("push", data, "lab/own", "--version=1.0.0", cwd=tmp_path, env=hub.env)
        card = hub.files("lab/own", "v1.0.0")["README.md"].decode()
    assert "Discs to be counted" in card
    assert "Black and white noise" in card
    assert "The texture checks is a plug-in" in card


def test_regenerating_names_the_plug_in_that_is_missing(data, tmp_path):
    with pytest.raises(trompe.InputError, match="the texture 'checks', a plug-in that is not"):
        trompe.build(data, out=tmp_path / "copy")
    with pytest.raises(trompe.InputError, match=r"unknown texture 'checks'.* --plugin FILE"):
        trompe.build("slant", texture="checks", out=tmp_path / "new")


def test_editing_a_plug_in_leaves_no_stale_row(tmp_path):
    plugin = Path(shutil.copy(EXAMPLES / "numerosity.py", tmp_path))
    build = ["build", "numerosity", "--limit=4", "--plugin", plugin]
    command(*build, cwd=tmp_path)
    plugin.write_text(plugin.read_text().replace("cell), 0, -1", "cell), 9, -1"))
    status, said = command("verify", "data", "--regenerate=4", "--plugin", plugin, cwd=tmp_path)
    assert "the plug-in numerosity has other code here" in said
    status, said = command(*build, cwd=tmp_path)
    assert status == 2 and "the plug-in numerosity has changed" in said and "--overwrite" in said
    command(*build, "--overwrite", cwd=tmp_path)
    assert [pixels(row).min() for row in rows(tmp_path / "data", "numerosity")] == [9] * 4


def test_an_installed_package_is_found_through_its_entry_point(tmp_path):
    site = tmp_path / "site-packages"
    (info := site / "lab-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[trompe]\nnumerosity = lab.numerosity\n")
    (site / "lab").mkdir()
    (site / "lab" / "__init__.py").touch()
    shutil.copy(EXAMPLES / "numerosity.py", site / "lab")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(EXAMPLES.parent)])}
    assert command("build", "numerosity", "--limit=2", cwd=tmp_path, env=env)[0] == 0
    assert record(tmp_path / "data", "numerosity")["recipe"]["plugins"][0]["kind"] == "numerosity"
    (site / "lab" / "numerosity.py").write_text("import absent")
    status, said = command("build", "numerosity", cwd=tmp_path, env=env)
    assert (status, "plug-in lab.numerosity failed to load" in said) == (1, True)


def test_the_manuals_texture_goes_through_a_spec_with_no_source_file(tmp_path):
    (script,) = blocks("plugins", "python")
    assert command("-c", script, cwd=tmp_path, program=[sys.executable])[0] == 0
    for row in rows(tmp_path / "striped", "slant"):
        assert row["texture"] == "stripes"
        assert pixels(row).std(axis=1).min() > 80
        assert pixels(row).std(axis=0).max() < 2


def test_a_servers_builds_have_its_plug_ins(tmp_path):
    with Server(tmp_path / "root", "--workers=0", PLUGINS[0]) as server:
        table = {"size": 32, "texture": "checks"}
        id = submit(server.client, {"limit": 2, "subsets": {"slant": table}})
        assert server.ended(f"/builds/{id}")["error"] is None
    assert {row["texture"] for row in rows(tmp_path / "root" / id, "slant")} == {"checks"}
