"""Encodes pixels as PNG. Keys and trials hash these bytes, so they must not change."""

import cv2
import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from trompe.io.png_format import chunk, grey_header

# libpng splits the compressed data into chunks of this size, and treats an image of up to twice
# as many bytes differently.
CHUNK_BYTES = 8192


def png(pixels: NDArray[np.uint8 | np.uint16]) -> bytes:
    """A grey or RGB image as a PNG file."""
    if pixels.ndim == 3:
        return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
    if pixels.dtype == np.uint8 and pixels.size > 2 * CHUNK_BYTES:
        return _grey_png(pixels)
    # Images of flat grey compress better and faster without PNG's filters.
    unfiltered = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", pixels, unfiltered)[1].tobytes()


def _grey_png(pixels: NDArray[np.uint8 | np.uint16]) -> bytes:
    """The same bytes as OpenCV's without filters, in two thirds of the time."""
    height, width = pixels.shape
    # Each line starts with the number of its filter, and 0 is none.
    lines = np.zeros((height, 1 + width), np.uint8)
    lines[:, 1:] = pixels
    deflate = zlib_ng.compressobj(1, strategy=zlib_ng.Z_RLE)
    data = deflate.compress(lines.data) + deflate.flush()
    parts = (chunk(b"IDAT", data[at : at + CHUNK_BYTES]) for at in range(0, len(data), CHUNK_BYTES))
    return b"".join([grey_header(width, height, 8), *parts, chunk(b"IEND")])
