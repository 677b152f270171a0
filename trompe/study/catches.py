"""Catch trials. What one asks for is in its pixels, so the page can't tell it from another trial.

A shape's silhouette would be the usual catch, but it would teach the outline of a later image.
"""

import math
import textwrap
from random import Random

from PIL import Image, ImageDraw

from trompe.io.fonts import open_sans
from trompe.study.records import Response

SIDE = 1024
TOLERANCE = {"adjust": 15.0, "number": 0.5}
"""Degrees."""


def asked(response: Response, choices: list[str], count: int, random: Random) -> list[float | str]:
    """So varied that one answer to everything fails."""
    if response == "choice":
        names = random.sample(choices, len(choices))
        return [names[index % len(names)] for index in range(count)]
    first = random.choice((-1, 1))
    return [float(first * (-1) ** index * random.randint(25, 65)) for index in range(count)]


def passed(response: Response, wanted: float | str, given: float | str) -> bool:
    if isinstance(wanted, str):
        return given == wanted
    return abs(float(given) - wanted) <= TOLERANCE[response]


def picture(response: Response, wanted: float | str, size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", (SIDE, SIDE), "white")
    pen = ImageDraw.Draw(image)

    def write(words: str, y: int, height: int) -> None:
        lines, font = textwrap.fill(words, 1500 // height), open_sans("Bold", height)
        pen.multiline_text((SIDE / 2, y), lines, "black", font, anchor="mm", align="center")

    write("Attention check", 110, 80)
    if isinstance(wanted, str):
        write("Choose", 380, 80)
        write(wanted.replace("_", " "), 600, 110)
    elif response == "number":
        write("Type", 380, 80)
        write(f"{wanted:g}", 600, 200)
    else:
        write("Copy this shape", 230, 80)
        across, deep = 400 * math.cos(math.radians(wanted)), 200 * math.sin(math.radians(wanted))
        points = [(SIDE / 2 - across, 640 - deep), (SIDE / 2, 640 + deep)]
        pen.line([*points, (SIDE / 2 + across, 640 - deep)], "black", 20, joint="curve")
    return image.resize((max(*size, 256),) * 2, Image.Resampling.LANCZOS)
