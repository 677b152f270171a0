import base64
from pathlib import Path

import pytest

from tests import small
from tests.service.server import illusion, polygon, slant, upload
from trompe import presets, registry
from trompe.generators.illusion import detectors
from trompe.generators.illusion.recipes import diffusion
from trompe.spec.sources import subset_specs


def images(client, spec, rows=6):
    answer = client.post(f"/api/preview?rows={rows}", json=spec).raise_for_status().json()
    return answer, {base64.b64decode(s["image"].split(",")[1]) for s in answer["samples"]}


def by_key(settings):
    return {setting["key"]: setting for setting in settings}


@pytest.fixture(scope="module")
def forms(client):
    offered = client.get("/api/presets").json()["presets"]
    return {form["name"]: by_key(form["settings"]) for form in offered}


def test_a_preview_counts_the_rows_and_shows_some_that_a_build_draws(client, tmp_path):
    answer, shown = images(client, slant(), rows=4)
    assert answer["subsets"][0]["splits"] == {"train": 16, "test": 8}
    assert answer["note"] is None
    assert len(shown) == 4
    built = small.rows(small.build_slant(tmp_path), "slant")
    assert shown < {row["image"]["bytes"] for row in built}


@pytest.mark.parametrize("changes", [{}, {"preprocess": "hed", "recipe": "silhouette"}])
def test_a_preview_loads_no_model_and_says_that_it_shows_silhouettes(client, monkeypatch, changes):
    monkeypatch.delattr(diffusion, "DiffusionPainter")
    monkeypatch.delattr(detectors, "Detector")
    masks = upload(client, "triangle.png", polygon(3))
    answer, shown = images(client, illusion(masks=masks, **changes))
    plain, silhouettes = images(client, illusion(masks=masks, recipe="silhouette"))
    assert "silhouettes" in answer["note"]
    assert plain["note"] is None
    assert shown == silhouettes != set()


def captions(answer):
    return {sample["caption"].partition("\n")[0] for sample in answer["samples"]}


def test_a_preview_shows_only_the_users_own_masks_unless_they_are_too_few(client):
    masks = ["preset:IN/cat", upload(client, "triangle.png", polygon(3))]
    own, _ = images(client, illusion(masks=masks))
    assert (captions(own), "only what you added" in own["note"]) == ({"triangle"}, True)
    both, _ = images(client, illusion(masks=masks, shapes=2, size=64))
    assert "only what you added" not in both["note"]
    assert captions(both) <= {"cat, triangle", "triangle, cat"} and captions(both)


def test_a_preview_leaves_out_excluded_rows(client):
    masks = ["preset:IN/cat", *(upload(client, f"p{n}.png", polygon(n)) for n in (3, 4))]
    spec = illusion(masks=masks)
    [subset] = client.service.validator.read(spec)
    ids = [row["id"] for row in subset.rows() if row["shape"] == "p3"]
    assert captions(images(client, spec | {"exclude": ids})[0]) == {"p4"}


def test_every_setting_of_every_preset_has_a_control(forms):
    assert list(forms) == presets.names()
    for name, settings in forms.items():
        [spec] = subset_specs(name)
        unused = spec.generator.rules.unused_keys(spec.base)
        assert settings.keys() == set(spec.keys) - unused.keys()
        main = [key for key in settings if settings[key]["in_preset"]]
        assert main == [*spec.base, "seed", "limit"]


def test_controls_follow_the_types_and_docstrings_of_settings(forms):
    slant, shapes = forms["slant"], forms["IN"]
    assert slant["aperture"]["hint"].startswith("The shape of the window")
    assert slant["fov"]["syntax"].endswith("MIN to MAX (at least 0.1, at most 120).")
    assert by_key(slant["texture"]["kinds"]["dots"])["centers"]["control"] == "file"
    assert by_key(shapes["recipe"]["kinds"]["fast"])["scheduler"]["value"] == "dpm++"
    assert "lllyasviel/Annotators" in by_key(shapes["model"]["settings"])["detector"]["choices"]
    assert by_key(shapes["model"]["settings"])["vae"]["value"] == "stabilityai/sd-vae-ft-mse"
    assert [shapes[key]["pictures"] for key in ("masks", "scenes")] == [True, False]
    assert forms["IN_plate"].keys() & {"signal", "scenes", "scales"} == {"signal"}


def test_plug_ins_appear_as_kinds_and_as_presets(connect):
    for name in ("checks", "speckle", "numerosity"):
        registry.load_plugin(Path(__file__).parents[2] / "examples" / f"{name}.py")
    forms = {form["name"]: form for form in connect().get("/api/presets").json()["presets"]}
    assert "size" in by_key(by_key(forms["slant"]["settings"])["texture"]["kinds"]["checks"])
    assert "speckle" in by_key(forms["IN"]["settings"])["recipe"]["kinds"]
    assert forms["numerosity"]["title"].startswith("Discs to be counted")
    counts = by_key(forms["numerosity"]["settings"])["counts"]
    assert (counts["many"], counts["value"]) == (True, list(range(1, 9)))
