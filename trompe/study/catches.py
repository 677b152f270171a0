"""Catch trials. What one asks for is in its pixels, so the page can't tell it from another trial.

A shape's silhouette would be the usual catch, but it would teach the outline of a later image.
Where the benchmark has diagrams, half of the catch trials show one: following a written
instruction proves attention, but not that the two directions were understood.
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
"""Degrees."""


def asked(choices: list[str], count: int, random: Random) -> list[float | str]:
    """So varied that one answer to everything fails."""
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
    """So that its size doesn't tell a catch trial from the others."""
    return draw().resize((max(*trial().size, 256),) * 2, Image.Resampling.LANCZOS)


def _write(image: Image.Image, words: str, y: int, height: int) -> None:
    lines, font = textwrap.fill(words, 1500 // height), open_sans("Bold", height)
    pen = ImageDraw.Draw(image)
    pen.multiline_text((image.width / 2, y), lines, "black", font, anchor="mm", align="center")
