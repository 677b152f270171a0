"""Which safety checker sees the rows, and what the card then says."""

import pytest

import trompe
from tests.generators.illusion import tiny_models
from tests.small import contents, record, rows
from trompe import InputError, TrompeError
from trompe.generators.illusion.settings import STANDARD_CHECKER

NOT_SCREENED = "The images were not screened"

pytestmark = pytest.mark.usefixtures("empty_hub")


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """Like the default base model, this one has no checker."""
    return tiny_models.save(tmp_path_factory.mktemp("bare"), flags=None)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    return tiny_models.save(tmp_path_factory.mktemp("strict"), flags="everything")


def build(out, model, **settings):
    recipe = {"first_steps": 1, "second_steps": 1}
    defaults = {"workers": 0, "size": 32, "limit": 1, "tries": 1, "recipe": recipe}
    return trompe.build("IN", out=out, model=model, **defaults | settings)


def card(folder):
    return (folder / "README.md").read_text()


def test_a_base_without_a_checker_gets_the_standard_one(empty_hub, bare, tiny_folders, tmp_path):
    commit = empty_hub.add(STANDARD_CHECKER, contents(tiny_folders["base"])).commits[-1].id
    data = build(tmp_path / "data", bare)
    assert record(data, "IN")["recipe"]["models"]["safety_checker"].endswith(commit)
    assert "Every image passed" in card(data) and NOT_SCREENED not in card(data)
    folders = {path.split("/")[0] for route, path in empty_hub.requests if route == "download"}
    assert folders == {"safety_checker", "feature_extractor"}


def test_what_the_standard_checker_flags_is_not_stored(empty_hub, bare, strict, tmp_path):
    empty_hub.add(STANDARD_CHECKER, contents(strict["base"]))
    with pytest.raises(TrompeError, match=r"[0-9a-f]{20}: flagged by the safety checker, in all 2"):
        build(tmp_path / "data", bare, tries=2)


def test_a_bases_own_checker_is_used_unless_the_spec_names_another(
    empty_hub, strict, tiny_folders, tmp_path
):
    with pytest.raises(TrompeError, match="flagged by the safety checker"):
        build(tmp_path / "own", strict)
    assert rows(build(tmp_path / "other", strict | {"safety_checker": tiny_folders["base"]}), "IN")
    assert empty_hub.requests == []


def test_without_any_checker_the_build_stops_until_screening_is_off(bare, tmp_path):
    with pytest.raises(TrompeError, match=r"can't be screened.*safety_checker=false"):
        build(tmp_path / "data", bare)
    assert not (tmp_path / "data").exists()
    assert NOT_SCREENED in card(build(tmp_path / "data", bare, safety_checker=False))
    with pytest.raises(TrompeError, match="can't be screened"):
        trompe.build(tmp_path / "data", out=tmp_path / "on", model=bare, safety_checker=True)


def test_a_checker_is_refused_where_screening_is_off(bare, strict, tmp_path):
    with pytest.raises(InputError, match=r"model\.safety_checker has no effect"):
        build(tmp_path / "data", bare | {"safety_checker": strict["base"]}, safety_checker=False)


def test_a_dataset_that_names_no_checker_goes_on_unscreened_or_is_drawn_again_whole(
    empty_hub, bare, tiny_folders, tmp_path, capsys
):
    empty_hub.add(STANDARD_CHECKER, contents(tiny_folders["base"]))
    old = build(tmp_path / "old", bare | {"safety_checker": "base"})
    settings = record(old, "IN")["recipe"]["settings"]
    # This is what 0.2.0 recorded.
    assert settings["safety_checker"] is True
    assert list(settings["model"]) == ["base", "controlnet", "vae", "detector"]

    copy = trompe.build(old, out=tmp_path / "copy", model=bare, workers=0)
    assert contents(copy) == contents(old)
    assert "not screened unless" in capsys.readouterr().err
    trompe.build(old, out=old, model=bare, workers=0, limit=2)
    assert len(rows(old, "IN")) == 2 and NOT_SCREENED in card(old)

    build(old, bare, limit=3, dry_run=True)
    assert "0 kept, 3 new" in capsys.readouterr().out
    with pytest.raises(InputError, match="delete 2 finished rows"):
        build(old, bare, limit=3)
    build(old, bare, limit=3, overwrite=True)
    assert [by["safety checker"] for by in record(old, "IN")["drawn_by"]] == ["on"]
    assert NOT_SCREENED not in card(old)
