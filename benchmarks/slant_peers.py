"""Two plain ways to make the slant stimuli, written as a researcher would write them first."""

import io
import math
import os
import tempfile

import numpy as np
from PIL import Image, ImageDraw

SIZE = 256
RADIUS = 0.06


def conditions(count):
    """Pairs of (fov, optical slant), from all over the design."""
    grid = [(fov, slant) for fov in np.linspace(5, 60, 10) for slant in np.linspace(25, 60, 10)]
    return [grid[number * 37 % len(grid)] for number in range(count // 2)]


def dots(rng):
    centers = np.empty((0, 2))
    for point in rng.uniform(-1, 1, (10_000, 2)):
        if (((centers - point) ** 2).sum(1) > 4 * RADIUS**2).all():
            centers = np.vstack([centers, point])
    return centers


def ray_caster(count):
    """One ray a pixel, and one pass over the image a dot."""
    rng = np.random.default_rng(0)
    x, y = np.meshgrid(np.linspace(-1, 1, SIZE), np.linspace(-1, 1, SIZE))
    for fov, optical in conditions(count):
        centers, spread = dots(rng), math.tan(math.radians(fov / 2))
        for sign in (-1, 1):
            slant = math.radians(optical - sign * fov / 4)
            to_fold = math.cos(slant) / spread - sign * math.sin(slant)
            depth = to_fold / (1 - sign * np.abs(x) * spread * math.tan(slant))
            u, v = depth * x * spread / math.cos(slant), depth * y * spread
            white = np.ones((SIZE, SIZE), bool)
            for cu, cv in centers:
                white &= (u - cu) ** 2 + (v - cv) ** 2 > RADIUS**2
            Image.fromarray(white).convert("L").save(io.BytesIO(), "PNG")


def textured_rows(count):
    os.environ["PYOPENGL_PLATFORM"] = "egl"
    import pyrender

    from trompe.generators.slant.gl.context import mend_pyopengl

    mend_pyopengl()
    np.infty = np.inf  # which pyrender's own pass still uses
    rng, renderer = np.random.default_rng(0), pyrender.OffscreenRenderer(SIZE, SIZE)
    uv = np.array([(u, v) for u in (-1, 0, 1) for v in (-1, 1)], float)
    for fov, optical in conditions(count):
        sheet = Image.new("RGB", (1024, 1024), "white")
        for center in (dots(rng) + 1) * 512:
            ImageDraw.Draw(sheet).circle(center.tolist(), RADIUS * 512, "black")
        for sign in (-1, 1):
            slant = math.radians(optical - sign * fov / 4)
            height = sign * (1 - np.abs(uv[:, 0])) * math.sin(slant)
            faces = pyrender.Primitive(
                np.column_stack([uv[:, 0] * math.cos(slant), uv[:, 1], height]),
                texcoord_0=(uv + 1) / 2,
                indices=[[0, 2, 1], [1, 2, 3], [2, 4, 3], [3, 4, 5]],
                material=pyrender.MetallicRoughnessMaterial(baseColorTexture=np.array(sheet)),
            )
            scene, eye = pyrender.Scene(), np.eye(4)
            eye[2, 3] = math.cos(slant) / math.tan(math.radians(fov / 2))
            scene.add(pyrender.Mesh([faces]))
            scene.add(pyrender.PerspectiveCamera(math.radians(fov)), pose=eye)
            colour, _ = renderer.render(scene, pyrender.RenderFlags.FLAT)
            yield {"image": Image.fromarray(colour), "signed_slant": sign * math.degrees(slant)}


def texture_mapped(count):
    """A 1024 px texture through pyrender's own pass, into `Dataset.from_generator`."""
    import datasets

    datasets.disable_progress_bars()
    with tempfile.TemporaryDirectory() as cache:
        datasets.Dataset.from_generator(textured_rows, gen_kwargs={"count": count}, cache_dir=cache)
