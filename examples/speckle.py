"""A recipe: `trompe build IN_plate --plugin examples/speckle.py --set recipe=speckle`."""

from typing import Literal

import numpy as np

import trompe


@trompe.register
class Speckle(trompe.Recipe):
    """Black and white noise, in which the shape has more black pixels than the ground."""

    kind: Literal["speckle"] = "speckle"

    def painter(self, setup, gpu, rows):
        def paint(row, control, rng):
            inside = control < 128
            black = rng.random(control.shape) < 0.5 + 0.5 * row["signal"] * inside
            return np.where(black, 0, 255).astype(np.uint8)

        return trompe.RowPainter(paint)
