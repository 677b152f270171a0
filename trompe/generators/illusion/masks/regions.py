"""Measures regions of a picture. A region is a boolean array."""

from functools import reduce
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from trompe.generators.base import Pixels

Region = NDArray[np.bool_]

MIN_CONTRAST = 16  # grey levels; paper grain and JPEG noise stay below it


def area(region: Region) -> int:
    return int(np.count_nonzero(region))


def box(region: Region) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def border(values: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def filled(region: Region) -> Region:
    """The region with its holes filled."""
    blank = np.zeros(region.shape, np.uint8)
    return np.asarray(cv2.drawContours(blank, _outlines(region), -1, (1,), cv2.FILLED)).view(bool)


def _hull(region: Region) -> NDArray[Any]:
    return cv2.convexHull(np.concatenate(_outlines(region)))


def _outlines(region: Region) -> list[NDArray[Any]]:
    return list(
        cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    )


def eroded(region: Region, pixels: int) -> Region:
    square = np.ones((2 * pixels + 1,) * 2, np.uint8)
    return np.asarray(cv2.erode(region.view(np.uint8), square, borderValue=(0,))).view(bool)


def outline(region: Region) -> Region:
    return region & ~eroded(region, 1)


def distance(colours: Pixels, colour: ArrayLike) -> Pixels:
    """The largest difference from `colour` in any channel."""
    scalar = np.zeros(4)  # OpenCV's form of a colour
    scalar[: colours.shape[2]] = np.asarray(colour, int)
    gaps = np.asarray(cv2.absdiff(colours, scalar), np.uint8)
    return gaps if gaps.ndim == 2 else np.asarray(reduce(cv2.max, cv2.split(gaps)), np.uint8)


def local_contrast(values: Pixels) -> Pixels:
    """The range of the values around each pixel, after a blur that removes grain."""
    reach = np.ones((9, 9), np.uint8)
    return np.asarray(cv2.morphologyEx(cv2.blur(values, (5, 5)), cv2.MORPH_GRADIENT, reach))


def histogram(values: Pixels) -> NDArray[np.float64]:
    """How many of the values are at each of the 256 levels."""
    # Most of a mask is pure black or white, which is much faster to count eight pixels at a time.
    flat, end = values.ravel(), values.size // 8 * 8
    words = flat[:end].view(np.int64)
    is_black, is_white = words == 0, words == -1
    rest = np.concatenate([words[~(is_black | is_white)].view(np.uint8), flat[end:]])
    counts = np.zeros(256)
    counts[0], counts[255] = 8 * area(is_black), 8 * area(is_white)
    return counts + cv2.calcHist([rest[None]], [0], None, [256], [0, 256]).ravel()


def above_threshold(
    values: Pixels, within: Region | None = None, contrast: int = MIN_CONTRAST
) -> Region:
    """The pixels above Otsu's threshold. Empty unless the classes' means are `contrast` apart."""
    counts = histogram(values if within is None else values[within])
    below, sums = counts.cumsum(), (counts * np.arange(256)).cumsum()
    above = below[-1] - below
    gaps = (sums[-1] - sums) / above.clip(1) - sums / below.clip(1)
    level = int(np.argmax(below * above * gaps**2))
    if not below[level] * above[level] or gaps[level] < contrast:
        return np.zeros(values.shape, bool)
    return values > level if within is None else within & (values > level)


def is_crisp(region: Region, values: Pixels, within: Region | None = None) -> bool:
    """Whether the region's outline follows sharp edges in the values, rather than shading."""
    edge = outline(region) if within is None else outline(region) & within
    along = local_contrast(values)[1:-1, 1:-1][edge[1:-1, 1:-1]]
    return bool(len(along) and np.mean(along >= MIN_CONTRAST / 2) > 0.85)


def is_plain(region: Region) -> bool:
    """Whether the region is convex and has no large holes."""
    size = cv2.contourArea(_hull(region))
    return area(filled(region)) > 0.97 * size and area(region) > 0.8 * size


def is_symmetric(region: Region) -> bool:
    """Whether the region looks the same upside down, as a disc or a tile does."""
    part = region[box(region)]
    return area(part & part[::-1, ::-1]) > 0.97 * area(part)


def quadrilateral_area(region: Region) -> float:
    """The area of the region's convex hull if it has four sharp corners, and otherwise 0."""
    hull = _hull(region)
    size, corners = cv2.contourArea(hull), cv2.approxPolyDP(hull, max(region.shape) / 100, True)
    return size if len(corners) == 4 and cv2.contourArea(corners) > 0.98 * size else 0
