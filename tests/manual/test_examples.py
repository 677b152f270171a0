"""The manual's specs, Python and links."""

import re
from functools import partial

import pytest

import trompe
from tests.manual.pages import PAGES, blocks, text_of
from trompe.spec import read_spec


@pytest.mark.parametrize("page", ["spec", "slant"])
def test_the_specs_are_valid(page, tmp_path):
    (spec,) = blocks(page, "toml")
    (tmp_path / "spec.toml").write_text(spec, encoding="utf-8")
    assert all(subset.sample(1) for subset in read_spec([tmp_path / "spec.toml"], {}))


def test_the_python_for_building_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trompe, "build", partial(trompe.build, limit=4), raising=False)
    trompe.build("slant")
    names = {}
    exec("".join(blocks("building", "python")), names)
    assert (len(names["test"]), len(names["splits"]["test"]), len(names["batch"]["id"])) == (
        4,
        100,
        64,
    )


def test_the_python_for_evaluating_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trompe.build("slant", size=16, workers=0, repeats={"train": 0, "test": 1})
    names = {}
    exec("".join(blocks("evaluating", "python")), names)
    assert list(names["run"].trials["status"]) == ["ok"] * 100
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "python:my_model" in page
    assert "baseline:random" in page


def test_the_python_for_the_api_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(blocks("api", "python")), names)
    assert len(names["run"].trials) == 20


def test_the_python_for_training_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trompe.build("slant", size=16, workers=0, limit=4)
    names = {}
    exec("".join(blocks("training", "python")), names)
    assert (len(names["test"]), names["paid"]) == (4, [1, 0])


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/(\w+)\.md\)", text_of("README"))) == PAGES.keys() - {"README"}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    text = re.sub(r"(?s)```.*?```", "", text_of(page))
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!https)(.*?)\)", text)
    ):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            assert re.search(
                rf"(?im)^#+ {anchor.replace('-', '.')}$", path.read_text(encoding="utf-8")
            )
