"""DATA as `datasets` rows: a dataset's folder, a Hub repo, or images with a table of labels."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import datasets
import pyarrow as pa
from datasets.data_files import sanitize_patterns
from datasets.exceptions import DatasetsError
from huggingface_hub import DatasetCard

from trompe.dataset.manifest import MANIFEST
from trompe.dataset.reader import Reader
from trompe.errors import InputError, TrompeError
from trompe.evaluation.data.columns import namer_of
from trompe.evaluation.data.metadata import Metadata
from trompe.evaluation.data.shards import Files, is_built, loose_shards, refuse_unreadable
from trompe.io import hub
from trompe.io.files import name_of
from trompe.io.locations import Remote, has_wildcards, locate
from trompe.io.tables import METADATA
from trompe.io.words import unknown

FIRST = "*"
"""As the name of a split, it means the first one."""
DEFAULT = "default"
SPLIT_PREFIX = "Illusion_"
"""The published IllusionBench holds each subset as a split of such a name."""

Data: TypeAlias = str | os.PathLike[str] | datasets.Dataset | datasets.DatasetDict


@dataclass(frozen=True)
class Split:
    subset: str
    """What the rows are called in a report."""
    name: str
    rows: datasets.Dataset
    among: tuple[str, ...] = ()
    """The names of all of the subset's splits, if it has any."""
    mask_files: dict[str, str] = field(default_factory=dict)
    """By `mask_id`, where a manifest lists them. Equal files mean equal masks."""


def all_splits(data: str, subset: str | None) -> list[Split]:
    first = load_split(data, subset, FIRST)
    return [first, *(load_split(data, subset, name) for name in first.among if name != first.name)]


def load_split(data: Data, subset: str | None, split: str | None) -> Split:
    """Loads one split of a subset. By default, that is the only split, or else `test`."""
    if not isinstance(data, str | os.PathLike):
        return _loaded(data, subset, split)
    place = locate(data)
    if isinstance(place, Remote):
        place = Remote(place.repo, hub.resolve(place, "dataset"))
    elif not is_built(place):
        if table := _table_in(place):
            return _image_folder(table, place, subset, split)
        inner = sorted(place.glob("[!.]*/"))
        if tables := {part.name: table for part in inner if (table := _table_in(part))}:
            split = _chosen("split", split, tables, default="test")
            return replace(_image_folder(tables[split], place, subset, split), among=tuple(tables))
        if not any(place.rglob("*.parquet")):
            raise InputError(f"{data} has no Parquet files and no {METADATA}; name a dataset.")
    try:
        folder = place if isinstance(place, Path) else hub.download(place, "dataset", [MANIFEST])
        if is_built(folder):
            return _built(place, folder, subset, split)
        return _dataset(place, subset, split)
    except FileNotFoundError as error:
        raise InputError(f"{data} lacks a file of its data ({error}).") from None
    except (DatasetsError, pa.ArrowException) as error:
        raise TrompeError(
            f"Could not load {data} ({error.__cause__ or error}); if a file is damaged, build or "
            "download it again."
        ) from None


def _loaded(data: object, subset: str | None, split: str | None) -> Split:
    """Rows that the caller has loaded. `subset` picks by their column, or else names them."""
    if isinstance(data, datasets.Dataset):
        name = str(data.split or "test")
        if split not in (None, name):
            raise InputError(
                f"A Dataset is one split, and this one is {name!r}; to use {split!r}, give a "
                "DatasetDict or the dataset's folder."
            )
        data = datasets.DatasetDict({name: data})
    if not isinstance(data, datasets.DatasetDict) or not data:
        raise InputError(
            f"The data is of type {type(data).__name__}; give a folder, a Hub repo, or a "
            "datasets.Dataset or DatasetDict that has rows."
        )
    split = str(_chosen("split", split, data, default="test"))
    if data[split].format["type"] == "custom":
        raise InputError(
            "The Dataset has a transform, which evaluation would skip; apply it with .map(), or "
            "drop it with .with_format(None)."
        )
    rows = data[split].with_format(None)
    if not len(rows):
        raise InputError("The Dataset has no rows; check the filter that made it.")
    if subset and "subset" in rows.features:
        namer = namer_of(rows.features["subset"]) or str
        names = [str(namer(cell)) for cell in rows["subset"]]
        subset = _chosen("subset", subset, dict.fromkeys(names))
        rows = rows.select([place for place, name in enumerate(names) if name == subset])
    named = rows.config_name if rows.config_name != DEFAULT else None
    return Split(subset or named or "dataset", split, rows, tuple(map(str, data)))


