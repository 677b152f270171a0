"""The steps of a build: spec → plan → actors → shards → card."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from trompe.builders.batches import PackingWorker
from trompe.builders.build_diff import BuildDiff, diff_of, refuse_losses, refuse_overflow
from trompe.builders.folder import Folder
from trompe.builders.shards import ShardWriter
from trompe.dataset.manifest import MANIFEST, SubsetRecord
from trompe.errors import TrompeError
from trompe.generators.settings import paths_named
from trompe.generators.subset import Subset
from trompe.generators.worker import Worker
from trompe.io.progress import bar
from trompe.io.words import counted
from trompe.ray_jobs.backlog import Failure, Job, Runner
from trompe.ray_jobs.executor import Executor
from trompe.spec import Source, read_spec

Progress = Callable[[str, int], None]
"""Is called with a subset's name, and how many of its rows are left to draw."""


def run(
    sources: Sequence[Source],
    overrides: Mapping[str, Any],
    out: Path,
    executor: Executor,
    *,
    overwrite: bool,
    dry_run: bool,
) -> list[str]:
    """Builds a spec, or prints what that would do. Returns the names of its subsets."""
    folder = Folder(out)
    with paths_named() as inputs:
        subsets = read_spec(sources, overrides, random=folder.unfinished_seed())
    for subset in subsets:
        folder.refuse_overlap(subset.name, inputs)
    subsets = pinned(subsets, folder, hub=not dry_run)
    if dry_run:
        diffs = [diff_of(folder, subset) for subset in subsets]
        print(_forecast(diffs, _executor_for(diffs, executor)))
    else:
        build(subsets, folder, executor, overwrite)
    return [subset.name for subset in subsets]


def build(
    subsets: Sequence[Subset],
    folder: Folder,
    executor: Executor,
    overwrite: bool,
    progress: Progress = lambda name, left: None,
) -> None:
    """Draws the rows that the folder lacks, and puts each subset in place when it is whole."""
    failed: dict[str, str] = {}
    with folder.claimed():
        diffs = [diff_of(folder, subset) for subset in subsets]
        if not overwrite:
            refuse_losses(folder, diffs)
        refuse_overflow(folder, diffs)
        executor = _executor_for(diffs, executor)
        folder.begin(subsets)
        print(_forecast(diffs, executor), file=sys.stderr)
        for diff in diffs:
            progress(diff.subset.name, diff.to_draw)
            if diff.to_draw and not executor.address:  # a cluster's nodes download for themselves
                diff.subset.fetch()
        with executor.open() as runner:
            for diff in diffs:
                if diff.finished:
                    folder.commit(diff.subset)
                else:
                    failed |= _complete(diff.subset, folder, executor, runner, progress)
        if failed:
            raise _unfinished(failed)
        folder.end(subsets)
        for subset in subsets:
            if (record := folder.manifest.subsets[subset.name]).dropped:
                print(_dropped(subset.name, record), file=sys.stderr)


def pinned(
    subsets: Sequence[Subset], folder: Folder | None = None, hub: bool = True
) -> list[Subset]:
    """Fixes each model's revision: the one that drew the folder's rows, or else the latest."""
    done: list[Subset] = []
    for subset in subsets:
        earlier = folder.models_of(subset.name) if folder else []
        done.append(subset.pinned(*earlier, *(other.models() for other in done), hub=hub))
    return done


def _executor_for(diffs: Sequence[BuildDiff], executor: Executor) -> Executor:
    jobs = [(diff.subset.generator.requirements(), diff.to_draw) for diff in diffs if diff.to_draw]
    return executor.for_jobs(jobs).checked(requirements for requirements, _ in jobs)


def _forecast(diffs: Sequence[BuildDiff], executor: Executor) -> str:
    lines = []
    for diff in diffs:
        requirements = diff.subset.generator.requirements()
        lines.append(str(diff))
        lines.append(
            f"  drawn by {executor.describe(requirements)}" if diff.to_draw else "  nothing to draw"
        )
        if diff.to_draw and (warning := executor.warning(requirements, diff.to_draw)):
            lines.append(f"  {warning}")
    return "\n".join(lines)


def _complete(
    subset: Subset, folder: Folder, executor: Executor, runner: Runner, progress: Progress
) -> dict[str, str]:
    """Draws a subset's missing rows and writes its shards. Returns any failures' reasons, by id."""
    generator, index = subset.generator, folder.row_index(subset)
    failed: dict[str, str] = {}
    with closing(ShardWriter(subset, index, folder.work(subset))) as writer:
        # The diff is from before earlier subsets were built, which may have changed the index.
        left = sum(1 for _ in index.lacking(subset.rows())) if index else subset.size()
        progress(subset.name, left)
        rule = str(subset.retry_policy().drop_rule)
        start = partial(PackingWorker, partial(Worker, generator), generator.columns(), rule)
        job = Job(start, writer.lacking(), left, executor.adapt(generator.requirements()))
        with bar(subset.name, left, "row") as drawn:
            for batch in runner.run(job) if left else ():
                if isinstance(batch, Failure):
                    failed[batch.item["id"]] = batch.reason
                    continue
                writer.add(batch)
                failed |= batch.failed
                drawn.update(batch.count)
                progress(subset.name, left := left - batch.count)
        if not failed:
            folder.install(subset, writer.finish())
    return failed


def _dropped(name: str, record: SubsetRecord) -> str:
    return (
        f"{name} has {counted(record.rows(), 'row')}, with {len(record.dropped):,} dropped; "
        f"{MANIFEST} gives the reason for each."
    )


def _unfinished(failed: dict[str, str]) -> TrompeError:
    lines = [f"  {id}: {reason}" for id, reason in list(failed.items())[:20]]
    return TrompeError(
        f"{counted(len(failed), 'row')} could not be drawn. The rest are kept, and the same "
        "command tries only what is missing.\n" + "\n".join(lines)
    )
