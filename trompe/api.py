"""The functions that `import trompe` offers. Keyword settings work as `--set` does."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from trompe import pipeline
from trompe.builders.folder import Folder
from trompe.builders.reader import Data, open_dataset
from trompe.files import user_path
from trompe.generators.settings import paths_named
from trompe.outputs.places import refuse_overlap, refuse_public
from trompe.ray_jobs.venue import Venue
from trompe.spec import Source, read_subset

if TYPE_CHECKING:
    from datasets import DatasetDict

    from trompe.builders.push import Pushed
    from trompe.builders.verify import Verdict
    from trompe.streaming import Stream

Seed = int | Literal["random"] | None


def build(
    *specs: Source,
    out: str | os.PathLike[str] = "data",
    seed: Seed = None,
    limit: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    **settings: Any,
) -> Path:
    """Builds presets, spec files, spec tables or datasets into the folder `out`, and returns it."""
    folder = user_path(out)
    overrides = {"seed": seed, "limit": limit, **settings}
    venue = Venue(workers, address)
    pipeline.run(specs, overrides, folder, venue, overwrite=overwrite, dry_run=dry_run)
    return folder


def load(
    spec: Source,
    subset: str | None = None,
    *,
    seed: Seed = None,
    limit: int | None = None,
    workers: int | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> "DatasetDict":
    """The splits of one subset, drawn on first use and kept in the cache of `datasets`."""
    from trompe.builders.dataset import SHARDS, Builder

    cache = user_path(cache_dir) if cache_dir else None
    with paths_named() as inputs:
        chosen = read_subset(spec, subset, {"seed": seed, "limit": limit, **settings}).pinned()
    if cache:
        refuse_public(cache)
        refuse_overlap(cache / SHARDS, inputs)

    def fill(path: Path) -> None:
        pipeline.build([chosen], Folder(path), Venue(workers), overwrite=False)

    return Builder(chosen, fill, cache).load()


def stream(
    spec: Source, subset: str | None = None, *, seed: Seed = None, **settings: Any
) -> "Stream":
    """Endless fresh rows for a DataLoader, drawn in its workers with no Ray and no disk."""
    from trompe.streaming import Stream

    return Stream(read_subset(spec, subset, {"seed": seed, **settings}).pinned())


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
