"""Exports a subset as PNG files and metadata.csv, for people without Python."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trompe.dataset.inspection import batches_of, rows_of
from trompe.dataset.manifest import NAME, SubsetRecord, bytes_of
from trompe.dataset.reader import DamagedDataset, Reader
from trompe.errors import InputError
from trompe.io import progress
from trompe.io.hashing import digest
from trompe.io.outputs.folder import OutputFolder
from trompe.io.tables import METADATA, write_csv


def export(reader: Reader, name: str | None, out: Path) -> int:
    """Writes one subset to a folder, where the files appear only once all are written.

    Args:
        reader: The dataset.
        name: The subset, or None if the dataset has only one.
        out: A new or empty folder, or one that holds an export of the same rows.

    Returns:
        The number of rows.
    """
    records = reader.records([name] if name else [])
    if len(records) > 1:
        raise InputError(f"{reader} has several subsets; name one of {', '.join(records)}.")
    [(name, record)] = records.items()
    # The record's name depends on the rows, so that an export of other rows is refused here.
    folder = OutputFolder(out, f"export-{digest([shard.path for shard in record.shards()])}")
    _refuse_used_folder(folder)
    with folder.claimed():
        _refuse_used_folder(
            folder
        )  # another export may have finished just before the lock was ours
        with folder.replacing() as staged:
            _write(reader, name, record, staged)
    return record.rows()


def _refuse_used_folder(folder: OutputFolder) -> None:
    folder.check(folder.names())
    if not folder.is_free():
        raise InputError(f"{folder.path} has files in it; give --out a new or empty folder.")


def _write(reader: Reader, subset: str, record: SubsetRecord, folder: Path) -> None:
    columns = record.recipe.columns
    images = [column.name for column in columns if column.type == "image"]
    others = [column.name for column in columns if column.type != "image"]
    for image in images:
        (folder / _file_name(reader, image)).mkdir()

    def saved() -> Iterator[list[Any]]:
        for split, shards in record.splits.items():
            for shard in shards:
                for batch in batches_of(reader, shard, columns):
                    for row in rows_of(batch, columns):
                        # Ids are hashes, so neither the names nor their order reveal a label.
                        paths = [f"{image}/{_file_name(reader, row['id'])}.png" for image in images]
                        for image, path in zip(images, paths, strict=True):
                            _save(reader, row[image], folder / path)
                        yield [*paths, split, *(row[name] for name in others), subset]
                bar.update(shard.bytes)

    # `datasets` makes an image column of each of these.
    header = ["file_name" if image == "image" else f"{image}_file_name" for image in images]
    with progress.bar("export", bytes_of(record.shards()), "B", brief=True) as bar:
        write_csv(folder / METADATA, [*header, "split", *others, "subset"], saved())


def _file_name(reader: Reader, name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise DamagedDataset(reader, f"{name!r} can't be the name of a file")
    return name


def _save(reader: Reader, png: bytes, path: Path) -> None:
    if path.exists():
        raise DamagedDataset(reader, f"two rows have the id {path.stem}")
    path.write_bytes(png)
