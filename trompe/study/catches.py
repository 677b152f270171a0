"""Catch trials, which check that a participant is paying attention.

Only a catch trial's pixels say what to answer, so the page can't tell it from another trial. We
don't show a shape's silhouette, because that would teach the outline of a later image. If the
benchmark has diagrams, half of the catch trials show one. A written instruction tests attention,
and a diagram also tests that the participant has understood the two directions.
"""

import math
import textwrap
from collections.abc import Callable
from random import Random

from PIL import Image, ImageDraw

from trompe.evaluation.benchmarks.briefing import DIAGRAM_SIDE as SIDE
from trompe.evaluation.benchmarks.briefing import Briefing
from trompe.io.fonts import open_sans
from trompe.study.records import Response, direction

TOLERANCE = {"adjust": 15.0, "number": 0.5}
"""The largest error that passes, in degrees."""


def random_answers(choices: list[str], count: int, random: Random) -> list[float | str]:
    """The answers to ask for. They vary, so that someone who always answers the same fails."""
    if choices:
        names = random.sample(choices, len(choices))
        return [names[index % len(names)] for index in range(count)]
    first = random.choice((-1, 1))
    return [float(first * (-1) ** index * random.randint(25, 65)) for index in range(count)]


def passed(response: Response, wanted: float | str, given: float | str, is_diagram: bool) -> bool:
    if is_diagram or isinstance(wanted, str):
        return direction(given) == direction(wanted)
    return abs(float(given) - wanted) <= TOLERANCE[response]


def instruction(response: Response, wanted: float | str, title: str) -> Image.Image:
    """A picture that says what to answer."""
    image = Image.new("RGB", (SIDE, SIDE), "white")
    _write(image, title, 110, 80)
    if isinstance(wanted, str):
        _write(image, "Choose", 380, 80)
        _write(image, wanted.replace("_", " "), 600, 110)
    elif response == "number":
        _write(image, "Type", 380, 80)
        _write(image, f"{wanted:g}", 600, 200)
    else:
        _write(image, "Copy this shape", 230, 80)
        across, deep = 400 * math.cos(math.radians(wanted)), 200 * math.sin(math.radians(wanted))
        points = [(SIDE / 2 - across, 640 - deep), (SIDE / 2, 640 + deep)]
        points.append((SIDE / 2 + across, 640 - deep))
        ImageDraw.Draw(image).line(points, "black", 20, joint="curve")
    return image


def diagram(briefing: Briefing, wanted: float | str) -> Image.Image:
    image = briefing.diagram(wanted)
    _write(image, "Answer this one as usual", 90, 60)
    return image


def sized_like(trial: Callable[[], Image.Image], draw: Callable[[], Image.Image]) -> Image.Image:
    """The drawing at a trial image's size, so that its size doesn't give a catch trial away."""
    return draw().resize((max(*trial().size, 256),) * 2, Image.Resampling.LANCZOS)


def _write(image: Image.Image, words: str, y: int, height: int) -> None:
    lines, font = textwrap.fill(words, 1500 // height), open_sans("Bold", height)
    pen = ImageDraw.Draw(image)
    pen.multiline_text((image.width / 2, y), lines, "black", font, anchor="mm", align="center")
