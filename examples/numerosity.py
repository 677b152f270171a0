"""A generator: `trompe build numerosity --plugin examples/numerosity.py`."""

from typing import ClassVar

import cv2
import numpy as np

import trompe


@trompe.register
class Numerosity(trompe.Generator):
    """Discs to be counted, in random cells of a grid."""

    kind: ClassVar[str] = "numerosity"
    size: int = 200
    counts: list[int] = [1, 2, 3, 4, 5, 6, 7, 8]
    repeats: int = 10

    def columns(self):
        return [
            trompe.ID,
            trompe.Column(name="image", type="image", meaning="Black discs.", drawn=True),
            trompe.Column(name="count", type="int64", meaning="How many discs there are."),
            trompe.KEY,
        ]

    def factors(self):
        return {"count": self.counts}

    def splits(self):
        return {"test": self.repeats}

    def renderer(self, gpu, rows):
        return trompe.RowRenderer(self.draw)

    def draw(self, row, rng):
        image, cell = np.full((self.size, self.size), 255, np.uint8), self.size // 5
        for place in rng.choice(25, row["count"], replace=False):
            center = [cell * int(index) + cell // 2 for index in divmod(place, 5)]
            cv2.circle(image, center, int(rng.uniform(0.2, 0.4) * cell), 0, -1, cv2.LINE_AA)
        return {"image": image}
