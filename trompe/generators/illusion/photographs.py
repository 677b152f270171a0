"""Photographs of scenes: ours, and the user's as their camera or phone saved them."""

import csv
import io
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image, ImageCms, ImageOps, ImageStat
from pydantic import Field

from trompe import presets
from trompe.errors import InputError
from trompe.generators.images import decoded, flattened, labelled_pictures
from trompe.generators.settings import Asset, Settings, StoredAsset, as_list, path_of, stored
from trompe.io import hardware
from trompe.io.hashing import derive_seed
from trompe.io.words import tidied, unknown

PRESET = "preset:IN_photo"
SHIPPED = presets.FOLDER / "photographs"
MAX_PHOTOGRAPHS = 2000
# Pixels on the shorter side. At the maximum, even the smallest crop fills an image of 1024 px.
MIN_SIDE, MAX_SIDE = 128, 1280
MAX_ASPECT = 4
MIN_CONTRAST = 4
"""The least standard deviation of a photograph's grey levels."""

Table = dict[str, Any]


class Photograph(Settings):
    name: str = Field(min_length=1, max_length=1000)
    file: StoredAsset
    """A JPEG in sRGB, upright and with no metadata."""
    source: str | None = None
    author: str | None = None
    licence: str | None = None
    url: str | None = None
    """The licence's URL."""

    @cached_property
    def digest(self) -> int:
        return derive_seed(self.file.name)

    def open(self) -> Image.Image:
        return Image.open(io.BytesIO(self.file.content), formats=["JPEG"]).convert("RGB")


def shipped(choice: str) -> list[Table]:
    """Our scenes for "preset:IN_photo", or one of them for "preset:IN_photo/stream"."""
    with (SHIPPED / "credits.csv").open(encoding="utf-8", newline="") as file:
        credits = {f"{PRESET}/{row['name']}": row for row in csv.DictReader(file)}
    if choice != PRESET and choice not in credits:
        raise ValueError(unknown("preset", choice, credits))
    scenes = []
    for row in credits.values() if choice == PRESET else [credits[choice]]:
        content = (SHIPPED / f"{row['name']}.jpg").read_bytes()
        scenes.append({"name": row["name"], "photos": [row | {"file": Asset(content, ".jpg")}]})
    return scenes


def in_folder(path: Path) -> list[Table]:
    """A scene for each <scene>/*.jpg and <scene>.jpg, whose files are not yet read."""
    return [
        {"name": tidied(label), "photos": [{"name": tidied(name), "file": file}]}
        for label, name, file in labelled_pictures(path)
    ]


def read_all(scenes: list[Table]) -> list[Table]:
    """The scenes with their photographs read, in order of name."""
    listed = [[_as_table(photo) for photo in as_list(scene.get("photos", []))] for scene in scenes]
    if (count := sum(map(len, listed))) > MAX_PHOTOGRAPHS:
        raise ValueError(f"there are {count:,} photographs, and the limit is {MAX_PHOTOGRAPHS:,}")
    # Each thread silences warnings as it reads, and threads may not restore the filters in order.
    with warnings.catch_warnings(), ThreadPoolExecutor(hardware.cores()) as threads:
        reading = [threads.map(_with_content, photos) for photos in listed]
        read = [_without_duplicates(photos) for photos in reading]
    return [
        scene | {"photos": photos} if photos else scene
        for scene, photos in zip(scenes, read, strict=True)
    ]


def normalised(path: Path, quality: int = 92) -> bytes:
    """The file as the JPEG that a dataset stores, which holds its pixels and nothing else."""
    original = decoded(path, MAX_SIDE)
    if min(original.size) < MIN_SIDE:
        raise InputError(f"{path} is under {MIN_SIDE} px on a side; use a larger photograph.")
    short = min(*original.size, MAX_SIDE)
    width, height = (
        round(short * min(side / min(original.size), MAX_ASPECT)) for side in original.size
    )
    image = ImageOps.fit(flattened(original), (width, height), Image.Resampling.LANCZOS)
    if ImageStat.Stat(image.convert("L")).stddev[0] < MIN_CONTRAST:
        raise InputError(f"{path} is too plain (nearly uniform) to form a shape; remove it.")
    # Phones save Display P3. A profile of grey or CMYK doesn't fit the RGB that we now have.
    if profile := original.info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, inPlace=True)
    image.info = {}
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality, optimize=True)
    return file.getvalue()


def _without_duplicates(photos: Iterable[Table]) -> list[Table]:
    """Removes duplicates, which would only make a photograph twice as likely to be used."""
    unique: dict[Asset, Table] = {}
    for photo in sorted(photos, key=lambda photo: str(photo.get("name"))):
        unique.setdefault(photo["file"], photo)
    return list(unique.values())


def _as_table(photo: object) -> Table:
    return photo if isinstance(photo, dict) else {"name": path_of(photo).stem, "file": photo}


def _with_content(photo: Table) -> Table:
    file = photo.get("file")
    if isinstance(file, Asset):
        return photo
    if isinstance(file, str) and Asset.is_name(file):
        return photo | {"file": _stored(file)}
    path = file if isinstance(file, Path) else path_of(file)
    return photo | {"file": Asset(normalised(path), ".jpg")}


def _stored(name: str) -> Asset:
    asset = stored(name)
    with suppress(OSError, Image.DecompressionBombError):
        size = Image.open(io.BytesIO(asset.content), formats=["JPEG"]).size
        if MIN_SIDE <= min(size) <= MAX_SIDE and max(size) <= MAX_ASPECT * min(size):
            return asset
    raise ValueError(f"{name} is not a photograph that trompe stored")
