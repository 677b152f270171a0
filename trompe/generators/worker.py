"""Turns planned rows into finished ones, wherever it runs."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import cv2
import numpy as np

from trompe import __version__
from trompe.dataset.columns import Row
from trompe.errors import TrompeError
from trompe.generators.base import Generator, Pixels, Reject
from trompe.generators.png import png
from trompe.io import hardware


@dataclass
class Batch:
    environment: dict[str, str]
    rows: list[Row] = field(default_factory=list)
    """The key and drawn columns of each good row, with images as PNG bytes."""
    rejects: list[tuple[Row, Reject]] = field(default_factory=list)


class Worker:
    def __init__(self, generator: Generator, rows: int, gpu: bool) -> None:
        self._renderer = generator.renderer(gpu, rows)
        self._environment = {
            "trompe": __version__,
            "opencv": cv2.__version__,
            **self._renderer.environment,
        }
        # Drawing goes on while other threads encode.
        self._encoders = ThreadPoolExecutor(4) if hardware.cores() > 1 else None

    def __call__(self, planned: list[Row]) -> Batch:
        batch = Batch(self._environment)
        # A picture that rows share, such as a mask, is encoded once. Holding it keeps its id.
        seen: dict[int, tuple[Pixels, bytes | Future[bytes]]] = {}
        for row, drawn in zip(planned, self._renderer.draw(planned), strict=True):
            if isinstance(drawn, Reject):
                batch.rejects.append((row, drawn))
                continue
            for name, pixels in drawn.items():
                if isinstance(pixels, np.ndarray):
                    if id(pixels) not in seen:
                        _check(name, pixels)
                        seen[id(pixels)] = pixels, self._encode(pixels)
                    drawn[name] = seen[id(pixels)][1]
            batch.rows.append({"key": row["key"], **drawn})
        for row in batch.rows:
            row.update({name: png.result() for name, png in row.items() if isinstance(png, Future)})
        return batch

    def _encode(self, pixels: Pixels) -> bytes | Future[bytes]:
        # A copy, since a renderer may draw its next row into the same memory.
        return self._encoders.submit(png, pixels.copy()) if self._encoders else png(pixels)


def _check(name: str, pixels: Pixels) -> None:
    """OpenCV would write floats from 0 to 1 as a black image, and RGBA without its alpha."""
    if (
        pixels.dtype not in (np.uint8, np.uint16)
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (3,))
    ):
        raise TrompeError(
            f"The column {name!r} was drawn as {pixels.dtype} of shape {pixels.shape}. An image "
            "must be uint8, of shape (height, width) or (height, width, 3)."
        )
