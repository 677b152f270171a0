import numpy as np
import pytest

from tests.small import subset
from trompe import InputError, presets
from trompe.spec import read_spec


def read(tmp_path, text, **overrides):
    (tmp_path / "spec.toml").write_bytes(text.encode())
    return read_spec([tmp_path / "spec.toml"], overrides)


@pytest.mark.parametrize("name", presets.names())
def test_a_printed_preset_is_a_spec_for_the_same_subset(tmp_path, name):
    (printed,) = read(tmp_path, "\ufeff" + presets.as_spec(name).replace("\n", "\r\n"))
    assert printed == subset(name)


def test_the_command_line_beats_the_file_which_beats_the_preset(tmp_path):
    text = 'seed = 7\n[subsets.wide]\npreset = "slant"\nsize = 512\nfov = 40\nrepeats = {train = 0}'
    (wide,) = read(tmp_path, text, size=64)
    assert (wide.name, wide.seed, wide.generator.size, wide.generator.fov) == ("wide", 7, 64, [40])
    assert wide.generator.splits() == {"test": 2}
    assert wide.departures == ("fov", "repeats", "size")


def test_a_setting_reaches_each_subset_that_has_the_key_unless_it_names_one():
    overrides = {"size": 64, "IN.size": 128, "fov": 20, "recipe.guidance": 3}
    illusion, slant = (each.generator for each in read_spec(["IN", "slant"], overrides))
    assert (illusion.size, slant.size, slant.fov) == (128, 64, [20])
    assert (illusion.recipe.kind, illusion.recipe.guidance) == ("paper", 3)


def test_another_kind_of_texture_inherits_nothing():
    assert subset("slant", texture="lattice").generator.texture[0].radius == 0.05
    assert (
        subset("slant_regularity", texture={"radius": 0.02}).generator.texture[0].jitter[-1] == 0.08
    )


def test_numpy_values_are_settings_too():
    chosen = subset("slant", fov=np.linspace(10, 20, 3), size=np.int64(64), seed=np.int64(3))
    assert (chosen.generator.fov, chosen.generator.size, chosen.seed) == ([10, 15, 20], 64, 3)


def test_paths_are_relative_to_the_file_or_to_the_working_folder(tmp_path, monkeypatch):
    for folder, u in (("specs", 0.25), ("work", 0.5)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "dots.csv").write_text(f"u,v\n{u},0\n")
    monkeypatch.chdir(tmp_path / "work")
    text = '[subsets.slant]\ntexture.centers = "dots.csv"'
    assert b"0.25" in read(tmp_path / "specs", text)[0].generator.texture[0].centers.content
    (changed,) = read(tmp_path / "specs", text, texture={"centers": "dots.csv"})
    assert b"0.5" in changed.generator.texture[0].centers.content


def test_a_random_seed_is_new_each_time_and_shared_by_the_subsets():
    first, second = read_spec(["slant", "slant_regularity"], {"seed": "random"})
    assert first.seed == second.seed != subset("slant", seed="random").seed


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"fvo": 10}, "unknown key 'fvo'; did you mean 'fov'"),
        ({"texture.radios": 1}, "texture: unknown key 'radios'; did you mean 'radius'"),
        ({"repeats.trian": 1}, "did you mean 'train'"),
        ({"slnt.size": 64}, "did you mean 'slant'"),
        ({"texture": "spots"}, "unknown texture 'spots'; did you mean 'dots'"),
        ({"size": "big"}, "size is 'big', but it must be a whole number"),
        ({"size": 8}, "size is 8, but it must be at least 16"),
        ({"fov": []}, "fov needs at least 1 value"),
        ({"size": True}, "size is True"),
        ({"size": 100_000}, "at most 4096"),
        ({"fov": [10, 10.0]}, "fov: a level is listed twice"),
        ({"fov": float("nan")}, "fov is nan"),
        ({"fov": {"min": 5, "max": 500}}, "fov.max is 500"),
        ({"fov.min": 5}, "fov.max is missing"),
        ({"fov": {"min": 9, "max": 5}}, "min must be below max"),
        ({"repeats": {"train": 0, "test": 0}}, "leaves no split"),
        ({"repeats.train": 10**9}, "the limit is 100,000,000"),
        ({"repeats": 3}, "repeats is 3, but it must be a table"),
        ({"seed": -1}, "seed is -1"),
        ({"limit": 0}, "limit is 0"),
    ],
)
def test_a_wrong_setting_is_named(overrides, words):
    with pytest.raises(InputError, match=words):
        read_spec(["slant"], overrides)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("size = 3", r"settings go under \[subsets.NAME\]"),
        ("seed = 1", "has no .subsets.NAME. table"),
        ("[subsets.a]\nsize = 64", "subset a needs a preset"),
        ('[subsets."../up"]\npreset = "slant"', "a subset's name is"),
        ('[subsets.slant]\n[subsets.Slant]\npreset = "slant"', "Two subsets are named"),
        ("[subsets.slant]\nsizes = 64", "spec.toml, subset slant: unknown key 'sizes'"),
        ("[subsets.slant]\noptical_slant = 30\nphysical_slant = 30", "either optical_slant or"),
        ('[subsets.IN]\nmasks = "C:\\Users\\masks"', "Write a Windows path with /"),
        ("[subsets.slant\n", "not valid TOML.*line 1"),
        pytest.param("seed = " + "9" * 5000, "not valid TOML.*5000 digits", id="a vast number"),
    ],
)
def test_a_wrong_spec_file_is_explained(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text)


def test_a_dotted_key_changes_one_end_of_a_range_and_every_texture_of_a_list():
    slants = subset("slant_controlled", **{"physical_slant.max": 50}).generator.physical_slant
    assert (slants.min, slants.max) == (20, 50)
    textures = subset("slant_textures", **{"texture.contrast": 0.5}).generator.texture
    assert [texture.contrast for texture in textures] == [0.5] * 9


def test_a_list_of_specs_is_answered_with_how_to_give_them():
    with pytest.raises(InputError, match="each spec as its own argument"):
        read_spec([["slant", "IN"]], {})
