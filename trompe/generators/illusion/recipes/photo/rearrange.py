"""Moves a photograph's patches until they form the shape, from coarse to fine.

In each round the picture is nudged towards the target, and every patch is then replaced by the
photograph's nearest one. What survives of the nudge is what the scene's own parts can form.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.photo.crop import Crop
from trompe.generators.illusion.recipes.photo.patches import PATCH, Costs, Field, search, vote
from trompe.generators.illusion.recipes.photo.target import Target, edges_of
from trompe.generators.illusion.visibility import Map, band, blurred


class Level(NamedTuple):
    side: int
    stride: int
    rounds: int


FORMING = (Level(64, 2, 8), Level(96, 2, 5), Level(128, 2, 3))
"""These decide the layout, which is therefore the same at every size."""
FINE_STRIDE = 4
REFINING = tuple(
    Level(side, FINE_STRIDE, rounds)
    for side, rounds in ((192, 2), (256, 2), (384, 1), (512, 1), (1024, 1))
)
FORMING_COSTS = Costs(height=150_000.0, reuse=2500.0, seam=400.0)
REFINING_COSTS = Costs(height=0.0, reuse=300.0, seam=60.0)
SOFT = np.array([1, 3, 6, 8, 8, 6, 3, 1], np.int32)
SHARP = np.array([1, 2, 12, 40, 40, 12, 2, 1], np.int32)

SHARE = 0.58
"""The share of the signal that rearranging aims for. Shading adds the rest."""
MAX_STEP = 280
"""The largest difference in grey levels that is sought between figure and ground, at signal 1."""
CALM_FROM = 2.0
"""The strength beyond which the scene's other edges are moved away too."""
FILL = 1.1
"""How hard the inside of the shape is nudged, beside its outline."""
FILL_CONTRAST = 4.0
"""The contrast that the inside aims for, as a multiple of the outline's."""
DRIFT = 0.6
"""How much of a drift from the scene's mean brightness each round undoes."""


def rearrange(
    crop: Crop, target: Target, signal: float, size: int, rng: np.random.Generator
) -> tuple[Pixels, Field]:
    """The crop at a height of `size` or more, and the field that forms the target out of it."""
    last = next(at for at, level in enumerate(REFINING) if level.side >= size)
    nudge, before = Nudge(crop.features(FORMING[0].side), target, signal), None
    for level in (*FORMING, *REFINING[: last + 1]):
        source, is_forming = crop.features(level.side), level in FORMING
        if before is None:
            field = _grid(level) + np.array([0, crop.start * level.side])
        else:
            field = _enlarged(field, before, level)
        field = np.clip(field.round(), 0, np.array(source.shape[:2]) - PATCH)
        field = field.astype(np.int32, order="C")
        reach = level.side if is_forming else 4 if level.side <= 256 else 1
        costs = FORMING_COSTS if is_forming else REFINING_COSTS
        for _ in range(level.rounds):
            picture = vote(source, field, level.stride, SOFT)
            if is_forming:
                nudge.apply(picture)
            search(picture, source, field, level.stride, reach, costs, rng.integers(2**63))
        before = level
    return source, field


class Nudge:
    """Pushes a picture towards the target: harder while its visibility is short, and else less."""

    def __init__(self, source: Pixels, target: Target, signal: float) -> None:
        self._target, self._signal = target, signal
        luminance = source[..., 0].astype(np.float64)
        # At this contrast the target would be as strong as all that is in the scene.
        self._full = float(band(luminance).std() / (target.band.std() + 1e-6))
        self._strength, self._mean = signal, float(luminance.mean())
        # Pushed beyond these, a shape would be made of the one darkest spot, over and over.
        self._darkest, self._lightest = np.percentile(luminance, [7, 95])
        self._texture = float(np.percentile(source[..., 3], 60))

    def apply(self, picture: Pixels) -> None:
        side, luminance = len(picture), picture[..., 0].astype(np.float64)
        lightness = self._target.at(side)
        short = SHARE * self._signal - self._target.visibility(luminance)
        self._strength = min(max(self._strength * (1 + short), 0.02), 3)
        contrast, limit = self._strength * self._full, MAX_STEP * self._signal
        inside = min(FILL_CONTRAST * contrast, limit) * lightness - luminance
        push = self._target.shortfall(luminance, min(contrast, limit))
        calming = min(max(self._strength - CALM_FROM, 0), 0.6) * self._signal
        push += calming * edges_of(min(contrast, limit) * lightness - luminance)
        push += FILL * self._signal * blurred(inside - inside.mean(), side / 10)
        push += DRIFT * (self._mean - luminance.mean())
        limits = np.minimum(luminance, self._darkest), np.maximum(luminance, self._lightest)
        picture[..., 0] = _rounded(np.clip(luminance + push, *limits))
        # Dark patches tend to be plain, and a shape made of them alone would be a silhouette.
        texture = picture[..., 3].astype(np.float64)
        lacking = np.maximum(self._texture - blurred(texture, side / 20), 0)
        picture[..., 3] = _rounded(texture + lacking * (1 - lightness))


def _rounded(levels: Map) -> Pixels:
    """Rounds just off 0.5, where values often fall and their last bit would decide the result."""
    return (levels + 0.4999).clip(0, 255).astype(np.uint8)


def stitch(source: Pixels, field: Field) -> tuple[NDArray[np.float32], Pixels]:
    """The picture in YCrCb, and how much its sources vary around each pixel.

    Detail comes from one patch at a time, so that it stays sharp. Only the tone beneath it is
    blended, which hides the seams.
    """
    scale = len(source) / 512
    picture, tone = vote(source, field, FINE_STRIDE, SHARP), blurred(source, 5 * scale)
    soft = blurred(source[..., 0].astype(np.float32), 3 * scale)
    slope = cv2.magnitude(cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1))
    tone[..., 3] = cv2.add(source[..., 3], cv2.convertScaleAbs(slope, alpha=2 * scale))
    tones = vote(tone, field, FINE_STRIDE, SHARP)
    stitched = picture.astype(np.float32) - tones + blurred(picture, 5 * scale)
    return np.ascontiguousarray(stitched[..., :3]), tones[..., 3]


def _grid(level: Level) -> NDArray[np.int64]:
    """The top and left of each patch of the picture."""
    starts = np.arange(0, level.side - PATCH + 1, level.stride)
    return np.stack(np.meshgrid(starts, starts, indexing="ij"), -1)


def _enlarged(field: Field, before: Level, level: Level) -> NDArray[np.float64]:
    """Each patch is moved as the nearest patch of the coarser level was."""
    grid, ratio = _grid(level), level.side / before.side
    centers = (grid[:, 0, 0] + PATCH / 2) / ratio
    nearest = np.clip(((centers - PATCH / 2) / before.stride).round(), 0, len(field) - 1)
    index = nearest.astype(int)
    return np.asarray(grid + ratio * (field - _grid(before))[index][:, index])
