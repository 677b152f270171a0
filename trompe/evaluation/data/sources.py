"""DATA as `datasets` rows: a dataset's folder, a Hub repo, or images with a metadata.csv."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import datasets
import pyarrow as pa
from datasets.exceptions import DatasetsError

from trompe.batches import batched
from trompe.errors import InputError, TrompeError
from trompe.evaluation.data.published import SPLIT_PREFIX
from trompe.locations import Remote, locate
from trompe.tables import Record, read_table
from trompe.words import unknown

METADATA = "metadata.csv"
FIRST = "*"


@dataclass(frozen=True)
class Split:
    subset: str
    """What the rows are called in a report."""
    name: str
    rows: datasets.Dataset
    among: tuple[str, ...] = ()
    """The names of all of the subset's splits, if it has any."""


def all_splits(data: str, subset: str | None) -> list[Split]:
    first = load_split(data, subset, FIRST)
    return [first, *(load_split(data, subset, name) for name in first.among if name != first.name)]


def load_split(data: str, subset: str | None, split: str | None) -> Split:
    """Without a split, takes the only one, or else `test`."""
    place = locate(data)
    if isinstance(place, Path):
        tables = {path.parent.name: path for path in sorted(place.glob(f"*/{METADATA}"))}
        if (place / METADATA).is_file():
            return _image_folder(place / METADATA, place, subset, split)
        if tables:
            split = _chosen("split", split, tables, default="test")
            return replace(_image_folder(tables[split], place, subset, split), among=tuple(tables))
        if not any(place.rglob("*.parquet")):
            raise InputError(f"{data} has no Parquet files and no {METADATA}; name a dataset.")
    try:
        return _dataset(place, subset, split)
    except FileNotFoundError as error:
        raise InputError(f"Could not find {data}; check its name and version ({error}).") from None
    except DatasetsError as error:
        raise TrompeError(f"Could not load {data}: {error.__cause__ or error}") from None


def _dataset(place: Path | Remote, subset: str | None, split: str | None) -> Split:
    path, revision = (str(place), None) if isinstance(place, Path) else (place.repo, place.revision)
    configs = datasets.get_dataset_config_names(path, revision=revision)
    config = "default" if configs == ["default"] else _chosen("subset", subset, configs)
    builder = datasets.load_dataset_builder(path, config, revision=revision)
    files = {str(name): paths for name, paths in builder.config.data_files.items()}
    if config != "default":
        subset = config
    elif all(name.startswith(SPLIT_PREFIX) for name in files):
        subsets = [name.removeprefix(SPLIT_PREFIX) for name in files]
        subset = _chosen("subset", subset and subset.removeprefix(SPLIT_PREFIX), subsets)
        files = {"test": files[SPLIT_PREFIX + subset]}
    split = _chosen("split", split, files, default="test")
    # Naming the files keeps the other splits, which may be tens of gigabytes, from downloading.
    rows = datasets.load_dataset(
        path,
        config,
        revision=revision,
        data_files={split: files[split]},
        split=split,
        verification_mode="no_checks",
    )
    return Split(subset or Path(path).resolve().name, split, rows, tuple(files))


def _image_folder(table: Path, root: Path, subset: str | None, split: str | None) -> Split:
    splits: dict[str, None] = {}
    subsets: dict[str, None] = {}
    for _, row in read_table(table, ["file_name"]):
        splits |= {row["split"]: None} if "split" in row else {}
        subsets |= {row["subset"]: None} if "subset" in row else {}
    if splits:
        split = _chosen("split", split, splits, default="test")
    elif table.parent == root:
        split = _chosen("split", split, ["test"])
    if subset and subsets:
        _chosen("subset", subset, subsets)
    chosen = (
        _located(row, table, line)
        for line, row in read_table(table, ["file_name"])
        if row.get("split", split) == split and (not subset or row.get("subset", subset) == subset)
    )
    parts = [pa.Table.from_pylist(some) for some in batched(chosen, 1000)] or [pa.table({})]
    rows = datasets.Dataset(pa.concat_tables(parts), fingerprint="metadata")
    return Split(subset or root.resolve().name, split or "test", rows, tuple(splits))


def _located(row: Record, table: Path, line: int) -> Record:
    name = Path(row["file_name"].replace("\\", "/"))
    if not (table.parent / name).is_file():
        raise InputError(f"{table}, line {line}: there is no file {name.as_posix()!r} beside it.")
    known_as = name.name if name.is_absolute() else name.as_posix()
    return {"id": known_as} | row | {"image": str(table.parent / name)}


def _chosen(what: str, name: str | None, among: Iterable[str], default: str | None = None) -> str:
    names = list(among)
    if name == FIRST or (name is None and len(names) == 1):
        return names[0]
    if (name := name or default) is None:
        raise InputError(f"The data has several {what}s; name one of {', '.join(names)}.")
    if name not in names:
        raise InputError(f"DATA: {unknown(what, name, names)}")
    return name
