"""Users' SVG files, drawn by resvg.

resvg silently skips features that it doesn't support. So we first rewrite each element that a
browser would draw, using only supported features, and refuse a file if that is not possible.
"""

import re
from pathlib import Path
from xml.etree import ElementTree

import resvg_py

from trompe.errors import InputError

MAX_SVG_DEPTH = 64  # resvg recurses, and overflows the stack at some hundreds of levels


def rasterise(path: Path, side: int) -> bytes:
    """The file as a PNG whose longer side is `side` pixels."""
    # The libraries for CSS are slow to import, and most commands read no SVG.
    from trompe.generators.svg.elements import simplify
    from trompe.generators.svg.properties import UnsupportedError

    content = path.read_bytes()
    # Expat can't read multi-byte encodings other than UTF-8 and UTF-16.
    declared = re.match(rb"""<\?xml[^>]*encoding=["']((?!utf)[\w-]+)""", content, re.IGNORECASE)
    try:
        root = ElementTree.fromstring(
            content.decode(declared[1].decode(), "replace") if declared else content
        )
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is damaged ({error}); export it again.") from None
    if root.find("/".join("*" * MAX_SVG_DEPTH)) is not None:
        raise InputError(f"{path} nests over {MAX_SVG_DEPTH} levels; ungroup it, or export a PNG.")
    try:
        if b"<?xml-stylesheet" in content.replace(b"\0", b""):  # UTF-16 has zero bytes
            raise UnsupportedError.of("a style sheet in another file")
        simplify(root, MAX_SVG_DEPTH)
    except UnsupportedError as error:
        raise InputError(f"{path} {error}.") from None
    except RecursionError:
        raise InputError(f"{path} has CSS that nests too deeply; export a PNG.") from None
    source = ElementTree.tostring(root, encoding="unicode")
    return resvg_py.svg_to_bytes(source, width=side, height=side, dpi=96, skip_system_fonts=True)
