"""Finds and opens users' image files, however they were saved."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pi_heif
from PIL import Image, ImageOps

from trompe.errors import InputError
from trompe.generators.settings import Asset, stored
from trompe.generators.svg import rasterise

SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".heic", ".heif", ".hif", ".svg")
FORMATS = ("PNG", "JPEG", "WEBP", "HEIF")
OTHER_PICTURES = re.compile(r"\.(ai|avif|bmp|eps|gif|jp2|jxl|psd|svgz|tiff?)")
RAW = re.compile(r"\.(arw|cr[23]|dng|nef|nrw|orf|pef|raf|rw2|srw)")
SIDE = 1024
MAX_BYTES = 200_000_000
MAX_SVG_BYTES = 10_000_000
MAX_PIXELS = 150_000_000

pi_heif.register_heif_opener()


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def labelled_pictures(path: Path) -> list[tuple[str, str, Path]]:
    """The label, name and file of each picture in a folder of <label>/* and <label>.png.

    If `path` is a file, it is the only picture, and its name is its label.
    """
    if path.is_file():
        return [(path.stem, path.stem, path)]
    if not path.is_dir():
        raise ValueError(f"there is no folder {path}")
    found, files = [], list(_files(path))
    developed = {file.with_suffix("") for file in files if is_picture(file)}
    for file in files:
        parts = file.relative_to(path).with_suffix("").parts
        # Cameras save a raw file beside each JPEG.
        is_lone_raw = RAW.fullmatch(file.suffix.lower()) and file.with_suffix("") not in developed
        if is_lone_raw or OTHER_PICTURES.fullmatch(file.suffix.lower()):
            raise ValueError(f"{file} is not a PNG, JPEG, WebP, HEIC or SVG; convert or remove it")
        if is_picture(file):
            found.append((parts[0], "/".join(parts[1:] or parts), file))
    if not found:
        raise ValueError(
            f"{path} holds no pictures; save them as <label>/<name>.png or <label>.png"
        )
    labels, names, _ = zip(*found, strict=True)
    if len(set(labels)) == 1 and all("/" in name for name in names):
        raise ValueError(
            f"all of {path} would be the one class {labels[0]!r}; name the folder "
            f"whose folders are the classes, such as {path / labels[0]}"
        )
    return found


def folded(name: str) -> str:
    """The name without the differences of case and separators that a reply would lose."""
    return re.sub(r"[\s_]+", " ", name.casefold())


def refuse_twins(labels: Iterable[str], what: str) -> None:
    """Refuses names that differ only in case or separators, which no reply could tell apart."""
    spellings: dict[str, str] = {}
    for label in labels:
        if (other := spellings.setdefault(folded(label), label)) != label:
            raise ValueError(
                f"the {what} {other!r} and {label!r} differ only in case or spaces; rename one"
            )


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files under a folder, except hidden ones. Follows links unless they form a cycle."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX", "@eaDir")):
            continue
        if path.name.encode(errors="replace").decode() != path.name:
            raise ValueError(f"the name {path.name!a} in {folder} is not UTF-8; rename it")
        if not path.is_dir():
            yield path
        elif any(path.glob(".trompe*")):  # one of trompe's own outputs, such as an export
            continue
        elif path.resolve() not in (here := (*above, folder.resolve())):
            yield from _files(path, here)


def on_white(path: Path) -> Image.Image:
    return flattened(open_picture(path))


def flattened(image: Image.Image) -> Image.Image:
    """In RGB, with white where it was transparent."""
    if image.mode != "RGBA":
        return image.convert("RGB")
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
    image = decoded(path, SIDE)
    width, height = (max(1, round(side * SIDE / max(image.size))) for side in image.size)
    if image.size == (width, height):
        return image
    from trompe.generators.resizing import resized  # imports numba

    return resized(image, (width, height))


def decoded(path: Path, side: int) -> Image.Image:
    """The picture upright, in mode L, RGB or RGBA. A large one may shrink, but not below `side`."""
    is_svg = path.suffix.lower() == ".svg"
    limit = MAX_SVG_BYTES if is_svg else MAX_BYTES
    too_large = f"{path} has over {MAX_PIXELS // 10**6} megapixels; save a smaller copy."
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is over {limit // 10**6} MB; save a smaller copy.")
        # Pillow warns of sizes that our own limit allows, and of EXIF fields that we never read.
        with (
            io.BytesIO(rasterise(path, side)) if is_svg else path.open("rb") as file,
            warnings.catch_warnings(action="ignore"),
        ):
            image: Image.Image = Image.open(file, formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            image.draft(None, (side, side))
            ImageOps.exif_transpose(image, in_place=True)
            return _eight_bit(image)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path} can't be opened ({error.strerror}); check the path.") from None
    except (OSError, SyntaxError, ValueError, LookupError, EOFError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged or is not a PNG, JPEG, WebP, HEIC or SVG; export it again."
        ) from error


def _eight_bit(image: Image.Image) -> Image.Image:
    # Pillow clips 16-bit grey instead of scaling it, and segmentation tools save 0 and 1.
    if image.mode.startswith("I") or (image.mode == "L" and np.asarray(image).max() == 1):
        values, clear = np.asarray(image), image.info.get("transparency")
        white = 1 if values.max() == 1 else 2 ** max(8, int(values.max()).bit_length()) - 1
        image = Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / white))
        if clear is not None:
            image.putalpha(Image.fromarray(values != clear))
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image.convert("L" if image.mode in ("1", "L") else "RGB")
