"""Images as an observer gets them: pixels, with no name and no metadata."""

import hashlib
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from trompe.errors import InputError


@dataclass(frozen=True)
class View:
    """What is done to an image before it is shown. The amount is in pixels."""

    kind: str = "plain"
    amount: int = 0

    @classmethod
    def named(cls, name: str) -> Self:
        if name in ("plain", "blank"):
            return cls(name)
        if match := re.fullmatch(r"(shrink|blur):([1-9]\d{0,3})", name):
            return cls(match[1], int(match[2]))
        raise InputError(f"--view takes plain, blank, shrink:PIXELS or blur:PIXELS, not {name!r}.")

    def __str__(self) -> str:
        return f"{self.kind}:{self.amount}" if self.amount else self.kind

    def of(self, image: Image.Image) -> Image.Image:
        match self.kind:
            case "blank":
                return Image.new("RGB", image.size, "grey")
            case "blur":
                return image.filter(ImageFilter.GaussianBlur(self.amount))
            case "shrink":
                small = image.copy()
                small.thumbnail((self.amount, self.amount), Image.Resampling.LANCZOS, None)
                # Enlarged again, so that a model spends as many tokens on it as on the original.
                return small.resize(image.size, Image.Resampling.BICUBIC)
        return image


@dataclass(frozen=True)
class Picture:
    """An image file that is decoded only when it is shown. Equal files make equal pictures."""

    digest: str
    read: Callable[[], bytes] = field(compare=False)
    view: View = field(default_factory=View)

    @classmethod
    def of(cls, read: Callable[[], bytes]) -> Self:
        content = read()
        Image.open(io.BytesIO(content)).verify()
        return cls(hashlib.sha256(content).hexdigest()[:24], read)

    def seen(self, view: View) -> Self:
        return replace(self, view=view)

    def open(self) -> Image.Image:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(self.read())))
        if image.mode.startswith("I;16"):  # Pillow would clip it to white
            image = image.convert("I").point(lambda level: level / 257)
        if image.mode in ("L", "RGB") and not image.has_transparency_data:
            page = image.convert("RGB")  # the same pixels as below, and much faster
            page.info = {}
            return self.view.of(page)
        image = image.convert("RGBA")
        page = Image.new("RGB", image.size, "white")
        page.paste(image, mask=image)
        return self.view.of(page)


def encoded(image: Image.Image, kind: str = "PNG") -> bytes:
    file = io.BytesIO()
    image.save(file, kind, compress_level=1)
    return file.getvalue()


def digit_picture(digit: str, size: tuple[int, int] = (256, 256)) -> Picture:
    """A blank page if `digit` is empty. No side is under 64 px, so that the digit can be read."""
    width, height = (max(side, 64) for side in size)
    image, scale = Image.new("RGB", (width, height), "white"), min(width, height) / 256
    font, centre = ImageFont.load_default(round(180 * scale)), (width // 2, height // 2)
    ImageDraw.Draw(image).text(centre, digit, "black", font, anchor="mm", stroke_width=2)
    content = encoded(image)
    return Picture.of(lambda: content)
