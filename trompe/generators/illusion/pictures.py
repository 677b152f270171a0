"""Finds the shape in a user's picture, and squares it as a mask or a photo."""

import io
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trompe.errors import InputError
from trompe.generators.base import Pixels
from trompe.generators.pictures import SIDE, on_white, open_picture

MASK_SIZE = SIDE
MIN_CONTRAST = 16  # grey levels; paper grain and JPEG noise stay below it

Polarity = Literal["auto", "dark", "light"]
Region = NDArray[np.bool_]


class Ambiguous(InputError):
    """Either tone could be the shape."""


def read_mask(path: Path, polarity: Polarity = "auto") -> Pixels:
    """The file's shape as 0 on a ground of 255, padded to a square of MASK_SIZE.

    `polarity` says whether the shape is the dark or the light part; "auto" takes the tone around
    the border for the ground. Transparent pixels are ground under every polarity.
    """
    image = open_picture(path)
    opaque = np.ones((image.height, image.width), bool)
    if image.mode == "RGBA":
        alpha = np.asarray(image.getchannel("A"))
        if alpha.min() <= alpha.max() // 2:
            opaque = alpha > alpha.max() // 2
        image = image.convert("RGB")
    shape = _shape(image, opaque, polarity, path) if opaque.any() else opaque
    if shape.all() or not shape.any():
        raise InputError(f"{path} is blank; draw the shape in black on white, or remove the file.")
    return np.pad(np.uint8(255) * ~shape, _margins(image), constant_values=255)


def read_photo(path: Path) -> Pixels:
    """The file in RGB over white, padded to a square of MASK_SIZE."""
    page = on_white(path)
    if all(np.ptp(np.asarray(band)) < 2 * MIN_CONTRAST for band in page.split()):
        raise InputError(f"{path} is blank on a white page; give it a background, or remove it.")
    margins = _margins(page)
    padded = np.pad(np.asarray(page), (*margins, (0, 0)), "edge")
    if page.width == page.height:
        return padded
    # To an edge detector a flat margin is a frame and repeated pixels are streaks, so the
    # repeats fade into their own blur.
    ramp = np.pad(np.zeros((page.height, page.width), np.float32), margins, constant_values=1)
    ramp = np.asarray(np.clip(2 * cv2.blur(ramp, (17, 17)) - 1, 0, 1))
    blurred = cv2.blur(cv2.blur(padded, (65, 65)), (65, 65))
    return np.asarray(cv2.blendLinear(blurred, padded, ramp, 1 - ramp), np.uint8)


def mask_png(mask: Pixels) -> bytes:
    """A 1-bit PNG without metadata."""
    file = io.BytesIO()
    Image.fromarray(mask > 127).save(file, "PNG")
    return file.getvalue()


def _margins(image: Image.Image) -> list[tuple[int, int]]:
    spare = (MASK_SIZE - image.height, MASK_SIZE - image.width)
    return [(n // 2, n - n // 2) for n in spare]


def _shape(image: Image.Image, opaque: Region, polarity: Polarity, path: Path) -> Region:
    colours = np.atleast_3d(np.asarray(image))
    light = _brighter(np.asarray(image.convert("L")), opaque)
    outlines, _ = cv2.findContours(opaque.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = max(outlines, key=len)
    x, y = outline[:, 0].T
    _, _, width, height = cv2.boundingRect(opaque.view(np.uint8))
    area = np.count_nonzero(opaque)

    # A cut-out has its own outline. A rectangle, even a rounded one, is a page with a shape on it.
    if area < 0.9 * width * height:
        if polarity == "light":
            return light if light.any() else opaque
        ink = opaque & (_distance(colours, np.full(3, 255)) > MIN_CONTRAST)
        is_badge = light.any() and area > 0.97 * cv2.contourArea(cv2.convexHull(outline))
        # White is paper, unless it is most of the figure, like a white cat with black eyes.
        return ink if np.count_nonzero(ink) > (0 if is_badge else area / 3) else opaque

    if polarity == "auto" and light.any():
        has_margins = (width, height) != image.size
        found = _polarity(light, opaque & ~light, x, y)
        # With clear margins, a dark page looks just like a dark icon with light details.
        if found is None or (found == "light" and has_margins):
            raise Ambiguous(
                f"{path} could be a dark shape or a light one; "
                'set polarity = "dark" or "light", or add a margin of background.'
            )
        polarity = found
    ground = light if polarity == "dark" else opaque & ~light
    on_ground = ground[y, x]
    samples = colours[y[on_ground], x[on_ground]] if on_ground.any() else colours[ground]
    if not len(samples):
        samples = colours[y, x]
    # Distance in colour, not brightness: yellow is nearly as bright as white.
    shape = _brighter(_distance(colours, np.median(samples, axis=0)), opaque)
    return shape if shape.any() else opaque


def _polarity(
    light: Region, dark: Region, x: NDArray[np.int32], y: NDArray[np.int32]
) -> Polarity | None:
    """The shape's tone, from which tone holds the border at `x`, `y`; None if neither does."""
    border = light[y, x]
    share = border.mean()
    corners = sum(border[np.argmax(reach)] for reach in (x + y, x - y, y - x, -x - y))
    if (corners == 4 and share > 1 / 4) or (
        share > 2 / 3 and (corners >= 2 or np.count_nonzero(light) > np.count_nonzero(dark))
    ):
        return "dark"
    if (corners == 0 and share < 3 / 4) or (share < 1 / 3 and corners <= 2):
        if not border.any():
            return "light"
        # The gaps of a closely cropped black H or E pass for light shapes that all meet the border.
        count, parts = cv2.connectedComponents(light.view(np.uint8))
        return None if count - 1 == len(set(parts[y, x][border])) > 1 else "light"
    return None


def _distance(colours: Pixels, colour: NDArray[np.generic]) -> Pixels:
    """The largest difference from `colour` in any channel."""
    channels = zip(cv2.split(colours), colour.tolist(), strict=False)
    gaps = [cv2.absdiff(band, np.full_like(band, level)) for band, level in channels]
    return np.asarray(np.maximum.reduce(gaps), np.uint8)


def _brighter(values: Pixels, within: Region) -> Region:
    """The upper of Otsu's two classes `within` a region; empty if there is only one tone."""
    inside = values if within.all() else values[within]
    level, _ = cv2.threshold(inside, 0, 255, cv2.THRESH_OTSU)
    upper = within & (values > int(level))
    high, low = (cv2.mean(values, part.view(np.uint8))[0] for part in (upper, within & ~upper))
    is_split = high - low >= MIN_CONTRAST and inside.min() <= level
    return upper if is_split else np.zeros_like(upper)
