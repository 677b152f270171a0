"""Tells a picture's shape from its ground, by tone and colour."""

from functools import reduce
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trompe.errors import InputError
from trompe.generators.base import Pixels

# Grey levels.
MIN_CONTRAST = 16  # paper grain and JPEG noise stay below it
STEP = MIN_CONTRAST / 2  # the least change within REACH that makes an edge
PALE = 3 * MIN_CONTRAST  # shadows and watermarks stay below it

REACH = np.ones((9, 9), np.uint8)  # wider than the blur of an edge

Polarity = Literal["auto", "dark", "light"]
Region = NDArray[np.bool_]
Points = tuple[NDArray[np.int32], NDArray[np.int32]]
"""Rows and columns."""


class Ambiguous(InputError):
    """Either tone could be the shape."""


def shape_in(image: Image.Image, opaque: Region, polarity: Polarity, path: Path) -> Region:
    """A polarity other than "auto" parts two tones, and guesses at nothing more."""
    colours = np.atleast_3d(np.asarray(image))
    light = _brighter(np.asarray(image.convert("L")), opaque)
    outline, area = _outline(opaque), _area(opaque)
    _, _, width, height = cv2.boundingRect(opaque.view(np.uint8))
    # A cut-out has its own outline. A rectangle, even a rounded one, is a page with a shape on it.
    if area < 0.9 * width * height or not _is_whole(area, outline):
        if polarity == "light":
            return light if light.any() else opaque
        ink = opaque & (_distance(colours, np.full(3, 255)) > MIN_CONTRAST)
        is_badge = light.any() and _fills_its_hull(area, outline)
        # White is paper, unless it is most of the figure, like a white cat with black eyes.
        shape = ink if _area(ink) > (0 if is_badge else area / 3) else opaque
        return shape & ~_emblem(shape, colours) if polarity == "auto" else shape

    border, tone = _points(outline), polarity
    if polarity == "auto" and light.any():
        found = _polarity(light, opaque & ~light, border)
        # With clear margins, a dark page looks just like a dark icon with light details.
        if found is None or (found == "light" and (width, height) != image.size):
            raise Ambiguous(
                f"{path} could be a dark shape or a light one; "
                'set polarity = "dark" or "light", or add a margin of background.'
            )
        tone = found
    distance = _from_ground(colours, light if tone == "dark" else opaque & ~light, border)
    if not (shape := _brighter(distance, opaque)).any():
        return opaque
    is_uneven = np.mean(distance[border] > MIN_CONTRAST) > 0.1
    if is_uneven and _crispness(shape, _steps(distance)) < 0.75:
        raise InputError(f"{path} has shading that passes for its shape; even out its background.")
    if polarity != "auto":
        return shape
    emblem = _emblem(shape := _with_pale_parts(shape, distance, opaque, border), colours)
    rest = shape & ~emblem
    return emblem if emblem.any() and _is_paper(shape, colours[rest]) else rest


def _from_ground(colours: Pixels, ground: Region, border: Points) -> Pixels:
    """Distance in colour, not brightness: yellow is nearly as bright as white."""
    samples = colours[border][ground[border]] if ground[border].any() else colours[ground]
    return _distance(colours, np.median(samples if len(samples) else colours[border], axis=0))


def _polarity(light: Region, dark: Region, border: Points) -> Polarity | None:
    """The shape's tone, from which tone holds the border; None if neither does."""
    (y, x), is_light = border, light[border]
    share = is_light.mean()
    corners = sum(is_light[np.argmax(reach)] for reach in (x + y, x - y, y - x, -x - y))
    if (corners == 4 and share > 1 / 4) or (
        share > 2 / 3 and (corners >= 2 or _area(light) > _area(dark))
    ):
        return "dark"
    if (corners == 0 and share < 3 / 4) or (share < 1 / 3 and corners <= 2):
        if not is_light.any():
            return "light"
        # The gaps of a closely cropped black H or E pass for light shapes that all meet the border.
        count, parts = cv2.connectedComponents(light.view(np.uint8))
        return None if count - 1 == len(set(parts[border][is_light])) > 1 else "light"
    return None


def _with_pale_parts(shape: Region, distance: Pixels, opaque: Region, border: Points) -> Region:
    """One threshold gives the grey of a black and grey logo to the ground."""
    pale, least = opaque & ~shape & (distance > PALE), _area(shape) / 20
    if _area(pale) < least:
        return shape
    # What the shape encloses is a detail of it, and what isn't flat is the blur of an edge.
    outside, steps = opaque & ~_filled(shape), _steps(distance)
    flat = pale & outside & (steps < STEP / 2)
    is_backdrop = flat[border].mean() > 0.1 or _filled(flat)[shape].mean() > 0.9
    if _area(flat) < least or is_backdrop:
        return shape
    whole = shape | (outside & (distance > np.percentile(distance[flat], 10) / 2))
    return whole if _crispness(whole, steps) > 0.9 else shape


