"""Generating rows into a folder, into the cache of `datasets`, or as an endless stream."""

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
    """Generates a dataset in a folder, as `trompe build` does.

    It draws only the rows that the folder lacks, so the same call resumes an interrupted build.

    Args:
        *specs: Each is a preset's name, a TOML file, a spec as a dict, or a dataset to regenerate.
        out: The dataset's folder. Other subsets in it are kept.
        seed: A whole number, or "random". By default the spec's, or else 0.
        limit: The largest number of rows in each split. They are balanced over the conditions.
        workers: How many Ray workers draw. 0 draws in this process. By default it suits the job.
        address: The address of a Ray cluster to draw on.
        overwrite: Allows deleting stored rows that the new settings don't produce.
        dry_run: Prints how many rows would be drawn, and on what hardware, and draws nothing.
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
    """Generates one subset on first use, and loads it from the cache of `datasets` after that.

    Args:
        spec: A preset's name, a TOML file, a spec as a dict, or a dataset to regenerate.
        subset: The subset to use, if the spec has several.
        seed: A whole number, or "random". By default the spec's, or else 0.
        limit: The largest number of rows in each split. They are balanced over the conditions.
        workers: How many Ray workers draw. 0 draws in this process. By default it suits the job.
        cache_dir: A folder to use in place of the cache of `datasets`.
        **settings: Changes to the spec, as `--set` takes them.

    Returns:
        A `datasets.DatasetDict` with the subset's splits.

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
    """Generates new rows without end in a DataLoader's workers. It uses neither Ray nor the disk.

    Args:
        spec: A preset's name, a TOML file, a spec as a dict, or a dataset to regenerate.
        subset: The subset to use, if the spec has several.
        seed: A whole number, or "random". By default the spec's, or else 0.
        **settings: Changes to the spec, as `--set` takes them.

    Returns:
        An iterable dataset of dicts, in which images are uint8 arrays and classes are numbers.

    Raises:
        InputError: The spec needs a diffusion model, which would compete with training for the GPU.

    Example:
        >>> loader = torch.utils.data.DataLoader(trompe.stream("slant"), batch_size=64)
    """
    from trompe.generators.streaming import Stream

    return Stream(read_subset(spec, subset, {"seed": seed, **settings}))
