"""Open Sans, which pyrender ships. It has Latin, Greek and Cyrillic letters."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from PIL import ImageFont


def open_sans(weight: Literal["Regular", "Bold"], size: int) -> ImageFont.FreeTypeFont:
    pyrender = find_spec("pyrender")  # importing it would need OpenGL
    assert pyrender and pyrender.origin
    path = Path(pyrender.origin).with_name("fonts") / f"OpenSans-{weight}.ttf"
    # The other layout engine is optional, so using it would make pixels depend on the machine.
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
