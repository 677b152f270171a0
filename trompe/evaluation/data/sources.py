"""DATA as `datasets` rows: a dataset's folder, a Hub repo, or images with a metadata.csv."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import datasets
from datasets.data_files import sanitize_patterns
from datasets.exceptions import DatasetsError
from huggingface_hub import DatasetCard

from trompe.errors import InputError, TrompeError
from trompe.evaluation.data.metadata import Metadata
from trompe.evaluation.data.published import SPLIT_PREFIX
from trompe.locations import Remote, has_wildcards, locate
from trompe.tables import METADATA
from trompe.words import unknown

FIRST = "*"

Files = dict[str, list[str]]
"""By split."""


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
        if isinstance(place, Path) and has_wildcards(place) and not _listed(place):
            raise InputError(
                f"The [, * or ? in {place.resolve()} counts as a wildcard; rename it."
            ) from None
        raise InputError(f"Could not find {data}; check its name and version ({error}).") from None
    except DatasetsError as error:
        raise TrompeError(f"Could not load {data}: {error.__cause__ or error}") from None


def _dataset(place: Path | Remote, subset: str | None, split: str | None) -> Split:
    path, revision = (str(place), None) if isinstance(place, Path) else (place.repo, place.revision)
    listed = _listed(place) if isinstance(place, Path) and has_wildcards(place) else {}
    configs = list(listed) or datasets.get_dataset_config_names(path, revision=revision)
    config = "default" if configs == ["default"] else _chosen("subset", subset, configs)
    source = ("parquet",) if listed else (path, config)
    files = listed.get(config) or _files(path, config, revision)
    if config != "default":
        subset = config
    elif all(name.startswith(SPLIT_PREFIX) for name in files):
        subsets = [name.removeprefix(SPLIT_PREFIX) for name in files]
        subset = _chosen("subset", subset and subset.removeprefix(SPLIT_PREFIX), subsets)
        files = {"test": files[SPLIT_PREFIX + subset]}
    split = _chosen("split", split, files, default="test")
    # Naming the files keeps the other splits, which may be tens of gigabytes, from downloading.
    rows = datasets.load_dataset(
        *source,
        revision=revision,
        data_files={split: files[split]},
        split=split,
        verification_mode="no_checks",
    )
    return Split(subset or Path(path).resolve().name, split, rows, tuple(files))


def _files(path: str, config: str, revision: str | None) -> Files:
    builder = datasets.load_dataset_builder(path, config, revision=revision)
    return {str(split): paths for split, paths in builder.config.data_files.items()}


def _listed(folder: Path) -> dict[str, Files]:
    """The files of each config on the folder's card, with the folder's own path escaped."""
    card, base = folder / "README.md", glob.escape(folder.resolve().as_posix())
    configs = DatasetCard.load(card).data.get("configs", []) if card.is_file() else []
    return {
        config["config_name"]: {
            split: [f"{base}/{path}" for path in paths]
            for split, paths in sanitize_patterns(config["data_files"]).items()
        }
        for config in configs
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
    return Split(subset or root.resolve().name, split or "test", rows, table.splits)


def _chosen(what: str, name: str | None, among: Iterable[str], default: str | None = None) -> str:
    names = list(among)
    if name == FIRST or (name is None and len(names) == 1):
        return names[0]
    if (name := name or default) is None:
        raise InputError(f"The data has several {what}s; name one of {', '.join(names)}.")
    if name in names:
        return name
    if alike := [known for known in names if known.casefold() == name.casefold()]:
        return alike[0]
    raise InputError(f"DATA: {unknown(what, name, names)}")
