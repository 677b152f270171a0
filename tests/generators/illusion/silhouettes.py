"""Small illusion datasets that need no model."""

import io

import numpy as np
from PIL import Image, ImageDraw

import trompe

FEW = {"masks": "preset:IN/cat", "scenes": "Ocean", "scales": 1.0}


def build(out, preset="IN", **settings):
    return trompe.build(
        preset, out=out, **{"workers": 0, "recipe": "silhouette", "size": 32} | settings
    )


def pixels(cell):
    return np.asarray(Image.open(io.BytesIO(cell["bytes"])))


def polygon(path, sides=3):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("L", (200, 200), 255)
    ImageDraw.Draw(image).regular_polygon((100, 100, 80), sides, fill=0)
    image.save(path)
    return path
