import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

from tests.generators.slant.ray_caster import Scene
from tests.small import subset
from trompe import InputError

SIZE = 200
VIEWS = {
    "dihedral": {"fov": 60, "optical_slant": 60},
    "tilted": {"tilt": 45, "fov": 50},
    "offset": {"offset": -0.6, "tilt": 90},
    "hyperbolic": {"surface": "hyperbolic", "fov": 60, "optical_slant": 60},
    "sharp hyperbolic": {"surface": "hyperbolic", "rounding": 0.02, "tilt": 110, "offset": 0.3},
    "blunt hyperbolic": {"surface": "hyperbolic", "rounding": 2},
    "plane": {"surface": "plane", "tilt": 200, "optical_slant": 55},
    "aperture": {"aperture": "circle", "tilt": 45, "fov": 60, "optical_slant": 60},
    "orthographic": {"projection": "orthographic", "surface": "hyperbolic"},
}


def drawings(**settings):
    """Each row with its drawn columns, its pattern, and the ray caster's scene."""
    defaults = {"size": SIZE, "fov": 40, "optical_slant": 45, "repeats": {"train": 0, "test": 1}}
    if "physical_slant" in settings:
        del defaults["optical_slant"]
    chosen = subset("slant", **defaults | settings)
    generator, rows = chosen.generator, list(chosen.rows())
    renderer = generator.renderer(gpu=False, rows=1)
    rounding = generator.rounding * (generator.surface == "hyperbolic")
    for row, drawn in zip(rows, renderer.draw(rows), strict=True):
        yield (
            row | drawn,
            renderer.pattern(row),
            Scene(row, rounding, generator.aperture == "circle"),
        )


def grey_of(pattern):
    """The pattern as a function of (u, v), from its documented meaning."""

    def raster(u, v):
        angle = np.radians(pattern.orientation)
        u, v = u - pattern.center[0], v - pattern.center[1]
        upright = u * np.sin(angle) + v * np.cos(angle), u * np.cos(angle) - v * np.sin(angle)
        parts = zip(upright, pattern.span[::-1], pattern.values.shape, strict=True)
        places = [(at / span + 0.5) * count - 0.5 for at, span, count in parts]
        values = ndimage.map_coordinates(pattern.values, places, order=1, mode="reflect")
        return 255.0 * (values > 0 if pattern.outline else values)

    def elements(u, v):
        points = np.column_stack([u, v])
        near = KDTree(pattern.centers).query(
            points, 1 if (pattern.axes == pattern.axes[0]).all() else 3
        )[1]
        near = near.reshape(len(u), -1)
        local = (
            np.linalg.inv(pattern.axes)[near] @ (points[:, None] - pattern.centers[near])[..., None]
        )
        return 255.0 * ((local**2).sum((2, 3)) > 1).all(1)

    return raster if hasattr(pattern, "values") else elements


def error(row, pattern, scene):
    return np.abs(row["image"] - scene.picture(grey_of(pattern), SIZE))


@pytest.mark.parametrize("texture", ["dots", "blobs"])
@pytest.mark.parametrize("view", VIEWS)
def test_every_surface_matches_the_ray_caster_for_elements_and_rasters(view, texture):
    for drawing in drawings(texture=texture, **VIEWS[view]):
        errors = error(*drawing)
        assert errors.mean() < 1.5
        assert errors.max() < 128  # no crack or double ink where strips meet


@pytest.mark.parametrize(
    "texture",
    [
        {"kind": "dots", "spread": 0.5},
        {"kind": "lattice", "orientation": 30},
        {"kind": "plaid", "orientation": 20},
        {"kind": "contours", "orientation": 75},
        *("ellipses", "voronoi", "perlin", "noise"),
    ],
)
def test_no_texture_blurs_or_aliases_at_the_steepest_view(texture):
    (drawing,) = drawings(texture=texture, curvature="concave", fov=60, optical_slant=60)
    errors = error(*drawing)
    assert errors.mean() < 1.5
    assert errors[:, 90:110].mean() < 4  # at the fold, where a pixel holds the most


def ellipses_in(image):
    """For each whole dot: its x, its foreshortening, and the area that it would have without."""
    ink = 1 - image / 255
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((ink > 0.5).astype(np.uint8))
    for label, (left, top, width, height, _) in list(enumerate(boxes))[1:count]:
        sides = np.array([left, left + width]) - len(image) / 2
        if (
            min(left, top) > 1
            and max(left + width, top + height) < len(image) - 1
            and sides.prod() > 0
        ):
            near = cv2.dilate((labels == label).astype(np.uint8), np.ones((3, 3), np.uint8))
            m = cv2.moments(ink * near)
            xx, yy, xy = (m[name] / m["m00"] for name in ("mu20", "mu02", "mu11"))
            xx, yy = xx - 1 / 12, yy - 1 / 12  # a pixel's own variance
            narrowing = xx / np.sqrt(xx * yy - xy**2)
            yield (m["m10"] / m["m00"] + 0.5) * 2 / len(image) - 1, narrowing, m["m00"] / narrowing


