"""Contact sheets: grids of images with captions."""

import io
import math
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw

from trompe.io.fonts import open_sans

SAMPLE_ROWS = 18
COLUMNS = 6
CELL = 192
GAP = 10
LINE = 17


class Tile(NamedTuple):
    png: bytes
    caption: str


def contact_sheet(tiles: Sequence[Tile]) -> bytes:
    """A PNG with the tiles in rows of six, each above its caption."""
    captions = [tile.caption for tile in tiles]
    columns = min(COLUMNS, len(tiles)) or 1
    lines = max((caption.count("\n") + 1 for caption in captions), default=0)
    width, height = CELL + GAP, CELL + GAP + lines * LINE + 4
    size = (columns * width + GAP, math.ceil(len(tiles) / columns) * height + GAP)
    pictures = [Image.open(io.BytesIO(tile.png)) for tile in tiles]
    mode = "L" if all(picture.mode == "L" for picture in pictures) else "RGB"
    sheet = Image.new(mode, size, "#e8e8e8")
    font = open_sans("Regular", 13)
    for number, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        cell = Image.new(mode, (CELL, height - GAP), "#e8e8e8")
        cell.paste(picture.resize((CELL, CELL), Image.Resampling.LANCZOS))
        for line, text in enumerate(caption.splitlines()):
            ImageDraw.Draw(cell).text((0, CELL + 3 + line * LINE), text, "#222", font)
        row, column = divmod(number, columns)
        sheet.paste(cell, (GAP + column * width, GAP + row * height))
    file = io.BytesIO()
    sheet.save(file, "PNG", compress_level=3)
    return file.getvalue()