def _emblem(shape: Region, colours: Pixels) -> Region:
    """What is drawn on a plain disc or tile, which alone says nothing. Empty for other shapes."""
    outline, area, none = _outline(shape), _area(shape), np.zeros_like(shape)
    if not (_is_whole(area, outline) and _fills_its_hull(area, outline)):
        return none
    inner, core = _eroded(shape, 1), _eroded(shape, 3)
    if not core.any() or cv2.meanStdDev(colours, mask=inner.view(np.uint8))[1].max() < STEP:
        return none
    rim = _points(_outline(core))
    distance = _distance(colours, np.median(colours[rim], axis=0))
    emblem, steps = _brighter(distance, inner), _steps(distance)
    # A rim that isn't flat is only the blur of the shape's own edge.
    is_plain = emblem[rim].mean() < 0.15 and np.median(steps[rim]) < STEP
    return emblem if is_plain and emblem.any() and _crispness(emblem, steps) > 0.9 else none


def _is_paper(shape: Region, colours: Pixels) -> bool:
    """Whether it is a whitish rectangle, as a sheet on a desk is."""
    _, (width, height), _ = cv2.minAreaRect(_outline(shape))
    colour = np.median(colours, axis=0)
    is_whitish = colour.min() > 160 and np.ptp(colour) < PALE
    return bool(is_whitish and _area(shape) > 0.85 * width * height)


def _crispness(region: Region, steps: Pixels) -> float:
    """The share of its outline that lies on a step, and not on a slope."""
    y, x = _points(np.concatenate(_outlines(region)))
    inside = (np.minimum(y, x) > 0) & (y < len(steps) - 1) & (x < steps.shape[1] - 1)
    return float(np.mean(steps[y, x][inside] >= STEP)) if inside.any() else 1


def _steps(values: Pixels) -> Pixels:
    """How much the values vary around each pixel, grain aside."""
    return np.asarray(cv2.morphologyEx(cv2.blur(values, (5, 5)), cv2.MORPH_GRADIENT, REACH))


def _outlines(region: Region) -> list[NDArray[np.int32]]:
    found, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [np.asarray(outline, np.int32) for outline in found]


def _outline(region: Region) -> NDArray[np.int32]:
    return max(_outlines(region), key=len)


def _points(outline: NDArray[np.int32]) -> Points:
    return outline[:, 0, 1], outline[:, 0, 0]


def _area(region: Region) -> int:
    return int(np.count_nonzero(region))


def _is_whole(area: int, outline: NDArray[np.int32]) -> bool:
    """Whether nearly all of an area lies within one outline."""
    return cv2.contourArea(outline) + len(outline) > 0.97 * area


def _fills_its_hull(area: int, outline: NDArray[np.int32]) -> bool:
    return area > 0.97 * cv2.contourArea(cv2.convexHull(outline))


def _eroded(region: Region, times: int) -> Region:
    inner = cv2.erode(region.view(np.uint8), REACH, iterations=times, borderValue=(0,))
    return np.asarray(inner).view(bool)


def _filled(region: Region) -> Region:
    blank = np.zeros(region.shape, np.uint8)
    return np.asarray(cv2.drawContours(blank, _outlines(region), -1, (1,), cv2.FILLED)).view(bool)


def _distance(colours: Pixels, colour: NDArray[np.generic]) -> Pixels:
    """The largest difference from `colour` in any channel."""
    channels = zip(cv2.split(colours), colour.tolist(), strict=False)
    gaps = [cv2.absdiff(band, np.full_like(band, level)) for band, level in channels]
    return np.asarray(reduce(cv2.max, gaps), np.uint8)


def _brighter(values: Pixels, within: Region) -> Region:
    """The upper of Otsu's two classes `within` a region; empty if there is only one tone."""
    inside = values if within.all() else values[within]
    level, _ = cv2.threshold(inside, 0, 255, cv2.THRESH_OTSU)
    upper = within & (values > int(level))
    high, low = (cv2.mean(values, part.view(np.uint8))[0] for part in (upper, within & ~upper))
    is_split = high - low >= MIN_CONTRAST and inside.min() <= level
    return upper if is_split else np.zeros_like(upper)
