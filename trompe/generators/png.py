"""Encodes pixels as PNG."""

import struct

import cv2
import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def row_png(pixels: NDArray[np.uint8 | np.uint16]) -> bytes:
    """A row's image. A grey one is as small as from `input_png`, in 60% of the time."""
    if pixels.ndim == 3:
        return input_png(pixels)
    height, width = pixels.shape
    # Each line starts with the number of its filter, and 0 is none.
    lines = np.zeros((height, 1 + width * pixels.itemsize), np.uint8)
    lines[:, 1:] = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).view(np.uint8)
    deflate = zlib_ng.compressobj(1, memLevel=9, strategy=zlib_ng.Z_RLE)
    chunks = (
        b"IHDR" + struct.pack(">IIB4x", width, height, 8 * pixels.itemsize),
        b"IDAT" + deflate.compress(lines.data) + deflate.flush(),
        b"IEND",
    )
    return SIGNATURE + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib_ng.crc32(chunk).to_bytes(4) for chunk in chunks
    )


def input_png(pixels: NDArray[np.uint8 | np.uint16]) -> bytes:
    """A picture that a dataset stores as an input. Keys hash these bytes, so they can't change."""
    if pixels.ndim == 3:
        return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
    # Images of flat grey compress better and faster without PNG's filters.
    unfiltered = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", pixels, unfiltered)[1].tobytes()
