"""Drawing rows: into a folder, into the cache of `datasets`, or without end."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from trompe import pipeline
from trompe.builders.folder import Folder
from trompe.generators.settings import paths_named
from trompe.io.files import user_path
from trompe.io.outputs.refusals import refuse_overlap, refuse_public
from trompe.ray_jobs.executor import Executor
from trompe.spec import Source, read_subset

if TYPE_CHECKING:
    from datasets import DatasetDict

    from trompe.generators.streaming import Stream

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
    """Builds presets, spec files, spec tables or datasets into a folder, as `trompe build` does.

    It draws only the rows that the folder lacks, so the same call resumes an interrupted build.

    Args:
        *specs: Each is a preset's name, a TOML file, a spec as a dict, or a dataset to regenerate.
        out: The dataset's folder.
        seed: A whole number, or "random". By default the spec's, or else 0.
        limit: How many rows each split has at most, balanced over all conditions.
        workers: How many Ray actors draw. 0 draws in this process.
        address: A Ray cluster to join.
        overwrite: Allows deleting finished rows that the new settings don't have.
        dry_run: Prints what would be drawn, and where, and draws nothing.
        **settings: Changes to the spec, as `--set` takes them, such as `size` or `exclude`.

    Returns:
        The folder, which `datasets.load_dataset` opens.

    Example:
        >>> trompe.build("slant", out="data", size=512, fov=[10, 20])
    """
    folder = user_path(out)
    overrides = {"seed": seed, "limit": limit, **settings}
    executor = Executor(workers, address)
    pipeline.run(specs, overrides, folder, executor, overwrite=overwrite, dry_run=dry_run)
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
    """The splits of one subset, drawn on first use and kept in the cache of `datasets`.

    Args:
        spec: A preset's name, a TOML file, a spec as a dict, or a dataset to regenerate.
        subset: Which subset, if the spec has several.
        seed: A whole number, or "random". By default the spec's, or else 0.
        limit: How many rows each split has at most, balanced over all conditions.
        workers: How many Ray actors draw. 0 draws in this process.
        cache_dir: Another folder than the cache of `datasets`.
        **settings: Changes to the spec, as `--set` takes them.

    Returns:
        A `datasets.DatasetDict`.

    Example:
        >>> test = trompe.load("slant", limit=100)["test"]
    """
    from trompe.builders.dataset import SHARDS, Builder

    cache = user_path(cache_dir) if cache_dir else None
    with paths_named() as inputs:
        chosen = read_subset(spec, subset, {"seed": seed, "limit": limit, **settings}).pinned()
    if cache:
        refuse_public(cache)
        refuse_overlap(cache / SHARDS, inputs)

    def fill(path: Path) -> None:
        pipeline.build([chosen], Folder(path), Executor(workers), overwrite=False)

    return Builder(chosen, fill, cache).load()


def stream(
    spec: Source, subset: str | None = None, *, seed: Seed = None, **settings: Any
) -> "Stream":
    """Endless fresh rows for a DataLoader, drawn in its workers with no Ray and no disk.

    Args:
        spec: A preset's name, a TOML file, a spec as a dict, or a dataset to regenerate.
        subset: Which subset, if the spec has several.
        seed: A whole number, or "random". By default the spec's, or else 0.
        **settings: Changes to the spec, as `--set` takes them.

    Returns:
        An iterable dataset of dicts, in which images are uint8 arrays and classes are numbers.

    Raises:
        InputError: A diffusion model draws the rows. It would compete with training for the GPU.

    Example:
        >>> loader = torch.utils.data.DataLoader(trompe.stream("slant"), batch_size=64)
    """
    from trompe.generators.streaming import Stream

    return Stream(read_subset(spec, subset, {"seed": seed, **settings}))
