"""The manual's commands, on few small rows, with tiny models and servers on loopback."""

import json
import re
import shlex
import shutil
import subprocess
import zipfile
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import trompe
from tests.builders import samples
from tests.evaluation import server as chat
from tests.evaluation import tiny_models as observers
from tests.generators.illusion import tiny_models as painters
from tests.manual.pages import PAGES, ROOT, blocks, lines
from tests.service.server import Server, polygon
from trompe.cli import command_line, main
from trompe.generators.illusion.photographs import SHIPPED
from trompe.generators.illusion.recipes.photo import Photo
from trompe.study.key import Key

hub = samples.hub

TOKEN = "a-token-that-only-tests-use"
SMALL = ["--limit=200", "--set=size=32", "--workers=0"]
TESTED_APART = ("clusters", "results", "tutorial")
BRIEF = ["--limit=4", "--train-limit=16"]
LESS = {
    "eval": ["--limit=4"],
    "probe": [*BRIEF, "--max-tokens=2", "--no-untrained"],
    "finetune": [*BRIEF, "--max-tokens=2", "--steps=1", "--batch=2"],
    "ablate": ["--limit=2", "--train-limit=2", "--max-tokens=2", "--style=example"],
    "generalize": [*BRIEF, "--steps=1", "--batch=2", "--method=erm", "--train=linear"],
    "study": ["--limit=4"],
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    kinds = (observers.smolvlm, observers.qwen, observers.siglip)
    return painters.save(folder) | {
        k.__name__: observers.save(k, folder / k.__name__) for k in kinds
    }


def noisy_mask(row, control, rng):
    return control[..., None] // 2 + rng.integers(0, 128, (*control.shape, 3), np.uint8)


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """What the pages take for granted, by its path."""
    folder = tmp_path_factory.mktemp("given")
    main(["build", "slant", *SMALL, f"--out={folder}/data"])
    # The recipe `photo` stands in for diffusion, in enough scenes for eight examples. Its real
    # painter takes 0.1 s a row at any size, and the pages that build with it still run that one.
    (folder / "noise").mkdir()
    for number in range(11):
        pixels = np.random.default_rng(number).integers(0, 256, (128, 128, 3), np.uint8)
        Image.fromarray(pixels).save(folder / f"noise/scene_{chr(97 + number)}.png")
    photos = {"recipe": "photo", "scenes": str(folder / "noise"), "signal": 0.7, "limit": 352}
    with mock.patch.object(Photo, "painter", return_value=trompe.RowPainter(noisy_mask)):
        trompe.build("IN", out=folder / "data", size=32, workers=0, **photos)
    main(["eval", f"{folder}/data", "IN", "--model=baseline:list", f"--out={folder}/runs/qwen"])
    (folder / "masks").mkdir()
    (folder / "masks/kite.png").write_bytes(polygon(4))
    (folder / "my_photos").mkdir()
    shutil.copy(SHIPPED / "pagoda.jpg", folder / "my_photos")
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "scenes.txt").write_text("a coral reef\n")
    (folder / "consent.txt").write_text("I agree.\n")
    return folder


class Reader:
    """Types a page's commands in turn, adding only what makes them small and keeps them here."""

    def __init__(self, given, models, hub, endpoint):
        self._given, self._models, self._hub, self._endpoint = given, models, hub, endpoint

    def type(self, line):
        command, *words = shlex.split(self._with_tiny_models(line), comments=True)[1:]
        for before, word in pairwise([command, *words]):
            if before != "--out":
                self.provide(word)
        words = [str(path) for word in words for path in self._expanded(word)]
        words += LESS.get(command, []) + getattr(self, f"_for_{command}", lambda _: [])(words)
        if command == "serve":
            self._serve(words)
        elif "lab/" in line:
            samples.run(self._hub, command, *words)
        else:
            main([command, *words])

    def _with_tiny_models(self, line):
        for pattern, stand_in in (
            (r"hf:Qwen/\S+", f"hf:{self._models['qwen']}"),
            (r"hf:facebook/\S+", f"hf:{self._models['siglip']}"),
            (r"hf:\w+/\S+", f"hf:{self._models['smolvlm']}"),
            (r"clip:\S+", f"clip:{self._models['siglip']}"),
            (r"~/models/\S+", str(self._models["base"])),
            (r"--heads \S+", ""),
            (r"--base-url \S+", ""),
            (r"0\.0\.0\.0", "127.0.0.1"),
        ):
            line = re.sub(pattern, stand_in, line)
        return line

    def provide(self, word):
        source = self._given / word
        if not Path(word).is_absolute() and source.exists() and not Path(word).exists():
            Path(word).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, word)

    def _expanded(self, word):
        if word.startswith("builds/answers"):
            self._answer_the_study()
        return sorted(Path().glob(word)) if "*" in word else [word]

    def _for_build(self, words):
        if words[0].startswith("lab/") or "IN_photo" in words:
            return [*SMALL, "--limit=6"]
        if "IN" not in words or "recipe=silhouette" in words or "--dry-run" in words:
            return SMALL
        roles = (f"--set=model.{r}={self._models[r]}" for r in ("base", "controlnet", "vae"))
        return [*SMALL, "--limit=2", "--set=recipe={first_steps=1, second_steps=1}", *roles]

    def _for_eval(self, words):
        is_served = any(word.startswith("openai:") for word in words)
        writes = is_served or any(word.startswith("hf:") for word in words)
        return [f"--base-url={self._endpoint.url}"] * is_served + ["--max-tokens=2"] * writes

    def _for_probe(self, words):
        return ["--set=steps=1"] * ("autoencoder" in words)

    def _for_ablate(self, _):
        return ["--heads=0.0"]

    def _serve(self, words):
        with Server(Path("builds").resolve(), *words, token=TOKEN) as server:
            assert server.get("/presets")["presets"]

    def _answer_the_study(self):
        key = Key.read(Path("study.key.json"))
        [folder] = Path("builds/answers").iterdir()
        Path("../downloads").mkdir()
        for slot, place in enumerate((folder, Path("../downloads"))):
            said = {name: key.catches.get(name, "cat") for name in key.study.lists[0]}
            answers = [{"image": name, "response": said[name], "ms": 900} for name in said]
            sitting = {"study": key.study.id, "participant": str(slot) * 32, "slot": slot}
            (place / "sent.json").write_text(json.dumps(sitting | {"answers": answers}))


