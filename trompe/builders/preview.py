"""Contact sheets of a spec that is not yet built, or of a built dataset's rows."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from trompe.builders.row_index import RowIndex
from trompe.cards.sheet import Tile, contact_sheet
from trompe.dataset.columns import Row
from trompe.errors import InputError, TrompeError
from trompe.generators.subset import Subset
from trompe.generators.worker import Worker
from trompe.ray_jobs.backlog import Failure, Job
from trompe.ray_jobs.in_process import InProcess


def preview(subsets: Sequence[Subset], count: int, ids: bool, page: int | None) -> bytes:
    """Makes a contact sheet.

    Args:
        subsets: The subsets to show.
        count: About how many rows of each to show.
        ids: Whether the captions include the rows' ids.
        page: Which page of all rows to show, counting from 1. None shows a sample instead.

    Returns:
        A PNG file's bytes.
    """
    if page:
        pages = -(-max(subset.size() for subset in subsets) // count)
        if page > pages:
            raise InputError(f"--page is {page}, but with --limit {count} the last is {pages}.")
        print(f"Page {page:,} of {pages:,}", file=sys.stderr)
    tiles = []
    for subset in subsets:
        start = ((page or 1) - 1) * count
        rows = list(islice(subset.rows(), start, start + count)) if page else subset.sample(count)
        for row, png in _images(subset, rows, gpu=True):
            lines = [subset.name] * (len(subsets) > 1) + [row["id"]] * ids
            tiles.append(Tile(png, "\n".join([*lines, subset.generator.caption(row)])))
    return contact_sheet(tiles)


def samples(subset: Subset, count: int, gpu: bool = True) -> Iterator[Tile]:
    """About `count` captioned images, exactly as a build draws them. `gpu` allows using a GPU."""
    for row, png in _images(subset, subset.sample(count), gpu):
        yield Tile(png, subset.generator.caption(row))


def _images(subset: Subset, rows: list[Row], gpu: bool) -> Iterator[tuple[Row, bytes]]:
    """Each row with its PNG, which is read from the source dataset if possible, or else drawn."""
    index = RowIndex((), (), subset.source_shards, subset.retry_policy())
    table, _ = index.read([row["key"] for row in rows if row["key"] in index], ["key", "image"])
    images = {row["key"]: row["image"]["bytes"] for row in (table.to_pylist() if table else ())}
    lacking, requirements = list(index.lacking(rows)), subset.generator.requirements()
    requirements = requirements if gpu else replace(requirements, gpu="none")
    job = Job(partial(Worker, subset.generator), lacking, len(lacking), requirements)
    for drawn in InProcess().run(job) if lacking else ():
        if isinstance(drawn, Failure):
            raise TrompeError(f"Row {drawn.item['id']} could not be drawn: {drawn.reason}")
        for row, reject in drawn.rejects:
            print(f"Row {row['id']} is not shown: {reject.reason}.", file=sys.stderr)
        images |= {row["key"]: row["image"] for row in drawn.rows}
    return ((row, images[row["key"]]) for row in rows if row["key"] in images)
