"""From a planned pair to its pixels."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from trompe.dataset.columns import Row
from trompe.generators.base import Pixels
from trompe.generators.settings import drawn_from
from trompe.generators.slant.gl.offscreen import ROWS_AT_ONCE, OffscreenRenderer
from trompe.generators.slant.maps import SURROUND
from trompe.generators.slant.patterns import Elements
from trompe.generators.slant.textures.dots import Dots
from trompe.generators.slant.view import View
from trompe.generators.slant_pairs.settings import SIDES, PairSettings
from trompe.io.batches import batched
from trompe.io.hashing import derive_seed


class PairRenderer:
    def __init__(self, settings: PairSettings, gpu: bool) -> None:
        self._settings, self._offscreen = settings, OffscreenRenderer(settings.size, gpu)
        self._view = lru_cache(4096)(settings.view)
        self._extent = lru_cache(4096)(View.extent)
        self.environment = self._offscreen.environment

    def draw(self, rows: Sequence[Row]) -> Iterator[Row]:
        size = self._settings.size
        gap = np.full((size, size - 2 * self._settings.window_width), SURROUND, np.uint8)
        for some in batched(rows, ROWS_AT_ONCE):
            sides = [(row, side) for row in some for side in SIDES]
            planes = self._offscreen.draw_all([self._scene(row, side) for row, side in sides])
            windows = [self._window(*at, plane) for at, plane in zip(sides, planes, strict=True)]
            yield from ({"image": np.hstack([a, gap, b])} for a, b in batched(windows, 2))

    def _scene(self, row: Row, side: str) -> tuple[View, Elements]:
        view = self._view(row[f"{side}_slant"])
        count, coverage = self._values(row, side, "count", "coverage")
        rng = np.random.Generator(np.random.PCG64(derive_seed(row["seed"], side, row["steeper"])))
        return view, Dots(count=count, coverage=coverage).pattern(rng, self._extent(view))

    def _window(self, row: Row, side: str, plane: Pixels) -> Pixels:
        dark, light = self._values(row, side, "dot_grey", "background_grey")
        margin = (self._settings.size - self._settings.window_width) // 2
        toned = cv2.convertScaleAbs(plane[:, margin:-margin], alpha=(light - dark) / 255, beta=dark)
        return np.asarray(toned, np.uint8)

    def _values(self, row: Row, side: str, *keys: str) -> list[float]:
        """These stay on their side when the slants swap, so they are right in one row of two."""
        return [drawn_from(getattr(self._settings, key), row["seed"], side, key) for key in keys]