@pytest.fixture
def reader(given, models, hub, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with chat.Server() as endpoint:
        yield Reader(given, models, hub, endpoint)


@pytest.mark.parametrize("page", [p for p in PAGES if p not in TESTED_APART and lines(p, "trompe")])
def test_a_pages_commands_run_in_their_order(page, reader, monkeypatch):
    if page == "experiments":  # tests/experiments draws each one's report, which takes seconds
        monkeypatch.setattr("trompe.experiments.experiment.publish", lambda *_: None)
        monkeypatch.setattr("trompe.evaluation.report.command.publish", lambda *_: None)
    if page == "publishing":  # it draws rows again, so they must be real ones
        reader.type("trompe build slant IN_photo --out data")
    for line in lines(page, "trompe"):
        reader.type(line)
        if out := re.search(r"--out (\S+)", line):
            assert Path(out[1]).exists() or "--dry-run" in line


def test_the_tutorial_needs_only_its_own_steps_and_a_clone(reader, tmp_path, monkeypatch):
    for folder in ("docs", "trompe"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.setattr(reader, "provide", lambda _: None)
    for line in lines("tutorial", "(?:trompe|cp|mkdir)"):
        if line.startswith("trompe"):
            reader.type(line)
        else:
            subprocess.run(["bash", "-c", line], check=True)
    assert "SigLIP" in Path("report.html").read_text(encoding="utf-8")
    names = {}
    exec("".join(blocks("tutorial", "python")), names)
    assert set(names["run"].trials["answer"]) == {"star"}
    assert set(names["run"].trials["scene"]) <= {"mountains", "pagoda", "stream"}
    assert "digit" in names["run"].warnings[0]


def test_the_commands_of_the_results_parse():
    """They are those of other pages, with real models."""
    commands = [shlex.split(line)[1:] for line in lines("results", "trompe")]
    assert commands and all(command_line().parse_args(words).out for words in commands)


def test_the_commands_for_clusters_parse():
    """tests/ray_jobs runs the first on nodes of its own."""
    commands = re.findall(r"trompe (build .*)", "".join(blocks("clusters", "text")))
    assert all(command_line().parse_args(shlex.split(c)).address for c in commands)
    assert len(commands) == 5


def test_the_python_for_publishing_runs(reader, hub):
    reader.provide("data")
    program = "import trompe\nfrom datasets import load_dataset\n"
    program += "".join(blocks("publishing", "python")[::-1])
    assert samples.python(hub, program + "print(int(verdict.ok))") == 1


def test_the_requests_for_the_service_lead_to_a_dataset(tmp_path):
    (tmp_path / "cat.png").write_bytes(polygon(3))
    blanks = {'"IN"': '"IN", "recipe": "silhouette", "size": 32'}
    with Server(tmp_path / "builds") as server:
        for line in lines("service", "curl"):
            for blank, value in (blanks | {"$api": f"{server.url}/api"}).items():
                line = line.replace(blank, value)
            curl, *words = shlex.split(line, comments=True)
            command = [curl, "--fail", "--noproxy", "*", *words]
            said = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout
            answer = json.loads(said or "{}")
            if "source" in answer:
                blanks[".5c1e…/cat.png"] = answer["source"]
            if "id" in answer:
                blanks["ID"] = server.ended(f"/builds/{answer['id']}")["id"]
    with zipfile.ZipFile(tmp_path / f"{blanks['ID']}.zip") as archive:
        archive.extractall(tmp_path)
    assert trompe.verify(tmp_path / blanks["ID"]).rows == {"mine": 143}
