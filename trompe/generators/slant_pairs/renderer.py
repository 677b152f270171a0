"""From a planned pair to its pixels."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from trompe.dataset.columns import Row
from trompe.generators.base import Pixels
from trompe.generators.settings import drawn_from
from trompe.generators.slant.gl.offscreen import OffscreenRenderer
from trompe.generators.slant.maps import SURROUND
from trompe.generators.slant.textures.dots import Dots
from trompe.generators.slant_pairs.settings import SIDES, PairSettings
from trompe.io.hashing import derive_seed


class PairRenderer:
    def __init__(self, settings: PairSettings, gpu: bool) -> None:
        self._settings, self._offscreen = settings, OffscreenRenderer(settings.size, gpu)
        self._view = lru_cache(4096)(settings.view)
        self.environment = self._offscreen.environment

    def draw(self, rows: Sequence[Row]) -> Iterator[Row]:
        size = self._settings.size
        gap = np.full((size, size - 2 * self._settings.window_width), SURROUND, np.uint8)
        for row in rows:
            left, right = (self._draw_side(row, side) for side in SIDES)
            yield {"image": np.hstack([left, gap, right])}

    def _draw_side(self, row: Row, side: str) -> Pixels:
        settings, view = self._settings, self._view(row[f"{side}_slant"])
        # These stay on their side when the slants swap, so they are right in one row of the two.
        count, coverage, dark, light = (
            drawn_from(getattr(settings, key), row["seed"], side, key)
            for key in ("count", "coverage", "dot_grey", "background_grey")
        )
        rng = np.random.Generator(np.random.PCG64(derive_seed(row["seed"], side, row["steeper"])))
        dots = Dots(count=count, coverage=coverage).pattern(rng, view.extent())
        margin = (settings.size - settings.window_width) // 2
        window = self._offscreen.draw(view, dots)[:, margin:-margin]
        toned = cv2.convertScaleAbs(window, alpha=(light - dark) / 255, beta=dark)
        return np.asarray(toned, np.uint8)
