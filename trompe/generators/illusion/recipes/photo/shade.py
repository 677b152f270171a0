"""Brings a rearranged picture to exactly its signal, with light and shadow that leave no stain.

A shadow is plausible on rocks and leaves, but is a stain on a clear sky. So every change of tone
is smoothed by weighted least squares (Farbman et al. 2008), stiffly where the photograph's patches
were plain. That also wipes out blotches that rearranging left there.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solveh_banded
from scipy.optimize import brentq

from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.photo.target import Target, shrunk
from trompe.generators.illusion.visibility import Map, band, blurred

SIDE = 96
"""Of the maps on which shading is worked out."""
PLAIN = 6.0
"""Patches that vary less than this are like a sky."""
STIFFNESS = (150.0, 4.0, 0.0)
"""The later ones serve only if the picture can't reach its signal with the first."""
AMOUNTS = np.arange(-1.5, 3.01, 0.25)
WASH = 0.5
"""Light so broad that it has no outline. It helps the shape to hold together."""
MIN_CONTRAST, MAX_BOOST = 16.0, 1.0
"""A flat scene is given more contrast, or the same visibility would be a far fainter shape."""
MARGIN = 20
"""Grey levels beyond black and white, so that those can be shaded too."""
TOLERANCE = 0.03
REACHABLE = 0.9
"""A higher signal is approached as nearly as it can be without a stain."""


def shade(picture: NDArray[np.float32], variation: Pixels, target: Target, signal: float) -> Pixels:
    """The picture, which is in YCrCb, shaded and in RGB."""
    small = shrunk(picture, SIDE).astype(np.float64)
    plainness = 1 / (1 + (shrunk(variation.astype(np.float64), SIDE) / PLAIN) ** 4)
    lightness, luminance = target.at(SIDE), np.clip(small[..., 0], 0, 255)
    contrast = max(2 * float(luminance.std()), 1)
    shadow = blurred(lightness, 0.6) - lightness.mean()
    shadow += 0.3 * target.shortfall(luminance, contrast) / contrast
    odds = np.log((luminance + MARGIN) / (255 + MARGIN - luminance))
    layers = np.dstack([small, shadow, blurred(odds, 0.8) - blurred(odds, 8)])
    wash = WASH * signal * (blurred(lightness, SIDE / 16) - lightness.mean())
    boost = min(max(MIN_CONTRAST / (band(luminance).std() + 1e-6) - 1, 0), MAX_BOOST)
    for stiffness in STIFFNESS:
        smooth = _smoothed(layers, stiffness * plainness)
        gain, reached = _solved(
            smooth[..., 0],
            wash + boost * smooth[..., 4],
            smooth[..., 3],
            smooth[..., 4],
            target,
            signal,
        )
        if reached > min(signal, REACHABLE) - TOLERANCE:
            break

    def enlarged(values: Map) -> NDArray[Any]:
        return cv2.resize(np.float32(values), picture.shape[:2], interpolation=cv2.INTER_CUBIC)  # type: ignore[call-overload, no-any-return]

    grey, *chroma = cv2.split(picture + enlarged(smooth[..., :3] - small))
    grey = np.clip(grey, 0, 255)
    lit = _lit(grey, enlarged(gain))
    saturation = np.minimum((lit + MARGIN) / (grey + MARGIN), 1.15)
    channels = [lit, *((channel - 128) * saturation + 128 for channel in chroma)]
    rounded = cv2.merge([cv2.convertScaleAbs(np.maximum(channel, 0)) for channel in channels])
    return np.asarray(cv2.cvtColor(rounded, cv2.COLOR_YCrCb2RGB), np.uint8)


def _solved(
    luminance: Map, wash: Map, shadow: Map, clutter: Map, target: Target, signal: float
) -> tuple[Map, float]:
    """The gain at each pixel that gives the signal, or comes nearest, and its visibility."""
    luminance = np.clip(luminance, 0, 255)

    def gain(amount: float) -> Map:
        # A deep shadow would turn black, so beyond some depth the scene is calmed as well.
        calming = 0.75 * min(max((amount - 0.7) / 2, 0), 1)
        return np.asarray(np.exp(wash + amount * shadow - calming * clutter))

    def excess(amount: float) -> float:
        return target.visibility(np.clip(_lit(luminance, gain(amount)), 0, 255)) - signal

    amount = _first_root(excess)
    return gain(amount), signal + excess(amount)


def _first_root(excess: Callable[[float], float]) -> float:
    """Too much shading lowers visibility again, so the search goes upwards."""
    values: list[float] = []
    for at, amount in enumerate(AMOUNTS):
        values.append(excess(amount))
        if values[-1] >= 0:
            return float(brentq(excess, AMOUNTS[at - 1], amount, xtol=1e-4) if at else amount)
    return float(AMOUNTS[np.argmax(values)])


def _lit(grey: NDArray[Any], gain: NDArray[Any]) -> NDArray[Any]:
    """Multiplies the odds of light to dark, which unlike the level itself seldom clips."""
    light = (grey + MARGIN) * gain
    return (255 + 2 * MARGIN) * light / (light + 255 + MARGIN - grey) - MARGIN  # type: ignore[no-any-return]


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
