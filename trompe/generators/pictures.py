"""Users' image files, however they were saved."""

import io
import warnings
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import resvg_py
from PIL import Image, ImageOps

from trompe.errors import InputError
from trompe.generators.settings import Asset, stored

SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".svg")
SIDE = 1024
MAX_BYTES = 200_000_000
MAX_SVG_BYTES = 10_000_000
MAX_SVG_DEPTH = 64  # resvg recurses, and overflows the stack at some hundreds of levels
MAX_PIXELS = 150_000_000


def on_white(path: Path) -> Image.Image:
    image = open_picture(path).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def stored_picture(name: object) -> Asset | None:
    """The picture that a dataset holds under this name, if it is such a name."""
    if not (isinstance(name, str) and Asset.is_name(name)):
        return None
    asset = stored(name)
    try:
        side = max(Image.open(io.BytesIO(asset.content), formats=["PNG"]).size)
    except (OSError, Image.DecompressionBombError):
        side = None
    if side != SIDE:
        raise ValueError(f"{name} is not a picture that trompe stored")
    return asset


def open_picture(path: Path) -> Image.Image:
    """The picture upright, in mode L, RGB or RGBA, with its longer side SIDE."""
    is_svg = path.suffix.lower() == ".svg"
    limit = MAX_SVG_BYTES if is_svg else MAX_BYTES
    too_large = f"{path} has over {MAX_PIXELS // 10**6} megapixels; save a smaller copy."
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is over {limit // 10**6} MB; save a smaller copy.")
        # Pillow warns of sizes that our own limit allows, and of EXIF fields that we never read.
        with (
            io.BytesIO(_rasterise(path)) if is_svg else path.open("rb") as file,
            warnings.catch_warnings(action="ignore"),
        ):
            image: Image.Image = Image.open(file, formats=("PNG", "JPEG", "WEBP"))
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            image.draft(None, (SIDE, SIDE))
            ImageOps.exif_transpose(image, in_place=True)
            image = _eight_bit(image)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path} can't be opened ({error.strerror}); check the path.") from None
    except (OSError, SyntaxError, ValueError, LookupError) as error:
        raise InputError(
            f"{path} is damaged or is not a PNG, JPEG, WebP or SVG picture; export it again."
        ) from error
    width, height = (max(1, round(side * SIDE / max(image.size))) for side in image.size)
    if image.size == (width, height):
        return image
    return image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)


def _eight_bit(image: Image.Image) -> Image.Image:
    # Pillow clips 16-bit grey instead of scaling it, and segmentation tools save 0 and 1.
    if image.mode.startswith("I") or (image.mode == "L" and np.asarray(image).max() == 1):
        values, clear = np.asarray(image), image.info.get("transparency")
        white = 2 ** max(1, int(values.max()).bit_length()) - 1
        image = Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / white))
        if clear is not None:
            image.putalpha(Image.fromarray(values != clear))
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _rasterise(path: Path) -> bytes:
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
    return resvg_py.svg_to_bytes(source, width=SIDE, height=SIDE, dpi=96, skip_system_fonts=True)
