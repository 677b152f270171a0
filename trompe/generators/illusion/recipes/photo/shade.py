"""Brings a rearranged picture to exactly its signal, with light and shadow that leave no stain.

A shadow is plausible on rocks and leaves, but is a stain on a clear sky. So every change of tone
is smoothed by weighted least squares (Farbman et al. 2008), stiffly where the photograph's patches
were plain. That also wipes out blotches that rearranging left there.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solveh_banded
from scipy.optimize import brentq

from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.photo.target import Target, shrunk
from trompe.generators.illusion.visibility import Map, blurred

SIDE = 96
"""The side of the small maps on which shading is computed, in pixels."""
PLAIN = 6.0
"""Patches that vary less than this count as plain, like a clear sky."""
STIFFNESS = (150.0, 4.0, 0.0)
"""How strongly shading is smoothed. Each value is tried until the picture reaches its signal."""
AMOUNTS = np.arange(-2, 6.01, 0.5)
MIN_SHADOW = 0.7
"""The least depth of the shadow at signal 1."""
MAX_STEP = 200
"""Grey levels between figure and ground at signal 1, beyond which shadow adds little."""
DARKEST = 26
"""Shadow goes no lower, and keeps most of the detail, so the scene still shows in the shape."""
MAX_BOOST, MAX_CALMING = 0.7, 0.7
MARGIN = 14
"""Grey levels beyond black and white, so that those can be shaded too."""
TOLERANCE = 0.03
REACHABLE = 0.9
"""A higher signal is approached as nearly as it can be without a stain."""


def shade(picture: NDArray[np.float32], variation: Pixels, target: Target, signal: float) -> Pixels:
    """Shades a YCrCb picture until its visibility equals `signal`, and returns it in RGB."""
    small = shrunk(picture, SIDE).astype(np.float64)
    plainness = 1 / (1 + (shrunk(variation.astype(np.float64), SIDE) / PLAIN) ** 8)
    lightness, luminance = target.at(SIDE), np.clip(small[..., 0], 0, 255)
    shadow = blurred(lightness, 0.9)
    odds = np.log((luminance + MARGIN) / (255 + MARGIN - luminance))
    scene = odds - target.step(odds) * lightness
    layers = np.dstack([small, shadow - shadow.mean(), scene - blurred(scene, 5)])
    # A unit of shadow is about 60 grey levels.
    least = MIN_SHADOW * signal**2
    most = least + 0.1 + max(MAX_STEP * signal - target.step(luminance), 0) / 60
    for stiffness in STIFFNESS:
        smooth = _smoothed(layers, stiffness * plainness)
        lighting = Lighting(smooth[..., 3], smooth[..., 4], least, most)
        gain, reached = _solved(np.clip(smooth[..., 0], 0, 255), lighting, target, signal)
        if reached > min(signal, REACHABLE) - TOLERANCE:
            break

    def enlarged(values: Map) -> NDArray[Any]:
        size = picture.shape[:2]
        return cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)

    grey, *chroma = cv2.split(picture + enlarged(smooth[..., :3] - small))
    tone = np.clip(blurred(grey, len(grey) / 170), 0, 255)
    lit = _lit(tone, enlarged(gain))
    change = (lit + MARGIN) / (tone + MARGIN)
    detail, saturation = (grey - tone) * np.clip(change, 0.6, 1.1), np.minimum(change, 1.15)
    channels = [lit + detail, *((channel - 128) * saturation + 128 for channel in chroma)]
    rounded = cv2.merge([cv2.convertScaleAbs(np.maximum(channel, 0)) for channel in channels])
    return np.asarray(cv2.cvtColor(rounded, cv2.COLOR_YCrCb2RGB), np.uint8)


class Lighting(NamedTuple):
    """Visibility can be changed by the shadow's depth, or by the contrast of the scene around it.

    The depth is kept from `least` to `most` where it can be. A fainter shadow would lose the
    shape's details in a calm scene, and a deeper one would be a silhouette in a busy scene.
    """

    shadow: Map
    clutter: Map
    """The scene's own changes of tone. Both maps are logarithms of a gain."""
    least: float
    most: float

    def gain(self, amount: float) -> Map:
        """The higher the amount, the higher the visibility."""
        least, most = self.least, self.most
        amounts, depths, contrasts = zip(
            (least - 2, -1, MAX_BOOST),
            (least - 1, least, MAX_BOOST),
            (least, least, 0),
            (most, most, 0),
            (most + 1.5, most + 0.6, -MAX_CALMING),
            (most + 4, most + 2, -MAX_CALMING),
            strict=True,
        )
        depth, contrast = (np.interp(amount, amounts, values) for values in (depths, contrasts))
        return np.asarray(np.exp(depth * self.shadow + contrast * self.clutter))


def _solved(luminance: Map, lighting: Lighting, target: Target, signal: float) -> tuple[Map, float]:
    """The gain at each pixel that gives the signal, or comes nearest, and its visibility."""

    def excess(amount: float) -> float:
        return target.visibility(_lit(luminance, lighting.gain(amount))) - signal

    amount = _first_root(excess)
    return lighting.gain(amount), signal + excess(amount)


def _first_root(excess: Callable[[float], float]) -> float:
    """The least amount that reaches the signal. Too much shading lowers visibility again."""
    values: list[float] = []
    for at, amount in enumerate(AMOUNTS):
        values.append(excess(amount))
        if values[-1] >= 0:
            return float(brentq(excess, AMOUNTS[at - 1], amount, xtol=1e-4) if at else amount)
    return float(AMOUNTS[np.argmax(values)])


def _lit(grey: NDArray[Any], gain: NDArray[Any]) -> NDArray[Any]:
    """Multiplies the odds of light to dark, which unlike the level itself seldom clips."""
    light = (grey + MARGIN) * gain
    lit = (255 + 2 * MARGIN) * light / (light + 255 + MARGIN - grey) - MARGIN
    return np.asarray(np.clip(lit, np.minimum(grey, DARKEST), 255))


def _smoothed(layers: Map, stiffness: Map) -> Map:
    """The nearest layers to these, if neighbours are tied by springs of that stiffness."""
    across = np.pad(np.minimum(stiffness[:, 1:], stiffness[:, :-1]), ((0, 0), (0, 1))).ravel()
    down = np.pad(np.minimum(stiffness[1:], stiffness[:-1]), ((0, 1), (0, 0))).ravel()
    bands = np.zeros((SIDE + 1, SIDE * SIDE), order="F")
    bands[0] = 1 + across + np.roll(across, 1) + down + np.roll(down, SIDE)
    bands[1], bands[SIDE] = -across, -down
    columns = layers.reshape(SIDE * SIDE, -1)
    solved = solveh_banded(bands, columns, lower=True, overwrite_ab=True, check_finite=False)
    return np.asarray(solved).reshape(layers.shape)
