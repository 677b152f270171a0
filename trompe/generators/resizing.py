"""Bicubic resizing that gives the same pixels as Pillow's, several times as fast.

A mask's pixels decide its rows' keys, so no other filter or rounding can be used, which rules out
OpenCV's. Pillow computes one pixel at a time. Here whole rows are summed, which vectorises.
"""

from functools import lru_cache

import cv2
import numba
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trompe.generators.base import Pixels

WEIGHT_BITS = 22
REDUCING_GAP = 2


def resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """The same as `image.resize(size, BICUBIC, reducing_gap=2)`, for mode L, RGB or RGBA."""
    # Pillow shrinks a very large image by a whole factor first, and a tall one in height first
    # (in some releases). Both round differently, so it keeps those images.
    is_large = any(old >= 2 * REDUCING_GAP * new for old, new in zip(image.size, size, strict=True))
    is_tall = image.height - size[1] > max(0, 2 * (image.width - size[0]))
    if is_large or is_tall:
        return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=REDUCING_GAP)
    # Premultiplied, the colours of transparent pixels don't bleed into their neighbours.
    source = image.convert("RGBa") if image.mode == "RGBA" else image
    pixels = np.asarray(source)
    columns = _with_height(np.asarray(cv2.transpose(pixels)), size[0])
    pixels = _with_height(np.asarray(cv2.transpose(columns)), size[1])
    result = Image.frombuffer(source.mode, size, pixels, "raw", source.mode, 0, 1)
    return result.convert("RGBA") if image.mode == "RGBA" else result


def _with_height(pixels: Pixels, height: int) -> Pixels:
    result = np.empty((height, *pixels.shape[1:]), np.uint8)
    rows, weights = _filter(len(pixels), height)
    _sum_rows(pixels.reshape(len(pixels), -1), rows, weights, result.reshape(height, -1))
    return result


@lru_cache(maxsize=64)
def _filter(old: int, new: int) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """For each new row, the old rows that it is a sum of, and their weights in fixed point."""
    stretch = max(old / new, 1)
    centres = (np.arange(new)[:, None] + 0.5) * (old / new)
    first, end = ((centres + side * stretch + 0.5).astype(int).clip(0, old) for side in (-2, 2))
    rows = first + np.arange((end - first).max())
    x = np.abs((rows - centres + 0.5) * (1 / stretch))
    # Keys' cubic with a = -0.5.
    weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, (((x - 5) * x + 8) * x - 4) * -0.5)
    weights *= (x < 2) & (rows < end)
    weights /= weights.cumsum(axis=1)[:, -1:]  # `sum` adds in another order, and rounds otherwise
    fixed = weights * 2**WEIGHT_BITS + np.copysign(0.5, weights)
    return rows.clip(max=old - 1), fixed.astype(np.int32)


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _sum_rows(
    pixels: Pixels, rows: NDArray[np.int64], weights: NDArray[np.int32], result: Pixels
) -> None:
    total = np.empty(pixels.shape[1], np.int32)
    for y in range(len(result)):
        total[:] = 2 ** (WEIGHT_BITS - 1)
        for tap in range(rows.shape[1]):
            row, weight = pixels[rows[y, tap]], weights[y, tap]
            for x in range(len(total)):
                total[x] += row[x] * weight
        for x in range(len(total)):
            result[y, x] = min(max(total[x] >> WEIGHT_BITS, 0), 255)
