"""What an SVG's `href`s may name: its own elements, and pictures that it embeds."""

import base64
import io
from urllib.parse import unquote_to_bytes

from PIL import Image, ImageOps

from trompe.generators.svg.properties import UnsupportedError, plain_id
from trompe.io.files import data_url


def checked_link(tag: str, href: str) -> str:
    """The `href` of an element with this tag, as resvg knows it."""
    if href.startswith("#") and tag != "image":
        return f"#{plain_id(href[1:])}"
    header, _, data = href.partition(",")
    if not (header.startswith("data:") and tag in ("image", "feImage")):
        raise UnsupportedError("links to another picture; embed it, or export a PNG")
    # resvg trusts the media type, which Photoshop gets wrong, and skips what it can't decode.
    try:
        content = unquote_to_bytes(data)
        content = base64.b64decode(content + b"==") if header.endswith("base64") else content
        image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "WEBP", "GIF", "BMP"))
        image.load()
    except (OSError, SyntaxError, ValueError):
        raise UnsupportedError(
            "embeds a picture that is damaged or is not a PNG, JPEG, WebP, GIF or BMP; export a PNG"
        ) from None
    if image.format != "PNG":
        file = io.BytesIO()
        ImageOps.exif_transpose(image).convert("RGBA").save(file, "PNG", compress_level=1)
        content = file.getvalue()
    return data_url(content, "image/png")
