"""What a trivial observer can see of an image."""

import io
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Grey = NDArray[np.uint8]
Features = dict[str, list[float]]


def grey_of(content: bytes) -> Grey:
    return np.asarray(Image.open(io.BytesIO(content)).convert("L"))


def of_texture(grey: Grey) -> Features:
    dark = grey < 128
    rim = max(1, len(grey) // 64)
    borders = (grey[:rim], grey[-rim:], grey[:, :rim], grey[:, -rim:])
    edges = [dark[:-1, 1:] != dark[:-1, :-1], dark[1:, :-1] != dark[:-1, :-1]]
    middle = [slice(3 * side // 8, 5 * side // 8) for side in grey.shape]
    # A fold is symmetric, so bands are taken with their mirror images.
    bands = [np.array_split(e.mean(0) + e.mean(0)[::-1], 8)[:4] for e in edges]
    return {
        "luminance": [grey.mean()],
        "element count": [
            cv2.connectedComponents(tone.view(np.uint8), connectivity=4)[0]
            for tone in (dark, ~dark)
        ],
        "borders": [border.mean() for border in borders],
        "central edges": [np.log(e[middle[0], middle[1]].mean() + 1e-3) for e in edges],
        "edges by band": [np.log(band.mean() + 1e-3) for some in bands for band in some],
    }


def of_illusion(grey: Grey, mask: bytes | None) -> Features:
    small = cv2.resize(grey, (16, 16), interpolation=cv2.INTER_AREA)
    seen = {
        "luminance": [grey.mean()],
        "thresholded luminance": (small < small.mean()).ravel().tolist(),
    }
    return seen if mask is None else seen | {"mask area": [_area(mask)]}


@lru_cache(16)
def _area(mask: bytes) -> float:
    """Neighbouring rows mostly have one mask."""
    return float((grey_of(mask) < 128).mean())
