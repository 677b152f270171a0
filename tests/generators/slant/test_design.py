import numpy as np
import pytest
from scipy.spatial import KDTree

from tests.small import subset
from trompe import InputError
from trompe.generators.slant.centers import read_centers


def test_the_presets_have_the_published_designs():
    for name, fovs, slants, sizes in (
        ("slant", 10, 10, [2000, 400]),
        ("slant_regularity", 12, 8, [9600, 1920]),
    ):
        chosen = subset(name)
        assert [len(plan) for plan in chosen.plans().values()] == sizes
        assert chosen.generator.fov == np.linspace(5, 60, fovs).tolist()
        assert chosen.generator.optical_slant == np.linspace(25, 60, slants).tolist()


def test_a_pair_shares_its_pattern_and_differs_in_physical_slant():
    concave, convex = subset("slant", fov=60, optical_slant=40).sample(2)
    assert (concave["signed_slant"], convex["signed_slant"]) == (-55, 25)
    assert (concave["physical_slant"], concave["optical_slant"]) == (55, 40)
    assert concave["pattern_id"] == convex["pattern_id"]
    assert concave["id"] != convex["id"]


def test_physical_slant_replaces_the_optical_slant_of_the_preset():
    concave, convex = subset("slant", fov=60, physical_slant=40).sample(2)
    assert (concave["optical_slant"], convex["optical_slant"]) == (25, 55)


def test_a_range_is_sampled_afresh_for_each_pair():
    ranges = {"fov": {"min": 5, "max": 60}, "optical_slant": {"min": 25, "max": 60}}
    rows = list(subset("slant", repeats={"train": 500, "test": 0}, **ranges).rows())
    fov, slant = (np.array([row[name] for row in rows]) for name in ranges)
    assert (fov[::2] == fov[1::2]).all()
    assert len(set(fov)) == 500
    assert 5 <= fov.min() < 6 < 59 < fov.max() <= 60
    assert abs(np.corrcoef(fov, slant)[0, 1]) < 0.15


def test_dots_never_overlap_and_cover_the_published_share_up_to_every_border():
    chosen = subset("slant", size=128)
    renderer = chosen.generator.renderer(gpu=False, rows=1)
    rows = list(chosen.plans()["test"])
    for row in rows[::2]:
        assert not KDTree(renderer.pattern(row).centers).query_pairs(0.12 - 1e-12)
    ink = 1 - np.mean([drawn["image"] for drawn in renderer.draw(rows)], axis=0) / 255
    assert ink.mean() == pytest.approx(0.51, abs=0.003)
    for border in (ink[:2], ink[-2:], ink[:, :2], ink[:, -2:], ink[:, 63:65]):
        assert border.mean() == pytest.approx(0.51, abs=0.02)


@pytest.mark.parametrize("preset", ["slant", "slant_regularity"])
def test_the_texture_fills_the_views_that_look_past_the_published_sheet(preset):
    chosen = subset(
        preset, size=128, curvature="concave", fov=110, physical_slant=55, repeats={"train": 60}
    )
    rows = list(chosen.plans()["train"])[:300]
    images = [drawn["image"] for drawn in chosen.generator.renderer(False, 1).draw(rows)]
    ink = 1 - np.mean(images, axis=0) / 255
    assert ink[:12, 52:76].mean() == pytest.approx(ink.mean(), abs=0.04)


@pytest.mark.parametrize("preset", ["slant", "slant_regularity"])
def test_no_pattern_is_in_both_splits_or_shared_by_two_seeds(preset):
    renderer = subset(preset).generator.renderer(gpu=False, rows=1)
    rows = [
        row for seed in (0, 1) for row in list(subset(preset, seed=seed, limit=2000).rows())[::2]
    ]
    assert len({row["pattern_id"] for row in rows}) == len(rows)
    assert len({renderer.pattern(row).centers.tobytes() for row in rows}) == len(rows)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"optical_slant": [30, 75]}, "concave surface at fov 60 and optical_slant 75.*edge-on"),
        ({"physical_slant": 60}, "convex surface at fov 60 .*edge-on or from behind"),
        ({"optical_slant": 10}, "physical slant of -5°"),
        ({"optical_slant": {"min": 30, "max": 80}}, "edge-on"),
    ],
)
def test_impossible_geometry_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        subset("slant", **settings)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffu,v\r\n0.5,-0.25\r\n0,1\r\n\r\n",
        "Dots of trial 3\n\nV;U;note\n-0,25;0,5;a\n;;\n1;0;b\n",
        ' u \t v\n"0"\t1e0\n.5\t−0.25\n0\t1\n',
    ],
)
def test_centers_as_people_save_them_are_the_same_dots(tmp_path, text):
    (tmp_path / "dots.csv").write_bytes(text.encode())
    assert read_centers(str(tmp_path / "dots.csv")).content == b"u,v\n0.0,1.0\n0.5,-0.25\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y\n0,0\n", "needs a header with a column named u"),
        ("u,v\n0,0\n0,five\n", "line 3: 'five'"),
        ("u,v\n0,5,0,25\n", "line 2, has more cells"),
        ("u,v\n128,40\n", "'128' is not a coordinate"),
        ("u,v\n", "has no rows"),
        ("u,v\n3,4\n5,6\n", "no dot on the faces"),
        ("u,w\n0,0\n", "columns u and v"),
    ],
)
def test_bad_centers_are_refused_by_line(tmp_path, text, words):
    (tmp_path / "dots.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        subset("slant", texture={"centers": tmp_path / "dots.csv"})


def test_one_angle_is_one_level():
    assert len({row["physical_slant"] for row in subset("slant").rows()}) == 151


def test_a_setting_that_would_change_no_pixel_is_refused(tmp_path):
    (dots := tmp_path / "dots.csv").write_text("u,v\n0,0\n")
    for preset, settings, key in (
        ("slant", {"rounding": 0.5}, "rounding"),
        ("slant_controlled", {"texture.radius": 0.03}, "texture.radius"),
        ("slant", {"texture": {"centers": dots, "spread": 0.2}}, "texture.spread"),
    ):
        with pytest.raises(InputError, match=f"{key} has no effect"):
            subset(preset, **settings)
    assert subset("slant", texture={"count": 100}).generator.texture[0].count == 100
