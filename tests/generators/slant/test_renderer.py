import csv
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.generators.slant import ray_caster
from tests.small import SHARED, TROMPE, subset
from trompe.generators.slant.gl.context import choose_device

REFERENCE = SHARED / "slant-reference"
needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="no published images here")


def errors(preset, **settings):
    """The mean distance from the ray caster of each row, in grey levels."""
    chosen = subset(preset, repeats={"train": 0, "test": 1}, **settings)
    size, radius = chosen.generator.size, chosen.generator.texture[0].radius
    renderer = chosen.generator.renderer(gpu=False, rows=1)
    rows = list(chosen.rows())
    found = []
    for row, drawn in zip(rows, renderer.draw(rows), strict=True):
        view = row["curvature"], row["fov"], row["physical_slant"], size
        truth = ray_caster.area_sampled(renderer.pattern(row).centers, radius, *view)
        found.append(np.abs(drawn["image"] - truth).mean())
    return found


def published():
    centers = np.loadtxt(REFERENCE / "dots.csv", delimiter=",", skiprows=1)
    for row in csv.DictReader((REFERENCE / "images.csv").read_text().splitlines()):
        black = np.asarray(Image.open(REFERENCE / row["file"]).convert("L")) < 128
        yield centers, (row["curvature"], float(row["fov"]), float(row["physical_slant"])), black


@needs_reference
def test_the_ray_caster_reproduces_the_published_images():
    for centers, view, black in published():
        assert (ray_caster.point_sampled(centers, 0.06, *view, 256) != black).sum() <= 2


@needs_reference
def test_a_centers_file_gives_the_published_images_but_for_antialiasing():
    for _, (curvature, fov, slant), black in published():
        texture = {"centers": REFERENCE / "dots.csv"}
        chosen = subset(
            "slant", curvature=curvature, fov=fov, physical_slant=slant, texture=texture
        )
        (drawn,) = chosen.generator.renderer(gpu=False, rows=1).draw(chosen.sample(1))
        assert ((drawn["image"] < 128) == black).mean() > 0.95


def test_area_sampling_agrees_with_many_point_samples():
    centers = np.random.default_rng(0).uniform(-1, 1, (40, 2))  # some overlap

    def grey(u, v):
        return 255.0 * np.all([(u - a) ** 2 + (v - b) ** 2 > 0.2**2 for a, b in centers], axis=0)

    by_points = ray_caster.function_sampled(grey, "convex", 50, 40, 32, samples=32)
    assert np.abs(ray_caster.area_sampled(centers, 0.2, "convex", 50, 40, 32) - by_points).max() < 3


def test_every_condition_of_the_paper_matches_the_ray_caster():
    found = errors("slant")
    assert len(found) == 200
    assert max(found) < 0.15


@pytest.mark.parametrize("size", [64, 200, 201, 333, 1024])
def test_the_extremes_match_at_other_sizes(size):
    limit = 0.25 if size >= 200 else 1.5
    assert max(errors("slant", size=size, fov=[5, 60], optical_slant=[25, 60])) < limit


@pytest.mark.parametrize(
    ("curvature", "fov", "slant"),
    [("concave", 60, 88), ("concave", 120, 60), ("convex", 60, 59), ("convex", 0.1, 85)],
)
def test_views_near_the_limits_of_the_geometry_match(curvature, fov, slant):
    assert max(errors("slant", curvature=curvature, fov=fov, physical_slant=slant)) < 1.5


@pytest.mark.parametrize("radius", [0.005, 0.5])
def test_the_smallest_and_largest_dots_match(radius):
    assert (
        max(
            errors(
                "slant",
                size=200,
                curvature="concave",
                fov=10,
                optical_slant=60,
                texture={"radius": radius},
            )
        )
        < 1.5
    )


def test_overlapping_dots_are_drawn_as_a_union():
    assert max(errors("slant_regularity", fov=[5, 60], optical_slant=[25, 60])) < 0.3


def test_threads_and_sizes_share_one_context():
    def draw(size):
        chosen = subset("slant", size=size)
        return next(chosen.generator.renderer(gpu=False, rows=1).draw(chosen.sample(2)))["image"]

    sizes = [32, 48] * 4
    with ThreadPoolExecutor(4) as threads:
        for size, image in zip(sizes, threads.map(draw, sizes), strict=True):
            assert np.array_equal(image, draw(size))


@pytest.mark.parametrize(
    ("visible", "ordinals", "software", "gpu", "chosen"),
    [
        ("2", [None, 0, None, None], [0, 0, 0, 1], True, 1),
        ("2", [1, 2, 0, None], [0, 0, 0, 1], True, 1),
        ("GPU-8f", [None, None, 0, None], [0, 0, 0, 1], True, 2),
        ("1,0", [1, 0, None], [0, 0, 1], True, 1),
        ("", [0, None], [0, 1], False, 1),
        ("0", [None], [1], True, 0),
        ("0", [None, 0], [0, 0], False, 1),
    ],
)
def test_egl_follows_cuda_and_otherwise_mesa(monkeypatch, visible, ordinals, software, gpu, chosen):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert choose_device(ordinals, software, gpu) == chosen


@pytest.mark.skipif(sys.platform != "linux", reason="hides EGL's drivers")
@pytest.mark.parametrize("workers", ["0", "1"])
def test_with_no_opengl_the_error_is_the_install_line(tmp_path, workers):
    command = [*TROMPE, "build", "slant", "--workers", workers, "--out", tmp_path / "data"]
    hidden = os.environ | {"__EGL_VENDOR_LIBRARY_DIRS": str(tmp_path)}
    done = subprocess.run(command, env=hidden, capture_output=True, text=True)
    assert done.returncode == 1
    assert "run `sudo " in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs a virtual screen")
def test_the_hidden_window_of_macos_and_windows_draws_the_same_images(tmp_path):
    program = """
from trompe.generators.slant.gl import context
context.HEADLESS = False
from tests.generators.slant.test_renderer import errors
print(max(errors("slant", fov=60, optical_slant=60)), context.shared_context(False).description)
"""
    environment = {key: value for key, value in os.environ.items() if key != "PYOPENGL_PLATFORM"}
    command = ["xvfb-run", "--auto-servernum", sys.executable, "-c", program]
    error, said = subprocess.check_output(command, env=environment, text=True).split(" ", 1)
    assert float(error) < 0.15
    assert "hidden window" in said
