"""Checking, publishing and exporting a dataset."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trompe.dataset.reader import Data, open_dataset
from trompe.io.files import user_path

if TYPE_CHECKING:
    from trompe.builders.push import Pushed
    from trompe.builders.verify import Verdict


def verify(data: Data, *, regenerate: int = 0, **settings: Any) -> "Verdict":
    """Checks a folder or REPO[@VERSION], and redraws so many rows. See the verdict's `ok`."""
    from trompe.builders.verify import verify

    return verify(open_dataset(data), regenerate, settings)


def push(folder: Data, repo: str, *subsets: str, version: str, public: bool = False) -> "Pushed":
    """Publishes a folder's subsets, or those named, as the tag v`version` of a Hub repo."""
    from trompe.builders.push import push

    return push(user_path(folder), repo, subsets, version, public)


def export(data: Data, subset: str | None = None, *, out: str | os.PathLike[str]) -> Path:
    """Writes one subset as PNG files and metadata.csv into a new folder, and returns it."""
    from trompe.builders.export import export

    folder = user_path(out)
    export(open_dataset(data), subset, folder)
    return folder
