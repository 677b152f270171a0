"""What people are told about folds."""

import math

from PIL import Image, ImageDraw

from trompe.dataset.columns import Row
from trompe.evaluation.benchmarks.briefing import DIAGRAM_SIDE, Briefing, Point, draw_checks
from trompe.io.fonts import open_sans

EYE_DISTANCE = 2.2
"""In a diagram, where a face is 1 wide."""


class SlantBriefing(Briefing):
    examples = (-45.0, 45.0)

    def instructions(self) -> list[str]:
        words = [
            "Each picture shows a patterned sheet with a fold in it. The fold points away from you "
            "like a valley, or at you like a ridge. Close one eye, and judge which it is and how "
            "far its two sides are turned."
        ]
        if self.benchmark.default_style == "turned":
            words.append("The fold may run in any direction. Answer as if it stood upright.")
        return words

    def question(self, response: str) -> str:
        if response == "number":
            return "How far is each side turned? A valley is negative, and a ridge is positive."
        return "Match the shape of the fold."

    def describe(self, answer: float) -> str:
        if answer < 0:
            return "This is a valley: its fold is farther from you than its edges."
        return "This is a ridge: its fold is nearer to you than its edges."

    def diagram(self, answer: float) -> Image.Image:
        slant = math.radians(answer)

        def project(u: float, v: float) -> Point:
            scale = 0.7 * DIAGRAM_SIDE / (EYE_DISTANCE + (abs(u) - 0.5) * math.sin(slant))
            x, y = u * math.cos(slant), 0.75 * v
            return DIAGRAM_SIDE / 2 + scale * x, DIAGRAM_SIDE / 2 + scale * y

        image = Image.new("RGB", (DIAGRAM_SIDE, DIAGRAM_SIDE), "white")
        draw_checks(image, project, 8)
        fold, edge = ("far", "near") if answer < 0 else ("near", "far")
        for u, word in ((-1, edge), (0, fold), (1, edge)):
            x, y = project(u, 1)
            ImageDraw.Draw(image).text((x, y + 30), word, "black", open_sans("Bold", 52), "ma")
        return image

    def ease(self, row: Row) -> float:
        """The sign shows in how much the texture's scale changes across a face."""
        fov = math.radians(self.benchmark.visual_angle(row) or 0)
        return math.tan(fov / 2) * abs(math.tan(math.radians(row["signed_slant"])))
