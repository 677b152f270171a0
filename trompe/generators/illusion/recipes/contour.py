"""An outline of short strokes, among random strokes of the same density."""

from typing import Any, ClassVar, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.cues import OWN_METHOD, CueRecipe, orientation_maps
from trompe.generators.illusion.visibility import blurred
from trompe.registry import register

MIN_SPACING = 5.0
# As shares of the least distance between two strokes' centres.
LENGTH = 0.98
WIDTH = 0.15
STEP = 1.22
"""The distance between strokes on an outline. It makes them as dense as the random strokes."""
TRIES = 12
"""How many random positions are tried in each square whose side is that least distance."""
PAPER, INK = 190, 20


@register
class Contour(CueRecipe):
    kind: Literal["contour"]
    across: int = Field(52, ge=10, le=200)
    """How many strokes, end to end, would span the image. More makes them finer."""

    about: ClassVar[str] = (
        "**Shapes hidden in alignment.** Short strokes follow the shape's outline, among random "
        f"strokes of the same density. {OWN_METHOD}"
    )
    takes: ClassVar[dict[str, Any]] = {"signal": [0.4, 0.6, 0.8, 0.9, 1.0]}
    bytes_per_pixel: ClassVar[float] = 0.6
    signal_meaning: ClassVar[str] = (
        "How well the outline's strokes are aligned: each is turned by up to 90° × (1 − signal)."
    )
    visibility_meaning: ClassVar[str] = (
        "From -1 to 1: how well orientation along the mask's outline follows it."
    )

    def paint(self, control: Pixels, signal: float, rng: np.random.Generator) -> Pixels:
        from trompe.generators.illusion.recipes.marks import draw_marks, spaced  # imports numba

        size = len(control)
        spacing = self._spacing(size)
        on_outline, tangents = _along_outlines(control, STEP * spacing, rng)
        # Without the shift, their places alone would still trace the outline at a low signal.
        shifts, turns = (1 - signal) * rng.uniform(-1, 1, (2, len(tangents)))
        on_outline += _unit(tangents + np.pi / 2) * shifts[:, None] * spacing
        others = rng.uniform(0, size, (int(TRIES * (size / spacing) ** 2), 2))
        centers = np.concatenate([on_outline.clip(0, size), others])
        angles = np.concatenate([tangents + turns * np.pi / 2, rng.uniform(0, np.pi, len(others))])
        kept = spaced(centers, spacing, size)
        halves = _unit(angles[kept]) * (LENGTH - WIDTH) / 2 * spacing
        radii, ink = (
            np.full(len(halves), WIDTH / 2 * spacing),
            np.full((len(halves), 1), INK, float),
        )
        picture = np.full((size, size, 1), PAPER, np.uint8)
        draw_marks(picture, centers[kept], halves, radii, ink)
        return picture[..., 0]

    def visibility(self, picture: Pixels, control: Pixels) -> float:
        """The mean cosine of twice the angle between the outline and the strokes on it."""
        soft = blurred(control, self._spacing(len(control)) / 5)
        seen, wanted = orientation_maps(picture), orientation_maps(soft)
        agreement = sum(float((a * b).sum()) for a, b in zip(seen, wanted, strict=True))
        most = float((cv2.magnitude(*seen) * cv2.magnitude(*wanted)).sum())
        return round(agreement / most, 4) if most else 0.0

    def _spacing(self, size: int) -> float:
        """The least distance between two strokes' centres, in pixels."""
        return max(size / self.across, MIN_SPACING)


def _along_outlines(
    control: Pixels, step: float, rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Points about `step` pixels apart on the shapes' outlines, and the outline's angle at each."""
    is_shape = (control < 128).view(np.uint8)
    outlines, _ = cv2.findContours(is_shape, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    points, angles = [np.empty((0, 2))], [np.empty(0)]
    # The longest come first, and so keep their strokes where two outlines run close together.
    for outline in sorted(outlines, key=len, reverse=True):
        path = np.concatenate([outline[:, 0], outline[:1, 0]]) + 0.5
        lengths = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(path, axis=0).T))])
        if count := int(lengths[-1] / step):
            middles = (np.arange(count) + rng.random()) * lengths[-1] / count
            ends = (middles + np.array([[-0.4], [0.4]]) * step) % lengths[-1]
            start, end = np.stack([np.interp(ends, lengths, axis) for axis in path.T], -1)
            points.append((start + end) / 2)
            angles.append(np.arctan2(*(end - start).T[::-1]))
    return np.concatenate(points), np.concatenate(angles)


def _unit(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.stack([np.cos(angles), np.sin(angles)], -1)
