"""Reads a user's picture as a square mask or photo."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from trompe.errors import InputError
from trompe.generators.base import Pixels
from trompe.generators.illusion.masks.regions import MIN_CONTRAST, Region, border
from trompe.generators.illusion.masks.tones import FAINT, Polarity, UnclearShapeError, shape_in
from trompe.generators.images import SIDE, on_white, open_picture
from trompe.io.png_format import grey_header

MASK_SIZE = SIDE
MAX_CLASS_IDS = 32  # more flat levels than these are a gradient


def read_mask(path: Path, polarity: Polarity = "auto") -> Pixels:
    """Finds the shape in a picture.

    Args:
        path: The picture's file.
        polarity: Whether the shape is the dark or the light part. "auto" assumes that the tone
            along the border is the background. Transparent pixels are always background.

    Returns:
        A square of MASK_SIZE pixels a side, with 0 for the shape and 255 for the background.

    Raises:
        InputError: If the file is unreadable or blank, or if its shape is ambiguous.

    Example:
        >>> read_mask(Path("masks/cat/tabby.png"), "dark")
    """
    image = open_picture(path)
    try:
        if path.suffix.lower() == ".png" and (shape := _segmented(image, polarity)) is not None:
            shape = ~shape if polarity == "dark" else shape
        else:
            shape = shape_in(image, polarity)
    except UnclearShapeError as error:
        raise InputError(f"{path} {error}.") from None
    if shape.all() or not shape.any():
        raise InputError(f"{path} is blank; draw the shape in black on white, or remove the file.")
    mask = shape.view(np.uint8) - np.uint8(1)  # 0 wraps around to 255
    return (
        mask if image.width == image.height else np.pad(mask, _margins(image), constant_values=255)
    )


def _segmented(image: Image.Image, polarity: Polarity) -> Region | None:
    """The non-zero pixels of a segmentation map, or None if the picture is not one."""
    if image.mode == "RGBA":
        return None
    values = np.asarray(image if image.mode == "L" else image.convert("L"))
    is_black = values.max() <= FAINT
    is_grey_on_black = image.mode == "L" and np.median(border(values)) == 0
    if not (is_black or (is_grey_on_black and polarity == "auto")):
        return None
    # Resizing has blurred the edges, so the ids are the values of the flat parts.
    coarse = values[::4, ::4]
    is_flat = cv2.morphologyEx(coarse, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    ids = np.flatnonzero(np.bincount(coarse[is_flat & (coarse > 0)])).tolist() or [values.max()]
    is_map = is_flat.mean() > 0.5 and len(ids) <= MAX_CLASS_IDS and ids[0] <= FAINT
    if is_map and values.min() and len(ids) > 1:
        raise UnclearShapeError("has class ids, but none is 0; save the background as 0")
    if is_map and not is_black:
        raise UnclearShapeError(
            "could be a map of class ids, or a picture with a black frame; save a map with one "
            "value for all of the shape, or set polarity for a picture"
        )
    return values > ids[0] // 2 if is_map else None


def read_photo(path: Path) -> Pixels:
    """The file in RGB over white, padded to a square of MASK_SIZE."""
    page = on_white(path)
    if all(np.ptp(np.asarray(band)) < 2 * MIN_CONTRAST for band in page.split()):
        raise InputError(f"{path} is blank on a white page; give it a background, or remove it.")
    margins = _margins(page)
    padded = np.pad(np.asarray(page), (*margins, (0, 0)), "edge")
    if page.width == page.height:
        return padded
    # An edge detector would see a flat margin as a frame, and repeated edge pixels as streaks.
    # So the margin starts with the repeated pixels and fades into a blur of them.
    ramp = np.pad(np.zeros((page.height, page.width), np.float32), margins, constant_values=1)
    ramp = np.asarray(np.clip(2 * cv2.blur(ramp, (17, 17)) - 1, 0, 1))
    blurred = cv2.blur(cv2.blur(padded, (65, 65)), (65, 65))
    return np.asarray(cv2.blendLinear(blurred, padded, ramp, 1 - ramp), np.uint8)


def mask_png(mask: Pixels) -> bytes:
    """A 1-bit PNG without metadata."""
    # Pillow packs bits slowly. PNG stores eight of them just as it stores one 8-bit grey pixel,
    # so we save the packed bytes as grey pixels and then correct the header's width and depth.
    file = io.BytesIO()
    Image.fromarray(np.packbits(mask > 127, axis=1)).save(file, "PNG")
    file.seek(0)
    file.write(grey_header(mask.shape[1], mask.shape[0], bits=1))
    return file.getvalue()


def _margins(image: Image.Image) -> list[tuple[int, int]]:
    spare = (MASK_SIZE - image.height, MASK_SIZE - image.width)
    return [(n // 2, n - n // 2) for n in spare]
