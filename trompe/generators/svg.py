"""Users' SVG files, drawn by resvg."""

from pathlib import Path
from xml.etree import ElementTree

import resvg_py

from trompe.errors import InputError

MAX_SVG_DEPTH = 64  # resvg recurses, and overflows the stack at some hundreds of levels


def rasterise(path: Path, side: int) -> bytes:
    """The file as a PNG whose longer side is `side` pixels."""
    # resvg opens any file that an href names, so it is given only the tree that was checked.
    root = ElementTree.fromstring(path.read_bytes())
    embedded = ("data:image/png;", "data:image/jpeg;", "data:image/jpg;", "data:image/webp;")
    allowed = {"image": embedded, "feImage": embedded, "use": ("#",)}
    for element in root.iter():
        tag = element.tag.rpartition("}")[2]
        links = [value for key, value in element.items() if key.endswith("href")]
        if tag in allowed and not all(link.startswith(allowed[tag]) for link in links):
            raise InputError(f"{path} links to another picture; embed it, or export a PNG.")
        if tag in ("text", "flowRoot") and "".join(element.itertext()).strip():
            raise InputError(f"{path} has text, which depends on fonts; convert it to paths.")
    if root.find("/".join("*" * MAX_SVG_DEPTH)) is not None:
        raise InputError(f"{path} nests over {MAX_SVG_DEPTH} levels; ungroup it, or export a PNG.")
    if root.tag == "svg":
        root.set("xmlns", "http://www.w3.org/2000/svg")
    source = ElementTree.tostring(root, encoding="unicode")
    return resvg_py.svg_to_bytes(source, width=side, height=side, dpi=96, skip_system_fonts=True)
