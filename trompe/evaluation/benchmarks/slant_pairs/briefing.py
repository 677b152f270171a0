"""What people are told about two planes."""

import math
from functools import partial

from PIL import Image

from trompe.dataset.columns import Row
from trompe.evaluation.benchmarks.briefing import DIAGRAM_SIDE, Briefing, Point, draw_checks

EYE_DISTANCE = 3.5
"""In a diagram, where a plane is 2 wide."""
STEEP, SHALLOW = 62, 12


class PairBriefing(Briefing):
    examples = ("left", "right")

    def instructions(self) -> list[str]:
        # A hill is steeper the more it stands upright, which is the opposite of what is meant.
        return [
            "Each picture shows two dotted surfaces side by side. The top of each leans away from "
            "you. Close one eye, and judge which one leans away more.",
            "We call that one steeper: it is less like a wall that faces you, and more like a "
            "floor. Either side may have larger, more or darker dots, and that means nothing. "
            "If the two look the same, guess.",
        ]

    def question(self, response: str) -> str:
        return "Which side is steeper, leaning away more?"

    def describe(self, answer: str) -> str:
        return f"The {answer} side is steeper: its top leans farther away from you."

    def diagram(self, answer: str) -> Image.Image:
        def project(middle: float, slant: float, u: float, v: float) -> Point:
            scale = 0.56 * DIAGRAM_SIDE / (EYE_DISTANCE - v * math.sin(slant))
            return middle * DIAGRAM_SIDE + scale * u, DIAGRAM_SIDE / 2 + scale * v * math.cos(slant)

        image = Image.new("RGB", (DIAGRAM_SIDE, DIAGRAM_SIDE), "white")
        for side, middle in (("left", 0.26), ("right", 0.74)):
            slant = math.radians(STEEP if side == answer else SHALLOW)
            draw_checks(image, partial(project, middle, slant), 6)
        return image

    def ease(self, row: Row) -> float:
        return float(row.get("difference", 0))
