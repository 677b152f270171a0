"""A look at a spec before building it."""

import sys
from collections.abc import Iterator, Sequence

from trompe import hardware
from trompe.batches import batched
from trompe.cards.sheet import Shown, contact_sheet
from trompe.generators.subset import Subset
from trompe.generators.worker import Worker


def preview(subsets: Sequence[Subset], count: int) -> bytes:
    """A contact sheet of about `count` rows of each subset."""
    gpu, titled = hardware.gpus() > 0, len(subsets) > 1
    return contact_sheet(
        [
            Shown(png, f"{subset.name}\n{caption}" if titled else caption)
            for subset in subsets
            for png, caption in samples(subset, count, gpu)
        ]
    )


def samples(subset: Subset, count: int, gpu: bool) -> Iterator[Shown]:
    """The very rows that a build draws."""
    generator, rows = subset.generator, {row["key"]: row for row in subset.sample(count)}
    worker = Worker(generator, len(rows), gpu)
    for some in batched(rows.values(), generator.demand().batch):
        drawn = worker(some)
        for row, reject in drawn.rejects:
            print(f"Row {row['id']} is not shown: {reject.reason}.", file=sys.stderr)
        yield from (Shown(row["image"], generator.caption(rows[row["key"]])) for row in drawn.rows)
