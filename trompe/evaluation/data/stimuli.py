"""A split's rows as checked labels and pictures."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

import datasets
import numpy as np
from PIL import Image

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data.clusters import Clusters
from trompe.evaluation.data.labels import Vocabulary, benchmark_of, checked_labels, hidden_in
from trompe.evaluation.data.limits import limited
from trompe.evaluation.data.metadata import MASK_FILE
from trompe.evaluation.data.pictures import Picture
from trompe.evaluation.data.sources import Split
from trompe.evaluation.shelf import Shelf
from trompe.evaluation.trials import Classes, Trial, digest, subject_of

DIGEST = "S24"


class Stimuli:
    def __init__(self, split: Split) -> None:
        self.subset, self.split, self.source = split.subset, split.name, split.rows
        self.benchmark = benchmark_of(split)
        self.classes: dict[str, Classes] = {}
        self.has_controls = False
        self._read, self._read_mask = image_files(split.rows, "image"), _mask_files(split.rows)
        labels = checked_labels(split, self.benchmark)
        self.clusters = Clusters((), self._read_mask, {})
        if self.benchmark != "slant":
            as_given = self._shelved(labels)
            vocabulary = Vocabulary(as_given, split.rows.features)
            self.classes, self.has_controls = vocabulary.classes, vocabulary.has_controls
            self.clusters = Clusters(
                map(vocabulary.respelled, as_given), self._read_mask, split.mask_files
            )
            labels = map(vocabulary.respelled, as_given)
        self._all = self._shelved(map(self.clusters.assigned, labels))
        self._digests = np.zeros(len(self._all), DIGEST)
        self._repeats: dict[str, str] = {}
        self.rows: Sequence[Row] = self._all
        """A silhouette is here once, though the data repeats it for every scene and scale."""
        if self.benchmark != "slant" and "recipe" in split.rows.features:
            self.rows = Shelf("id", self._distinct())

    def counted_as(self, id: str) -> str:
        """The id under which the picture with this id is among `rows`."""
        return self._repeats.get(id, id)

    def id_of(self, name: str) -> str | None:
        """The row that goes by this id, file name or image name, or by its name in an export."""
        path = _as_path(name)
        for id in (name, path, re.sub(r"^image/(.*)\.png$", r"\1", path)):
            if self._all.place(id) is not None:
                return id
            if alias := self._aliases.get(id):
                return str(alias["id"]) if alias["id"] else None
        return None

    def has_shown(self, trial: Trial) -> bool:
        """Whether the trial's row is still here, with the same image and the same answers."""
        with suppress(InputError):  # an image that can't be read is not the same
            if row := self._all.get(trial["id"]):
                return subject_of(row | {"image": self.picture(row).digest}) == subject_of(trial)
        return False

    def slant_style(self) -> str | None:
        """The style of prompt that these surfaces need, if they aren't upright, centred folds."""
        style = None
        for row in self.rows if self.benchmark == "slant" else ():
            if row.get("surface") == "plane":
                return "plane"
            if row.get("tilt") or row.get("offset"):
                style = "turned"
        return style

    def place_of(self, id: str) -> int:
        """The number of this id's row in `source`."""
        place = self._all.place(id)
        assert place is not None
        return place

    def picture(self, row: Row) -> Picture:
        place = self.place_of(row["id"])
        read = partial(self._read, place)
        if not self._digests[place]:
            try:
                self._digests[place] = Picture.of(read).digest
            except (OSError, SyntaxError):
                raise InputError(f"The image of {row['id']!r} can't be read; replace it.") from None
            except Image.DecompressionBombError:
                raise InputError(f"The image of {row['id']!r} is too large; shrink it.") from None
        return Picture(self._digests[place].decode(), read)

    def mask_reader(self, row: Row) -> Callable[[], bytes | None]:
        """Gives the file of the row's control image, if the data has it."""
        return partial(self._read_mask, self.place_of(row["id"]))

    def spread(self, limit: int | None) -> Sequence[Row]:
        """So many rows, balanced over every factor, or all of them."""
        if limit is None:
            return self.rows
        return Shelf("id", (self.rows[place] for place in limited(self.rows, limit)))

    def _distinct(self) -> Iterator[Row]:
        firsts: dict[str, str] = {}
        for row in self._all:
            if row.get("recipe") == "silhouette":
                shown = digest(row["subset"], hidden_in(row), self.picture(row).digest)
                if (first := firsts.setdefault(shown, row["id"])) != row["id"]:
                    self._repeats[row["id"]] = first
                    continue
            yield row

    @cached_property
    def _aliases(self) -> Shelf:
        """A name that two rows have is that of neither."""
        aliases = Shelf("name")
        for column in {"file_name", "image_name"} & {*self.source.column_names}:
            for row, given in zip(self._all, self.source[column], strict=True):
                name = _as_path(given or "")
                is_own = (aliases.get(name) or row)["id"] == row["id"]
                aliases.put({"name": name, "id": row["id"] if is_own else None})
        return aliases

    def _shelved(self, rows: Iterable[Row]) -> Shelf:
        shelf = Shelf("id")
        for count, row in enumerate(rows, 1):
            shelf.put(row)
            if len(shelf) < count:
                raise InputError(
                    f"{row['id']!r} is in {self.subset} twice; each row needs its own id."
                )
        return shelf


def among(stimuli: Stimuli, rows: Iterable[Row]) -> Stimuli:
    """Some of a split's rows, which are still offered all of its classes."""
    part = copy.copy(stimuli)
    part.rows = Shelf("id", rows)
    return part


def image_files(rows: datasets.Dataset, column: str) -> Callable[[int], bytes]:
    """Gives the file of the image in a row, without decoding it."""
    files = rows.select_columns(column).cast_column(column, datasets.Image(decode=False))
    # Not `files.data`, which ignores a shuffle or a filter, and so would give another row's image.
    table = files.with_format("arrow")

    def read(place: int) -> bytes:
        image = table[place][column][0].as_py()
        if image is None:
            raise FileNotFoundError(f"row {place} has no {column}")
        return bytes(image["bytes"] or Path(image["path"]).read_bytes())

    return read


def _mask_files(rows: datasets.Dataset) -> Callable[[int], bytes | None]:
    """No trial needs a mask, so a row may lack one, and an export may have lost its folder."""
    is_stored = isinstance(rows.features.get("mask"), datasets.Image)
    if not is_stored and MASK_FILE not in rows.features:
        return lambda _: None
    read = image_files(rows, "mask" if is_stored else MASK_FILE)

    def mask_at(place: int) -> bytes | None:
        with suppress(OSError):
            return read(place)
        return None

    return mask_at


def _as_path(name: str) -> str:
    return str(PurePosixPath(name.replace("\\", "/")))
