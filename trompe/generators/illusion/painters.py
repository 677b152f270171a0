"""What fills a picture around its control image, for each kind of recipe."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes import Sampling
from trompe.generators.illusion.weights import Pinned
from trompe.generators.plan import Row


class Painter(Protocol):
    environment: dict[str, str]

    def paint(
        self, rows: Sequence[Row], controls: Sequence[Pixels], seeds: Sequence[int]
    ) -> Iterator[tuple[Pixels, str | None]]:
        """Each row's picture, and what is wrong with it if anything."""


class SilhouettePainter:
    environment: dict[str, str] = {}

    def paint(
        self, rows: Sequence[Row], controls: Sequence[Pixels], seeds: Sequence[int]
    ) -> Iterator[tuple[Pixels, str | None]]:
        return ((control, None) for control in controls)


class DiffusionPainter:
    def __init__(
        self, weights: dict[str, Pinned], sampling: Sampling, size: int, screen: bool, rows: int
    ) -> None:
        from trompe.generators.illusion import models, sampler  # they import torch

        loaded = models.load(
            weights["base"], weights["controlnet"], weights.get("vae"), screen=screen
        )
        self._sampler = sampler.Sampler(loaded, sampling, size, rows=rows)
        screened = "off" if loaded.safety_checker is None else "on"
        self.environment = loaded.describe() | {"safety checker": screened}

    def paint(
        self, rows: Sequence[Row], controls: Sequence[Pixels], seeds: Sequence[int]
    ) -> Iterator[tuple[Pixels, str | None]]:
        prompts, scales = ([row[name] for row in rows] for name in ("prompt", "scale"))
        for picture in self._sampler.draw(prompts, controls, scales, seeds):
            yield picture.pixels, picture.fault
