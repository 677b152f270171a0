"""From a planned slant row to its pixels."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from trompe.dataset.columns import Row
from trompe.generators.base import Pixels
from trompe.generators.settings import Range, drawn_from
from trompe.generators.slant.cues import in_conflict
from trompe.generators.slant.gl.offscreen import ROWS_AT_ONCE, OffscreenRenderer
from trompe.generators.slant.maps import depth_and_normals, through_aperture
from trompe.generators.slant.patterns import Elements, Pattern
from trompe.generators.slant.settings import CUES, Geometry, SlantSettings
from trompe.generators.slant.surfaces import Curvature
from trompe.generators.slant.view import View, VisibleExtent
from trompe.io.batches import batched


class SlantRenderer:
    def __init__(self, settings: SlantSettings, gpu: bool) -> None:
        self._settings, self._offscreen = settings, OffscreenRenderer(settings.size, gpu)
        self._textures = {texture.label: texture for texture in settings.texture}
        self._view = lru_cache(4096)(settings.view)
        self._extent = lru_cache(4096)(self._new_extent)
        self._pattern = lru_cache(1)(self._new_pattern)  # the rows of a pair are neighbours
        self.environment = self._offscreen.environment

    def draw(self, rows: Sequence[Row]) -> Iterator[Row]:
        for some in batched(rows, ROWS_AT_ONCE):
            images = self._offscreen.draw_all([(self.view(row), self.pattern(row)) for row in some])
            yield from map(self._columns, some, images)

    def _columns(self, row: Row, image: Pixels) -> Row:
        image = self._textures[row["texture"]].toned(image)
        drawn: Row = {"image": through_aperture(image) if self.view(row).round else image}
        if self._settings.maps:
            drawn["depth"], drawn["normals"] = depth_and_normals(
                self.view(row), self._settings.size
            )
        return drawn

    def view(self, row: Row) -> View:
        """The view in which the elements are placed. It follows the density cue."""
        return self._view(row["geometry"], Curvature(row["curvature"]), "density")

    def pattern(self, row: Row) -> Pattern:
        geometry, curvature = row["geometry"], Curvature(row["curvature"])
        texture = self._textures[row["texture"]]
        levels = tuple((column.name, row[column.name]) for column in texture.factors())
        extent = self._extent(geometry, curvature, texture.fits_view())
        pattern = self._pattern(row["texture"], row["seed"], extent, levels)
        if not isinstance(pattern, Elements):
            return pattern
        if geometry.cues:
            pattern = in_conflict(pattern, *(self._view(geometry, curvature, cue) for cue in CUES))
        if coverage := self._settings.image_coverage:
            wanted = drawn_from(coverage, row["seed"], "image_coverage")
            if isinstance(coverage, Range) and curvature is Curvature.CONVEX:
                # The pair's draws then cancel, and can't correlate with its cues even by chance.
                wanted = coverage.min + coverage.max - wanted
            for _ in range(2):  # the first measurement is too low if elements overlap
                covered = 1 - self._offscreen.draw(self.view(row), pattern).mean() / 255
                pattern = pattern.scaled(math.sqrt(wanted / covered) if covered else 1)
        return pattern

    def _new_extent(self, geometry: Geometry, curvature: Curvature, alone: bool) -> VisibleExtent:
        """Both folds count, in the spec or not, so that leaving one out changes no pattern."""
        folds = () if alone else (Curvature.CONCAVE, Curvature.CONVEX)
        partners = (self._view(geometry, fold, "density") for fold in folds)
        extent = self._view(geometry, curvature, "density").extent(
            *(v for v in partners if not v.flaw())
        )
        if geometry.cues:  # elements may grow, and reach in from farther out
            extent = extent._replace(u=1.25 * extent.u, v=1.25 * extent.v)
        return extent if alone else extent._replace(area=0, perimeter=0)

    def _new_pattern(
        self, texture: str, seed: int, extent: VisibleExtent, levels: tuple[tuple[str, float], ...]
    ) -> Pattern:
        rng = np.random.Generator(np.random.PCG64(seed))
        return self._textures[texture].pattern(rng, extent, **dict(levels))
