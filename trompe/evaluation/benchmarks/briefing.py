"""What people are told and shown in `trompe study`, before and beside a benchmark's images."""

from collections.abc import Callable
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw

from trompe.dataset.columns import Row

if TYPE_CHECKING:
    from trompe.evaluation.benchmarks.base import Benchmark

DIAGRAM_SIDE = 1024
Point = tuple[float, float]


class Briefing:
    """The words of a benchmark's study, as plain text. The defaults ask for one of its choices.

    The page itself explains its buttons, keys and slider. `response` is one of the benchmark's
    `study_responses`, and `answer` is a value of its `truth`.
    """

    examples: tuple[Any, ...] = ()
    """The answers that get a worked example. A subclass that has any must define `diagram`."""

    def __init__(self, benchmark: "Benchmark") -> None:
        self.benchmark = benchmark

    def instructions(self) -> list[str]:
        """Paragraphs that say what the pictures show and what to judge."""
        return ["Look at each picture, and choose the answer that fits it best."]

    def question(self, response: str) -> str:
        """Stands beside every picture."""
        return "Which answer fits the picture?"

    def describe(self, answer: Any) -> str:
        """Says what a worked example or a practice picture shows."""
        return f"The answer is “{str(answer).replace('_', ' ')}”."

    def diagram(self, answer: Any) -> Image.Image:
        """A drawing whose answer is plain to anyone who has understood the task."""
        raise NotImplementedError

    def ease(self, row: Row) -> float:
        """People practise on the rows for which this is highest."""
        return 0


def draw_checks(image: Image.Image, project: Callable[[float, float], Point], across: int) -> None:
    """Draws a chequered sheet, whose points from (-1, -1) to (1, 1) `project` maps to pixels."""
    pen = ImageDraw.Draw(image)
    cells = list(enumerate(pairwise(np.linspace(-1, 1, across + 1))))
    for (column, (left, right)), (row, (top, bottom)) in product(cells, cells):
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        colour = "#e8e8e8" if (column + row) % 2 else "#555"
        pen.polygon([project(u, v) for u, v in corners], colour, "black")
