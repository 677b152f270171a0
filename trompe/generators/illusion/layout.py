"""Where each shape lies in the frame, and the control image that results."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from trompe.generators.base import Pixels
from trompe.generators.settings import Settings, ValueOrRange, drawn_from
from trompe.io.hashing import unit_draw

QUARTERS = ((0.0, 0.0), (0.5, 0.0), (0.0, 0.5), (0.5, 0.5))


class Spot(NamedTuple):
    """A mask's square: its centre and side as shares of the frame, and degrees anticlockwise."""

    x: float
    y: float
    side: float
    angle: float


WHOLE = Spot(0.5, 0.5, 1.0, 0.0)


class Placement(Settings):
    """A single shape may use the whole frame. Several get a quarter each, so they never overlap."""

    size: ValueOrRange[Annotated[float, Field(ge=0.05, le=1)]] = 1.0
    """The mask's width, as a share of its frame or quarter. Its position there is random."""
    rotation: float = Field(0.0, ge=0, le=180)
    """Each shape is turned by a random angle of up to this many degrees, either way."""

    def spots(self, seed: int, count: int) -> list[Spot]:
        if count == 1 and (self.size, self.rotation) == (1, 0):
            return [WHOLE]
        cell = 1.0 if count == 1 else 0.5
        corners = sorted(QUARTERS, key=lambda corner: unit_draw(seed, corner))
        # All masks shrink enough to fit at any angle, so that their size doesn't reveal the angle.
        widest = math.radians(min(self.rotation, 45))
        shrink = round(math.cos(widest) + math.sin(widest), 9)
        spots = []
        for number, (left, top) in enumerate(corners[:count] if count != 1 else QUARTERS[:1]):
            room = cell * drawn_from(self.size, seed, "size", number)
            x, y, turn = (unit_draw(seed, name, number) for name in ("x", "y", "angle"))
            center = (edge + room / 2 + at * (cell - room) for edge, at in ((left, x), (top, y)))
            spots.append(Spot(*center, room / shrink, (2 * turn - 1) * self.rotation))  # type: ignore[call-arg]
        return spots


def compose(
    masks: Sequence[Pixels], spots: Sequence[Spot], size: int
) -> tuple[Pixels, list[list[int]]]:
    """Black shapes on white, and the box of each: left, top, right and bottom, in pixels."""
    layers = [_placed(mask, spot, size) for mask, spot in zip(masks, spots, strict=True)]
    boxes = []
    for layer in layers:
        left, top, width, height = cv2.boundingRect(255 - layer)
        boxes.append([left, top, left + width, top + height])
    return np.minimum.reduce([np.full((size, size), 255, np.uint8), *layers]), boxes


def resized(pixels: Pixels, side: int) -> Pixels:
    filter = cv2.INTER_AREA if side <= len(pixels) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (side, side), interpolation=filter), np.uint8)


def _placed(mask: Pixels, spot: Spot, size: int) -> Pixels:
    side = max(1, int(spot.side * size))
    small = resized(mask, side)
    if spot == WHOLE:
        return small
    middle = (side - 1) / 2
    move = cv2.getRotationMatrix2D((middle, middle), spot.angle, 1)
    move[:, 2] += np.array([spot.x, spot.y]) * size - 0.5 - middle
    return np.asarray(cv2.warpAffine(small, move, (size, size), borderValue=(255,)), np.uint8)
