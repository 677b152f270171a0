"""A split's rows as checked labels and pictures."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Self

import datasets
from PIL import Image

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import benchmark_for
from trompe.evaluation.data.clusters import Clusters
from trompe.evaluation.data.labels import checked_labels
from trompe.evaluation.data.limits import limited
from trompe.evaluation.data.metadata import MASK_FILE
from trompe.evaluation.data.sources import Split
from trompe.evaluation.pictures import Picture
from trompe.evaluation.trials import Trial


class Stimuli:
    """A split as its benchmark reads it. `kind` names that benchmark, if several fit the data."""

    def __init__(self, split: Split, kind: str | None = None) -> None:
        self.subset, self.split, self.source = split.subset, split.name, split.rows
        self.benchmark = benchmark = benchmark_for(split.rows.column_names, split.subset, kind)
        self._read, self._read_mask = image_files(split.rows, "image"), _mask_files(split.rows)
        rows = benchmark.prepare(list(checked_labels(split, benchmark)), split.rows.features)
        self.classes = benchmark.classes
        self.clusters = Clusters(benchmark, rows, self._read_mask, split.mask_files)
        self._all = [benchmark.with_clusters(row, self.clusters.of(row)) for row in rows]
        self._places: dict[str, int] = {}
        for place, row in enumerate(rows):
            if self._places.setdefault(row["id"], place) != place:
                raise InputError(
                    f"{row['id']!r} is in {self.subset} twice; each row needs its own id."
                )
        self._digests: dict[int, str] = {}
        self._repeats: dict[str, str] = {}
        self.rows: Sequence[Row] = list(self._distinct())

    def with_rows(self, rows: Iterable[Row]) -> Self:
        """Some of the split's rows, which are still offered all of its classes."""
        part = copy.copy(self)
        part.rows = list(rows)
        return part

    def counted_as(self, id: str) -> str:
        """The id under which the picture with this id is among `rows`."""
        return self._repeats.get(id, id)

    def id_of(self, name: str) -> str | None:
        """The row that goes by this id, file name or image name, or by its name in an export."""
        path = _as_path(name)
        for id in (name, path, re.sub(r"^image/(.*)\.png$", r"\1", path)):
            if id in self._places:
                return id
            if id in self._aliases:
                return self._aliases[id]
        return None

    def has_shown(self, trial: Trial) -> bool:
        """Whether the trial's row is still here, with the same image and the same answers."""
        with suppress(InputError):  # an image that can't be read is not the same
            if trial["id"] in self._places:
                row, subject = self._all[self.place_of(trial["id"])], self.benchmark.subject
                return subject(row | {"image": self.picture(row).digest}) == subject(trial)
        return False

    def place_of(self, id: str) -> int:
        """The number of this id's row in `source`."""
        return self._places[id]

    def picture(self, row: Row) -> Picture:
        place = self.place_of(row["id"])
        read = partial(self._read, place)
        if place not in self._digests:
            try:
                self._digests[place] = Picture.of(read).digest
            except (OSError, SyntaxError):
                raise InputError(f"The image of {row['id']!r} can't be read; replace it.") from None
            except Image.DecompressionBombError:
                raise InputError(f"The image of {row['id']!r} is too large; shrink it.") from None
        return Picture(self._digests[place], read)

    def mask_reader(self, row: Row) -> Callable[[], bytes | None]:
        """Gives the file of the row's control image, if the data has it."""
        return partial(self._read_mask, self.place_of(row["id"]))

    def spread(self, limit: int | None) -> Sequence[Row]:
        """`limit` rows, balanced over every factor, or all of them if it is None."""
        if limit is None:
            return self.rows
        return [self.rows[place] for place in limited(self.rows, limit, self.benchmark)]

    def _distinct(self) -> Iterator[Row]:
        firsts: dict[object, str] = {}
        for row in self._all:
            if (labels := self.benchmark.repeats(row)) is not None:
                shown = labels, self.picture(row).digest
                if (first := firsts.setdefault(shown, row["id"])) != row["id"]:
                    self._repeats[row["id"]] = first
                    continue
            yield row

    @cached_property
    def _aliases(self) -> dict[str, str | None]:
        """The id for each file name or image name. It is None if two rows share the name."""
        aliases: dict[str, str | None] = {}
        for column in {"file_name", "image_name"} & {*self.source.column_names}:
            for row, given in zip(self._all, self.source[column], strict=True):
                name = _as_path(given or "")
                aliases[name] = row["id"] if aliases.get(name, row["id"]) == row["id"] else None
        return aliases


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
