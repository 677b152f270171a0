"""Small datasets, ways to spoil them, and the command line in a process of its own."""

import hashlib
import json
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageDraw

import trompe
from tests.loopback_hub import LoopbackHub
from trompe.cards.card import card
from trompe.dataset.manifest import Manifest

REPO = "lab/perception"

# Waits are printed and not taken.
PROGRAM = """
import sys, time
time.sleep = lambda seconds: print("slept", round(seconds), flush=True)
{prelude}
from trompe.cli import main
main(sys.argv[1:])
"""


def start(hub, *arguments, prelude="", **env):
    command = [sys.executable, "-c", PROGRAM.format(prelude=prelude), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=hub.env | env, text=True, **pipes)


def run(hub, *arguments, status=0, **how):
    """Returns all that the command printed."""
    process = start(hub, *arguments, **how)
    output = "".join(process.communicate())
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


def push(hub, folder, version, *more, **how):
    return run(hub, "push", folder, REPO, *more, "--version", version, **how)


def python(hub, program):
    """Returns the JSON that the program prints."""
    done = subprocess.run([sys.executable, "-c", program], env=hub.env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


@pytest.fixture
def hub(tmp_path):
    with LoopbackHub(tmp_path) as hub:
        yield hub


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Two subsets of two splits. `known` has a stored input."""
    scratch = tmp_path_factory.mktemp("original")
    (scratch / "dots.csv").write_text("u,v\n0,0\n0.5,0.25\n-0.5,-0.4\n")
    known = {"preset": "slant", "texture": {"centers": scratch / "dots.csv", "radius": 0.2}}
    build({"subsets": {"slant": {}, "known": known}}, scratch / "data")
    (scratch / "dots.csv").unlink()
    return scratch / "data"


@pytest.fixture
def data(original, tmp_path):
    return shutil.copytree(original, tmp_path / "data")


def build(spec, out, **settings):
    return trompe.build(spec, out=out, workers=0, **{"size": 32, "limit": 4} | settings)


def silhouettes(scratch, labels=("moon", "slab"), **settings):
    """An illusion subset named IN, whose masks are then deleted."""
    masks = scratch / "masks"
    masks.mkdir()
    for number, label in enumerate(labels):
        picture = Image.new("L", (64, 64), 255)
        ImageDraw.Draw(picture).regular_polygon((32, 32, 24), 3 + number, fill=0)
        picture.save(masks / f"{label}.png")
    settings = {"masks": masks, "recipe": "silhouette", "size": 64} | settings
    build("IN", scratch / "shapes", **settings)
    shutil.rmtree(masks)
    return scratch / "shapes"


def files_of(folder):
    """Less the hidden ones."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("[!.]*")}
    return {name: p.read_bytes() for name, p in paths.items() if p.is_file() and name[0] != "."}


def forge(folder, change):
    """Changes the manifest's table, as its author could."""
    table = json.loads((folder / "manifest.json").read_text())
    change(table)
    (folder / "manifest.json").write_text(json.dumps(table))


def rewrite(folder, subset, change):
    """Replaces each shard's list of rows, and mends the digests and the card to match."""
    manifest = Manifest.read(folder / "manifest.json")
    for shard in manifest.subsets[subset].shards():
        path = folder / shard.path
        table = pq.read_table(path)
        rows = change(table.to_pylist())
        pq.write_table(pa.Table.from_pylist(rows, table.schema), path, compression="none")
        content = path.read_bytes()
        shard.rows, shard.bytes = len(rows), len(content)
        shard.sha256 = hashlib.sha256(content).hexdigest()
        shard.path = f"{shard.path.rpartition('-')[0]}-{shard.sha256[:16]}.parquet"
        path.rename(folder / shard.path)
    (folder / "manifest.json").write_text(manifest.text())
    (folder / "README.md").write_text(card(manifest), "utf-8")


def every_row(**cells):
    """A change for `rewrite`."""
    return lambda rows: [row | cells for row in rows]
