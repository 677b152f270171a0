"""The base class of the recipes that hide a shape in a cue other than brightness, with no scene."""

from abc import abstractmethod
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.base import Painter, Recipe, RowPainter, SubsetSettings
from trompe.generators.illusion.visibility import SIDE, blurred, grey

OWN_METHOD = (
    "Brightness is evened out, so turning the image grey and shrinking it doesn't reveal the "
    "shape. There is no scene. This is trompe's own method and not IllusionBench's, and it uses "
    "no model."
)


class CueRecipe(Recipe):
    def painter(self, settings: SubsetSettings, gpu: bool, rows: int) -> Painter:
        return RowPainter(lambda row, control, rng: evened(self.paint(control, row["signal"], rng)))

    @abstractmethod
    def paint(self, control: Pixels, signal: float, rng: np.random.Generator) -> Pixels:
        """Paints one image of the size of `control`, which has the shapes in black on white."""


def evened(picture: Pixels) -> Pixels:
    """Evens out the brightness, so that it can't follow the shape even by chance."""
    small = cv2.resize(grey(picture), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    excess = blurred(small.astype(np.float32), 1.2) - np.float32(small.mean())
    excess = cv2.resize(excess, picture.shape[:2], interpolation=cv2.INTER_LINEAR)
    channels = [cv2.subtract(channel, excess, dtype=cv2.CV_8U) for channel in cv2.split(picture)]
    return np.asarray(cv2.merge(channels), np.uint8)


def orientation_maps(picture: Pixels) -> list[NDArray[Any]]:
    """At each pixel, the squared gradient as cosine and sine of twice its angle.

    Doubling the angle makes the two sides of a line agree, where their gradients would cancel.
    """
    across, down = (
        cv2.Scharr(picture, cv2.CV_32F, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1))
    )
    return [across * across - down * down, 2 * across * down]
