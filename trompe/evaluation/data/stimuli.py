"""A split's rows as checked labels and pictures."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

import datasets
import numpy as np
import pandas as pd
from PIL import Image

from trompe.errors import InputError
from trompe.evaluation.data.labels import Row, Vocabulary, benchmark_of, checked_labels, is_control
from trompe.evaluation.data.pictures import Picture
from trompe.evaluation.data.sources import Split
from trompe.evaluation.shelf import Shelf
from trompe.evaluation.trials import Classes, Trial, digest, subject_of

DIGEST = "S24"


class Stimuli:
    def __init__(self, split: Split) -> None:
        self.subset, self.split = split.subset, split.name
        self.benchmark = benchmark_of(split)
        self.classes: dict[str, Classes] = {}
        labels = checked_labels(split, self.benchmark)
        if self.benchmark != "slant":
            as_given = self._shelved(labels)
            vocabulary = Vocabulary(as_given, split.rows.features)
            self.classes, labels = vocabulary.classes, map(vocabulary.respelled, as_given)
        self._all = self._shelved(map(_clustered, labels))
        self.rows: Sequence[Row] = self._all
        self._source = split.rows
        self._read = image_files(split.rows, "image")
        self._digests = np.zeros(len(self._all), DIGEST)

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

    def picture(self, row: Row) -> Picture:
        place = self._all.place(row["id"])
        assert place is not None
        read = partial(self._read, place)
        if not self._digests[place]:
            try:
                self._digests[place] = Picture.of(read).digest
            except (OSError, SyntaxError):
                raise InputError(f"The image of {row['id']!r} can't be read; replace it.") from None
            except Image.DecompressionBombError:
                raise InputError(f"The image of {row['id']!r} is too large; shrink it.") from None
        return Picture(self._digests[place].decode(), read)

    def spread(self, limit: int | None) -> Sequence[Row]:
        """Rows from all over the design. Limits nest, and an even one keeps pairs whole."""
        if limit is None:
            return self.rows
        drawn = ((_lot(row), hash(_level(row))) for row in self.rows)
        lots = np.fromiter(drawn, [("lot", DIGEST), ("level", np.int64)])
        order = np.argsort(lots["lot"], kind="stable")
        turns = pd.Series(order).groupby(lots["level"][order]).cumcount()
        places = order[np.argsort(turns.to_numpy(), kind="stable")][:limit]
        return Shelf("id", (self.rows[place] for place in places))

    @cached_property
    def _aliases(self) -> Shelf:
        """A name that two rows have is that of neither."""
        aliases = Shelf("name")
        for column in {"file_name", "image_name"} & {*self._source.column_names}:
            for row, given in zip(self._all, self._source[column], strict=True):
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


def image_files(rows: datasets.Dataset, column: str) -> Callable[[int], bytes]:
    """Gives the file of the image in a row, without decoding it."""
    table = rows.select_columns(column).cast_column(column, datasets.Image(decode=False)).data

    def read(place: int) -> bytes:
        image = table.fast_slice(place, 1)[column][0].as_py()
        return bytes(image["bytes"] or Path(image["path"]).read_bytes())

    return read


def _as_path(name: str) -> str:
    return str(PurePosixPath(name.replace("\\", "/")))


def _clustered(row: Row) -> Row:
    # Where masks are not named, any two images of a class may share one.
    shared = row.pop("pattern_id", None) or row.pop("mask_id", None) or row.get("shape")
    row["cluster"] = shared if shared and not is_control(row) else row["id"]
    if "shapes" in row:  # the first mask is the one that the design is built around
        masks = row["cluster"].split(" + ")
        row |= {"cluster": masks[0], "masks": masks, "count": len(row["shapes"])}
    return row


def _level(row: Row) -> object:
    """What a limit takes in turns."""
    if "signed_slant" in row:
        return row.get("fov"), row["signed_slant"] < 0
    return row.get("shape", row.get("count"))


def _lot(row: Row) -> str:
    return digest((row["cluster"], row.get("fov")) if "signed_slant" in row else row["id"])
