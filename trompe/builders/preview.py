"""A look at a spec before building it."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from trompe.cards.sheet import Tile, contact_sheet
from trompe.errors import TrompeError
from trompe.generators.subset import Subset
from trompe.generators.worker import Worker
from trompe.ray_jobs.backlog import Failure, Job
from trompe.ray_jobs.in_process import InProcess


def preview(subsets: Sequence[Subset], count: int) -> bytes:
    """A contact sheet of about `count` rows of each subset."""
    titled = len(subsets) > 1
    return contact_sheet(
        [
            Tile(png, f"{subset.name}\n{caption}" if titled else caption)
            for subset in subsets
            for png, caption in samples(subset, count)
        ]
    )


def samples(subset: Subset, count: int, gpu: bool = True) -> Iterator[Tile]:
    """The very rows that a build draws. `gpu` allows one, where there is one."""
    generator, rows = subset.generator, {row["key"]: row for row in subset.sample(count)}
    requirements = (
        generator.requirements() if gpu else replace(generator.requirements(), gpu="none")
    )
    for drawn in InProcess().run(
        Job(partial(Worker, generator), rows.values(), len(rows), requirements)
    ):
        if isinstance(drawn, Failure):
            raise TrompeError(f"Row {drawn.item['id']} could not be drawn: {drawn.reason}")
        for row, reject in drawn.rejects:
            print(f"Row {row['id']} is not shown: {reject.reason}.", file=sys.stderr)
        yield from (Tile(row["image"], generator.caption(rows[row["key"]])) for row in drawn.rows)