def slant_from_shape(image, fov, plane=False):
    x, narrowing, _ = np.array(list(ellipses_in(image))).T
    slants = np.radians(np.arange(-85, 85, 0.1))[:, None]
    leaning = (x if plane else np.abs(x)) * np.tan(np.radians(fov / 2))
    misfit = np.abs(np.cos(slants) - leaning * np.sin(slants) - narrowing).sum(1)
    return np.degrees(slants[misfit.argmin(), 0])


@pytest.mark.parametrize("surface", ["dihedral", "plane"])
def test_ellipse_fits_recover_the_label_from_the_pixels(surface):
    for row, _, _ in drawings(
        size=256, surface=surface, fov=[5, 30, 60], physical_slant=[20, 35, 50]
    ):
        seen = slant_from_shape(row["image"], row["fov"], surface == "plane")
        assert seen == pytest.approx(row["signed_slant"], abs=2)


@pytest.mark.parametrize("view", VIEWS)
def test_depth_and_normals_agree_with_the_geometry(view):
    for row, _, scene in drawings(maps=True, **VIEWS[view]):
        grid = (np.arange(SIZE) + 0.5) * 2 / SIZE - 1
        x, y = np.meshgrid(grid, -grid)
        shown = row["depth"] > 0
        assert np.array_equal(shown, np.hypot(x, y) <= (1 if scene.round else 2))
        _, _, z, across = scene.hit(x[shown], y[shown])
        assert np.abs((row["depth"][shown] - 32768.0) / 2048 + z).max() < 1e-3
        assert row["eye_distance"] * scene.widening == pytest.approx(scene.half * bool(row["fov"]))
        fall = (scene.height(across - 1e-6) - scene.height(across + 1e-6)) / 2e-6
        normal = np.column_stack(
            [fall * np.cos(scene.tilt), fall * np.sin(scene.tilt), np.ones_like(z)]
        )
        gap = row["normals"][shown] / 127.5 - 1 - normal / np.hypot(1, fall)[:, None]
        assert np.quantile(np.abs(gap), 0.99) < 0.006


class TestCues:
    SPARSE = {"size": 512, "physical_slant": 45, "texture": {"kind": "lattice", "radius": 0.025}}

    def test_cues_that_agree_with_the_surface_change_nothing(self):
        for row, pattern, scene in drawings(physical_slant=45, cues={"size": 45, "density": 45}):
            assert np.allclose(pattern.axes, 0.06 * np.eye(2))
            assert row["size_slant"] == row["foreshortening_slant"] == row["signed_slant"]
            assert error(row, pattern, scene).mean() < 1.5

    @pytest.mark.parametrize(
        ("size", "foreshortening", "density"), [(50, 0, 0), (0, 50, 0), (-30, 25, 50)]
    )
    def test_each_cue_in_the_pixels_speaks_for_the_slant_on_the_row(
        self, size, foreshortening, density
    ):
        cues = {"size": size, "foreshortening": foreshortening, "density": density}
        for row, _, _ in drawings(cues=cues, **self.SPARSE):
            x, _, height_squared = np.array(list(ellipses_in(row["image"]))).T
            assert slant_from_shape(row["image"], 40) == pytest.approx(
                row["foreshortening_slant"], abs=2
            )
            # On a face, scale is linear in |x|, and falls by tan(slant) tan(fov / 2) of its start.
            fall, start = np.polyfit(np.abs(x), np.sqrt(height_squared), 1)
            told = np.degrees(np.arctan(-fall / start / np.tan(np.radians(20))))
            assert told == pytest.approx(row["size_slant"], abs=2)
            columns = np.sort(x[x > 0])
            gaps = np.diff(columns)[np.diff(columns) > 0.01]
            trend = 0 if abs(gaps[0] / gaps[-1] - 1) < 0.02 else np.sign(gaps[0] - gaps[-1])
            assert trend == np.sign(row["density_slant"])


def test_a_catch_trial_is_flat_with_dots_of_the_pair_s_size():
    concave, convex, flat = drawings(curvature=["flat", "convex", "concave"], fov=5, size=256)
    assert [row["curvature"] for row, _, _ in (concave, convex, flat)] == [
        "concave",
        "convex",
        "flat",
    ]
    assert flat[0]["signed_slant"] == 0
    assert slant_from_shape(flat[0]["image"], 5) == pytest.approx(0, abs=3)
    heights = [
        np.median([e[2] for e in ellipses_in(row["image"])])
        for row, _, _ in (concave, flat, convex)
    ]
    assert heights[1] == pytest.approx(heights[0], rel=0.1) == pytest.approx(heights[2], rel=0.1)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            {"tilt": {"min": 0, "max": 90}, "fov": 60, "physical_slant": 55},
            "convex .*tilt 45.*edge-on",
        ),
        ({"surface": "plane", "fov": 60, "optical_slant": 61}, "edge-on"),
        ({"offset": 0.8, "fov": 60, "optical_slant": 60}, "offset 0.8.*from behind"),
        ({"curvature": "flat", "optical_slant": 90}, "edge-on"),
        ({"cues": {"size": -80}}, "size -80"),
        ({"surface": "plane", "offset": 0.1}, "no fold to offset"),
        ({"cues": {"size": 0}, "texture": "plaid"}, "cues needs elements"),
    ],
)
def test_a_view_that_cannot_be_shown_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        subset("slant", **settings)