def _table_in(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / METADATA, folder / "metadata.jsonl")), None)


def _built(place: Path | Remote, folder: Path, subset: str | None, split: str | None) -> Split:
    """Loads a dataset that trompe built. It uses the manifest, since the card may be outdated."""
    records = Reader(folder).records()
    subset = _chosen("subset", subset, records)
    splits, masks = records[subset].splits, records[subset].recipe.settings.get("masks", ())
    split = _chosen("split", split, splits, default="test")
    if isinstance(place, Remote):
        hub.download(place, "dataset", [shard.path for shard in splits[split]])
    base = glob.escape(folder.resolve().as_posix())
    files = [f"{base}/{shard.path}" for shard in splits[split]]
    refuse_unreadable(files)
    rows = datasets.load_dataset("parquet", data_files={split: files}, split=split)
    mask_files = {f"{mask['label']}/{mask['name']}": mask["file"] for mask in masks}
    return Split(subset, split, rows, tuple(splits), mask_files)


def _dataset(place: Path | Remote, subset: str | None, split: str | None) -> Split:
    path, revision = (str(place), None) if isinstance(place, Path) else (place.repo, place.revision)
    listed = _listed(place) if isinstance(place, Path) else {}
    configs = list(listed) or datasets.get_dataset_config_names(path, revision=revision)
    is_unnamed = configs == [DEFAULT]
    config = DEFAULT if is_unnamed else _chosen("subset", subset, configs)
    files = listed.get(config) or _files(path, config, revision)
    if not is_unnamed:
        subset = config
    elif all(name.startswith(SPLIT_PREFIX) for name in files):
        subsets = [name.removeprefix(SPLIT_PREFIX) for name in files]
        subset = _chosen("subset", subset and subset.removeprefix(SPLIT_PREFIX), subsets)
        files = {"test": files[SPLIT_PREFIX + subset]}
    split = _chosen("split", split, files, default="test")
    source: tuple[str, ...] = (path, config)
    if isinstance(place, Path):
        refuse_unreadable(files[split])
        if has_wildcards(place):
            source = ("parquet",)
    # Naming the files keeps the other splits, which may be tens of gigabytes, from downloading.
    rows = datasets.load_dataset(
        *source,
        revision=revision,
        data_files={split: files[split]},
        split=split,
        verification_mode="no_checks",
    )
    return Split(subset or name_of(Path(path).resolve()), split, rows, tuple(files))


def _files(path: str, config: str, revision: str | None) -> Files:
    builder = datasets.load_dataset_builder(path, config, revision=revision)
    return {str(split): paths for split, paths in builder.config.data_files.items()}


def _listed(folder: Path) -> dict[str, Files]:
    """The files of each config, unless the folder has a card that `datasets` can follow itself."""
    card = folder / "README.md"
    configs = DatasetCard.load(card).data.get("configs") if card.is_file() else None
    if configs and not has_wildcards(folder):
        return {}
    subsets = {
        config["config_name"]: sanitize_patterns(config["data_files"]) for config in configs or ()
    } or {DEFAULT: loose_shards(folder)}
    base = glob.escape(folder.resolve().as_posix())
    return {
        name: {split: [f"{base}/{path}" for path in paths] for split, paths in files.items()}
        for name, files in subsets.items()
    }


def _image_folder(path: Path, root: Path, subset: str | None, split: str | None) -> Split:
    table = Metadata(path)
    if table.splits:
        split = _chosen("split", split, table.splits, default="test")
    elif path.parent == root:
        split = _chosen("split", split, ["test"])
    if subset and table.subsets:
        subset = _chosen("subset", subset, table.subsets)
    rows = table.rows(subset, split)
    return Split(subset or name_of(root.resolve()), split or "test", rows, table.splits)


def _chosen(what: str, name: str | None, known: Iterable[str], default: str | None = None) -> str:
    names = list(known)
    if name == FIRST or (name is None and len(names) == 1):
        return names[0]
    if (name := name or default) is None:
        raise InputError(f"The data has several {what}s; name one of {', '.join(names)}.")
    if name in names:
        return name
    if alike := [one for one in names if one.casefold() == name.casefold()]:
        return alike[0]
    raise InputError(f"DATA: {unknown(what, name, names)}")
