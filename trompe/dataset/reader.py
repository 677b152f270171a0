"""Reads a finished dataset's manifest and files, and checks each file as it is read."""

import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from trompe.dataset.manifest import CARD, MANIFEST, Manifest, StoredFile, SubsetRecord
from trompe.errors import InputError, TrompeError
from trompe.io.files import sha256_of
from trompe.io.locations import Remote, locate
from trompe.io.words import unknown

Data = str | os.PathLike[str]

# Each file on the Hub costs a round trip, so small ones are fetched in parallel.
PARALLEL_FILES = 8


class DamagedDataset(TrompeError):
    def __init__(self, reader: "Reader", problem: str) -> None:
        super().__init__(f"In {reader}, {problem}; build or download the dataset again.")
        self.problem = problem


class Reader:
    """Reads a folder. `Snapshot` reads a repo in the same way."""

    def __init__(self, location: Path | Remote) -> None:
        self.location, self.is_local = location, isinstance(location, Path)

    def __str__(self) -> str:
        return str(self.location)

    def pinned(self) -> Data:
        """A name that opens exactly this data again: the folder, or the repo at its commit."""
        return Path(str(self))

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        """Gives a file's local path, which is valid inside the block. The file may not exist."""
        yield Path(str(self), name)

    @cached_property
    def manifest(self) -> Manifest:
        with self.fetched(MANIFEST) as path:
            if not path.is_file():
                raise InputError(
                    f"{self} has no {MANIFEST}, so it is not a finished trompe dataset."
                )
            try:
                return Manifest.read(path)
            except InputError as error:
                raise InputError(str(error).replace(str(path), f"{self}/{MANIFEST}")) from None

    def records(self, names: Sequence[str] = ()) -> dict[str, SubsetRecord]:
        """The subsets with those names, or all subsets if `names` is empty."""
        subsets = self.manifest.subsets
        if not subsets:
            raise InputError(f"{self} has no finished subset; build one first.")
        for name in names:
            if name not in subsets:
                raise InputError(f"{self}: {unknown('subset', name, subsets)}")
        return {name: subsets[name] for name in names or subsets}

    def card(self) -> bytes | None:
        with self.fetched(CARD) as path:
            return path.read_bytes() if path.is_file() else None

    @contextmanager
    def checked(self, file: StoredFile) -> Iterator[Path]:
        """Like `fetched`, but raises DamagedDataset unless the file's size and digest match."""
        with self.fetched(file.path) as path:
            if not path.is_file():
                raise DamagedDataset(self, f"{file.path} is missing")
            if (size := path.stat().st_size) != file.bytes:
                raise DamagedDataset(
                    self, f"{file.path} has {size:,} bytes and should have {file.bytes:,}"
                )
            sha256 = sha256_of(path)
            if sha256 != file.sha256 or not Path(file.path).stem.endswith(sha256[:16]):
                raise DamagedDataset(self, f"{file.path} doesn't match its digest")
            yield path

    def read_columns(self, shard: StoredFile, names: list[str]) -> pa.Table:
        with self.checked(shard) as path, pq.ParquetFile(path) as file:
            return file.read(names)

    def copy(self, files: Sequence[StoredFile], folder: Path) -> None:
        def one(file: StoredFile) -> None:
            (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
            with self.checked(file) as path:
                shutil.copyfile(path, folder / file.path)

        with ThreadPoolExecutor(PARALLEL_FILES) as pool:
            list(pool.map(one, files))


def open_dataset(data: Data) -> Reader:
    """A reader of a folder, or of REPO[@VERSION] on the Hub."""
    location = locate(data)
    if isinstance(location, Path):
        return Reader(location)
    from trompe.dataset.snapshot import Snapshot  # a folder needs no Hub client

    return Snapshot(location)
