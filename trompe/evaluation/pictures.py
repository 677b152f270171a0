"""Images as an observer gets them: pixels, with no name and no metadata."""

import hashlib
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from trompe.errors import InputError
from trompe.io.hashing import digest

KINDS = ("plain", "multiscale", "shrink", "small", "blur", "blank")
"""The kinds of view, in the order of a report."""
MULTISCALE = {100: 0.012, 200: 0.0245, 400: 0.05}
"""SMSP's three copies (arXiv 2603.23118): each one's longer side in pixels, and the
highest spatial frequency that it keeps, in cycles per pixel of the original."""


@dataclass(frozen=True)
class View:
    """What is done to an image before it is shown. The amount is in pixels."""

    kind: str = "plain"
    amount: int = 0

    @classmethod
    def named(cls, name: str) -> Self:
        """The view that `--view` means by this name, such as "plain" or "small:40"."""
        if name in ("plain", "blank", "multiscale"):
            return cls(name)
        if match := re.fullmatch(r"(shrink|small|blur):([1-9]\d{0,3})", name):
            return cls(match[1], int(match[2]))
        raise InputError(
            "--view takes plain, blank, multiscale, shrink:PIXELS, small:PIXELS or blur:PIXELS, "
            f"not {name!r}."
        )

    def __str__(self) -> str:
        return f"{self.kind}:{self.amount}" if self.amount else self.kind

    def order(self) -> tuple[int, int]:
        """Sorts views by kind, and within a kind from the most detail to the least."""
        return KINDS.index(self.kind), self.amount if self.kind == "blur" else -self.amount

    def parts(self) -> list["View"]:
        """A view for each image that is sent. Only `multiscale` has more than one."""
        if self == View("multiscale"):
            return [View(), *(View("multiscale", side) for side in MULTISCALE)]
        return [self]

    def of(self, image: Image.Image) -> Image.Image:
        """The RGB image in this view. For a view with several parts, it is the first of them."""
        match self.kind:
            case "blank":
                return Image.new("RGB", image.size, "grey")
            case "blur":
                return image.filter(ImageFilter.GaussianBlur(self.amount))
            case "shrink":
                small = _at_most(image, self.amount, Image.Resampling.LANCZOS)
                # Enlarged again, so that a model spends as many tokens on it as on the original.
                return small.resize(image.size, Image.Resampling.BICUBIC)
            case "small":
                return _at_most(image, self.amount, Image.Resampling.BILINEAR)
            case "multiscale" if self.amount:
                smooth = _low_pass(image, MULTISCALE[self.amount])
                small = _at_most(smooth, self.amount, Image.Resampling.LANCZOS)
                page = Image.new("RGB", image.size, "white")
                page.paste(
                    small, ((page.width - small.width) // 2, (page.height - small.height) // 2)
                )
                return page
        return image


def _at_most(image: Image.Image, side: int, resampling: Image.Resampling) -> Image.Image:
    small = image.copy()
    small.thumbnail((side, side), resampling, None)
    return small


def _low_pass(image: Image.Image, cutoff: float) -> Image.Image:
    """In grey, without the frequencies above the cutoff, and stretched from black to white."""
    grey = np.asarray(image.convert("L"), float)
    frequencies = np.hypot(np.fft.fftfreq(image.height)[:, None], np.fft.rfftfreq(image.width))
    smooth = np.fft.irfft2(np.fft.rfft2(grey) * (frequencies <= cutoff), grey.shape)
    if np.ptp(smooth) >= 1:  # less than a grey level is only rounding
        smooth = 255 * (smooth - smooth.min()) / np.ptp(smooth)
    return Image.fromarray(smooth.round().astype(np.uint8))


@dataclass(frozen=True)
class Picture:
    """An image file that is decoded only when it is shown. Equal files make equal pictures."""

    digest: str
    read: Callable[[], bytes] = field(compare=False)
    view: View = field(default_factory=View)
    members: tuple["Picture", ...] = ()
    """The separate images that are sent in its place, if it was made by `joined`."""

    @classmethod
    def joined(cls, pictures: Sequence["Picture"]) -> "Picture | None":
        """One picture whose `parts` are the given pictures, or None if there are none."""
        if len(pictures) < 2:
            return next(iter(pictures), None)
        name = digest([(one.digest, str(one.view)) for one in pictures])
        return cls(name, pictures[0].read, members=tuple(pictures))

    @classmethod
    def of(cls, read: Callable[[], bytes]) -> Self:
        content = read()
        Image.open(io.BytesIO(content)).verify()
        return cls(hashlib.sha256(content).hexdigest()[:24], read)

    def seen(self, view: View) -> Self:
        return replace(self, view=view)

    def parts(self) -> Sequence["Picture"]:
        """The images that an observer is sent for this one, in order."""
        return self.members or [self.seen(view) for view in self.view.parts()]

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
