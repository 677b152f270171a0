"""How plainly a picture carries its mask."""

import cv2
import numpy as np
from numpy.typing import NDArray

from trompe.generators.base import Pixels

SIDE = 64


def visibility(picture: Pixels, mask: Pixels) -> float:
    """The correlation of their luminance, shrunk and band-passed to the scale of a shape."""
    seen, wanted = _band(picture), _band(mask)
    norm = np.linalg.norm(seen) * np.linalg.norm(wanted)
    return round(float(np.vdot(seen, wanted) / norm), 4) if norm > 1e-6 else 0.0


def _band(pixels: Pixels) -> NDArray[np.float64]:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    small = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float64)
    band = cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 4)
    return np.asarray(band - band.mean(), np.float64)
