"""The shapes to hide: the preset masks, the user's files, and words."""

import csv
import hashlib
import io
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from pydantic import BeforeValidator, Field

from trompe import presets
from trompe.generators.base import Pixels
from trompe.generators.illusion.masks import reading
from trompe.generators.illusion.masks.disk_cache import normalised
from trompe.generators.illusion.masks.reading import MASK_SIZE
from trompe.generators.illusion.masks.tones import Polarity
from trompe.generators.images import labelled_pictures, refuse_twins, stored_picture
from trompe.generators.png import png
from trompe.generators.settings import Asset, Settings, StoredAsset, as_list, path_of, stored
from trompe.io import hardware
from trompe.io.fonts import open_sans
from trompe.io.words import tidied, unknown

SHIPPED = presets.FOLDER / "masks"
MAX_MASKS = 50_000

Polarities = Polarity | dict[str, Polarity]
"""One polarity for all of the user's files, or a table of polarities by mask id."""

Label = Annotated[str, Field(min_length=1, max_length=200)]


class Mask(Settings):
    label: Label
    name: Label
    file: StoredAsset
    """A PNG, MASK_SIZE pixels a side."""
    source: str | None = None
    author: str | None = None
    licence: str | None = None
    url: str | None = None
    notice: Annotated[StoredAsset, BeforeValidator(stored)] | None = None
    """The text of the licence, which must travel with the mask."""

    @property
    def id(self) -> str:
        return f"{self.label}/{self.name}"

    @property
    def is_photo(self) -> bool:
        return Image.open(io.BytesIO(self.file.content)).mode == "RGB"

    def pixels(self) -> Pixels:
        image = Image.open(io.BytesIO(self.file.content))
        return np.asarray(image if self.is_photo else image.convert("L"))

    @cached_property
    def digest(self) -> str:
        """A hash of the pixels, since the file's bytes may depend on the release of zlib."""
        pixels = np.asarray(Image.open(io.BytesIO(self.file.content)))
        packed = np.packbits(pixels) if pixels.dtype == bool else pixels
        return hashlib.sha256(packed.tobytes()).hexdigest()


def gather_masks(sources: object, polarity: Polarities, photos: bool) -> list[dict[str, Any]]:
    """Reads the masks that a spec names.

    Args:
        sources: The value of `masks`: a path, "preset:…" or a table, or a list of those.
        polarity: Whether the shape is the dark or the light part of the user's files.
        photos: Whether to keep the files as photos, for a detector to turn into outlines.

    Returns:
        The fields of a `Mask` for each one, sorted by label and name.

    Example:
        >>> gather_masks(["preset:IN/cat", {"word": "dog"}], "auto", photos=False)
    """
    tables = [table for source in as_list(sources) for table in _tables(source)]
    if len(tables) > MAX_MASKS:
        raise ValueError(
            f"there are {len(tables):,} masks, but the limit is {MAX_MASKS:,}; use fewer"
        )
    by_id: dict[tuple[str, str], dict[str, Any]] = {}
    for table in tables:
        label, name = (tidied(table[key]) for key in ("label", "name"))
        if (label, name) in by_id:
            raise ValueError(f"two masks of {label!r} are named {name!r}; rename or remove one")
        by_id[label, name] = table | {"label": label, "name": name}
    if any(isinstance(table["file"], Path) for table in tables):
        refuse_twins((label for label, _ in by_id), "classes")
    files = {f"{label}/{name}": table["file"] for (label, name), table in by_id.items()}
    for id in polarity if isinstance(polarity, dict) else ():
        if id not in files:
            raise ValueError(f"polarity names an {unknown('mask', id, list(files)[:1000])}")
        if isinstance(files[id], Asset):
            raise ValueError(
                f"polarity is for your own files, but {id!r} is a preset mask or a word; "
                "remove it from polarity"
            )
    # Once glibc has freed one large block, it keeps smaller ones for reuse (see mallopt(3)).
    # Otherwise page faults on each mask's arrays take a third of the time.
    np.empty(16 * MASK_SIZE**2, np.uint8)
    # Each read silences warnings, and overlapping reads could leave them silenced afterwards.
    with warnings.catch_warnings(), ThreadPoolExecutor(hardware.cores()) as threads:
        read = partial(_with_content, polarity=polarity, photos=photos)
        return list(threads.map(read, (by_id[key] for key in sorted(by_id))))


def _tables(source: object) -> list[dict[str, Any]]:
    if isinstance(source, dict):
        if source.keys() == {"word"}:
            return [_word(source["word"])]
        if not source.keys() >= {"label", "name", "file"}:
            given = ", ".join(map(str, source)) or "no keys"
            raise ValueError(f"a table has {given}; give it label, name and file, or only word")
        return [source]
    if isinstance(source, str) and source.startswith("preset:"):
        return _shipped(source.removeprefix("preset:"))
    found = labelled_pictures(path_of(source))
    return [{"label": label, "name": name, "file": file} for label, name, file in found]


def _shipped(choice: str) -> list[dict[str, Any]]:
    """The masks of a set such as IN, or of a part of one, such as IN/cat or IN/cat/fa_cat."""
    with (SHIPPED / "credits.csv").open(encoding="utf-8", newline="") as file:
        credits = {"{set}/{label}/{name}".format(**row): row for row in csv.DictReader(file)}
    chosen = [place for place in credits if f"{place}/".startswith(f"{choice}/")]
    if not chosen:
        depth = choice.count("/") + 1
        known = dict.fromkeys("/".join(place.split("/")[:depth]) for place in credits)
        raise ValueError(unknown("preset", choice, known))
    return [
        {key: value for key, value in credits[place].items() if key != "set"}
        | {"file": Asset((SHIPPED / f"{place}.png").read_bytes(), ".png")}
        | {"notice": _notice(credits[place]["licence"])}
        for place in chosen
    ]


@cache
def _notice(licence: str) -> Asset:
    return Asset((SHIPPED / "licences" / f"{licence}.txt").read_bytes(), ".txt")


def _word(word: object) -> dict[str, Any]:
    if not isinstance(word, str) or not 0 < len(text := tidied(word)) <= 24:
        raise ValueError(f"the word {word!r} must be text of 1 to 24 characters")
    font = open_sans("Bold", 800)
    for letter in text.replace(" ", ""):
        if bytes(font.getmask(letter)) == bytes(font.getmask("\U0010ffff")):
            raise ValueError(f"the font has no {letter!r}; give {text!r} as a picture instead")
    left, top, right, bottom = map(int, font.getbbox(text))
    page = Image.new("L", (right - left, bottom - top), 255)
    ImageDraw.Draw(page).text((-left, -top), text, 0, font)
    margin = MASK_SIZE // 32
    page = ImageOps.pad(page, (MASK_SIZE - 2 * margin,) * 2, color=255)
    mask = reading.mask_png(np.asarray(ImageOps.expand(page, margin, 255)))
    return {"label": text, "name": "word", "file": Asset(mask, ".png")}


def _with_content(table: dict[str, Any], polarity: Polarities, photos: bool) -> dict[str, Any]:
    file = table["file"]
    if isinstance(file, Asset):
        return table
    if asset := stored_picture(file):
        return table | {"file": asset}
    path = file if isinstance(file, Path) else path_of(file)
    if photos:
        return table | {"file": Asset(png(reading.read_photo(path)), ".png")}
    if isinstance(polarity, dict):
        polarity = polarity.get(f"{table['label']}/{table['name']}", "auto")
    return table | {"file": Asset(normalised(path, polarity), ".png")}
