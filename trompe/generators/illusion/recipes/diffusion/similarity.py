"""Whether two pictures from a diffusion model are the same, apart from rounding.

Rounding grows over the steps until small details differ, so pixels can't be compared. Another seed
or prompt moves whole objects, and that still shows when both pictures are shrunk.
"""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trompe.generators.base import ImageComparison
from trompe.generators.illusion.visibility import SIDE, blurred


def layout_distance(first: NDArray[Any], second: NDArray[Any]) -> float:
    """0 for equal pictures, and about 1 for unrelated ones.

    Both are shrunk to 64 px and split into objects (what a blur removes) and lighting (what it
    leaves). The result is the larger of the two squared differences, each as a share of the two
    pictures' variance there. With equal contrast, that is 1 minus their correlation.
    """
    pair = [
        cv2.resize(picture.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for picture in (first, second)
    ]
    lighting = np.stack([blurred(picture, 4) for picture in pair])
    objects = np.stack(pair) - lighting
    # Adding 1 makes differences of less than a grey level negligible in a flat picture.
    return max(
        float(np.square(part[0] - part[1]).mean() / (2 * part.var() + 1))
        for part in (objects, lighting)
    )


FULL_PRECISION = ImageComparison(layout_distance, tolerance=0.001, unit="in layout distance")
HALF_PRECISION = replace(FULL_PRECISION, tolerance=0.1)
