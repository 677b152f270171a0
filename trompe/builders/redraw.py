"""Draws some of a dataset's rows again, and says how they compare."""

import io
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
from PIL import Image

from trompe.dataset.columns import Column, Row
from trompe.dataset.inspection import batches_of, rows_of
from trompe.dataset.manifest import SubsetRecord
from trompe.dataset.reader import Reader
from trompe.errors import TrompeError
from trompe.generators.base import ImageComparison
from trompe.generators.subset import Subset
from trompe.generators.worker import Worker
from trompe.io import progress
from trompe.io.words import counted
from trompe.ray_jobs.backlog import Failure, Job
from trompe.ray_jobs.in_process import InProcess


@dataclass
class Redrawn:
    """How one subset's redrawn rows compare with the stored ones."""

    subset: str
    comparison: ImageComparison
    """The measure and tolerance for the column "image"."""
    ids: list[str] = field(default_factory=list)
    worst: float = 0
    """The largest distance that `comparison` has measured."""
    pixels_differ: bool = False
    differences: list[str] = field(default_factory=list)
    """The differences that rounding can't explain."""
    changes: list[str] = field(default_factory=list)
    """How this machine differs from those that drew the subset."""

    @property
    def outcome(self) -> Literal["identical", "within rounding", "different"]:
        if self.differences:
            return "different"
        return "within rounding" if self.pixels_differ else "identical"

    def __str__(self) -> str:
        summary = f"{self.subset}: {counted(len(self.ids), 'row')} redrawn, {self.outcome}"
        if self.outcome == "identical":
            return summary
        if self.worst:
            unit, tolerance = self.comparison.unit, self.comparison.tolerance
            summary += f" (by up to {self.worst:.2g} {unit}; {tolerance:g} is allowed)"
        changes = self.changes or ["the recorded software and device are the same here"]
        return "\n    ".join([summary, *self.differences[:5], *changes])


def redraw(reader: Reader, subsets: Sequence[Subset], count: int) -> list[Redrawn]:
    """Draws `count` rows again in this process, spread over the subsets and their splits."""
    picks = _choose_rows(reader.records(), count)
    chosen = [subset.pinned() for subset in subsets if subset.name in picks]
    return [_compare(reader, subset, picks[subset.name]) for subset in chosen]


def _choose_rows(records: dict[str, SubsetRecord], count: int) -> dict[str, dict[str, set[int]]]:
    """Chooses `count` rows, and returns their positions by subset and split.

    The splits get equal shares. Each is cut into equal ranges, with one row from each range.
    """
    sizes = {
        (turn, name, split): sum(shard.rows for shard in shards)
        for name, record in records.items()
        for turn, (split, shards) in enumerate(record.splits.items())
    }
    shares, order = dict.fromkeys(sizes, 0), sorted(sizes)
    turns = (place for lap in range(max(sizes.values())) for place in order if lap < sizes[place])
    for place in itertools.islice(turns, count):
        shares[place] += 1
    # Evenly spaced rows could line up with the design, and all be of one class.
    choose = random.Random(0).randrange
    picks: dict[str, dict[str, set[int]]] = {}
    for place, share in shares.items():
        if share:
            edges = [sizes[place] * n // share for n in range(share + 1)]
            picks.setdefault(place[1], {})[place[2]] = set(map(choose, edges, edges[1:]))
    return picks


def _compare(reader: Reader, subset: Subset, picks: dict[str, set[int]]) -> Redrawn:
    record, generator = reader.manifest.subsets[subset.name], subset.generator
    found = Redrawn(subset.name, generator.comparison("image", record.drawn_by))
    edited = [
        f"the plug-in {plugin.kind} has other code here, or runs on another version of Python"
        for plugin in subset.plugins
        if plugin not in record.recipe.plugins
    ]
    # With the recorded plug-ins the keys stay the same, so that only the pixels can differ.
    subset = replace(subset, plugins=tuple(record.recipe.plugins))
    planned = sum(map(len, subset.plans().values())) - record.missing_rows()
    if planned != record.rows():
        found.differences.append(f"it has {record.rows():,} rows, and its plan has {planned:,}")
        return found
    waiting: dict[str, tuple[Row, Row]] = {}

    def rows() -> Iterator[Row]:
        for stored, row in _stored_and_planned(reader, subset, picks, found):
            waiting[row["key"]] = stored, row
            yield row

    subset.fetch()
    job = Job(
        partial(Worker, generator), rows(), sum(map(len, picks.values())), generator.requirements()
    )
    with progress.bar(f"redraw {subset.name}", job.count, "row", brief=True) as bar:
        for batch in InProcess().run(job):
            if isinstance(batch, Failure):
                raise TrompeError(f"Row {batch.item['id']} could not be drawn. {batch.reason}")
            found.changes = _changes(record.drawn_by, batch.environment) + edited
            for row, reject in batch.rejects:
                found.differences.append(f"{row['id']} is rejected here: {reject.reason}")
            comparisons = {
                column.name: generator.comparison(
                    column.name, [*record.drawn_by, batch.environment]
                )
                for column in record.recipe.columns
                if column.type == "image"
            }
            found.comparison = comparisons["image"]
            for drawn in batch.rows:
                stored, row = waiting.pop(drawn["key"])
                _compare_row(stored, row | drawn, record.recipe.columns, comparisons, found)
            bar.update(len(batch.rows) + len(batch.rejects))
    return found


def _stored_and_planned(
    reader: Reader, subset: Subset, picks: dict[str, set[int]], found: Redrawn
) -> Iterator[tuple[Row, Row]]:
    """Each picked row as stored, and as planned."""
    record, plans = reader.manifest.subsets[subset.name], subset.plans()
    for split, positions in picks.items():
        for position, stored in _stored(reader, record, split, positions):
            found.ids.append(stored["id"])
            near: Iterator[Row] = iter(())
            if plan := plans.get(split):
                # Its position in the plan is later by one for each missing row before it.
                near = plan.rows(position, min(position + record.missing_rows() + 1, len(plan)))
            if row := next((row for row in near if row["id"] == stored["id"]), None):
                yield stored, row
            else:
                found.differences.append(f"{stored['id']!r} is not where the design puts it")


def _stored(
    reader: Reader, record: SubsetRecord, split: str, positions: set[int]
) -> Iterator[tuple[int, Row]]:
    columns, start = record.recipe.columns, 0
    for shard in record.splits[split]:
        if positions.isdisjoint(range(start, start + shard.rows)):
            start += shard.rows
            continue
        for batch in batches_of(reader, shard, columns):
            for place in range(len(batch)):
                if start + place in positions:
                    yield start + place, rows_of(batch.slice(place, 1), columns)[0]
            start += len(batch)


def _compare_row(
    stored: Row,
    fresh: Row,
    columns: list[Column],
    comparisons: dict[str, ImageComparison],
    found: Redrawn,
) -> None:
    distances = {
        name: distance
        for name, comparison in comparisons.items()
        if (distance := _distance(stored[name], fresh.get(name, b""), comparison)) is not None
    }
    found.pixels_differ |= bool(distances)
    for name, distance in distances.items():
        if comparisons[name] == found.comparison and math.isfinite(distance):
            found.worst = max(found.worst, distance)
    for column in columns:
        name = column.name
        if name in comparisons:
            same = distances.get(name, 0) <= comparisons[name].tolerance
        elif column.drawn and distances:
            continue  # it is measured on the image, so it changes when the pixels do
        elif isinstance(stored[name], float) and isinstance(fresh.get(name), float):
            # Releases up to 0.2.0 stored slants that were not rounded to nine decimals.
            same = abs(stored[name] - fresh[name]) <= (1e-4 if column.drawn else 6e-10)
        else:
            same = name in fresh and stored[name] == fresh[name]
        if not same:
            found.differences.append(f"{stored['id']} differs in {name!r}")


def _distance(stored: bytes, fresh: bytes, comparison: ImageComparison) -> float | None:
    """None if two PNGs have the same pixels, and infinite if they can't be compared."""
    if stored == fresh:
        return None
    try:
        old, new = (Image.open(io.BytesIO(png), formats=["PNG"]) for png in (stored, fresh))
        if (old.size, old.mode) != (new.size, new.mode):
            return math.inf
        pixels = np.asarray(old), np.asarray(new)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return math.inf
    return None if np.array_equal(*pixels) else comparison.distance(*pixels)


def _changes(drawn_by: list[dict[str, str]], here: dict[str, str]) -> list[str]:
    changes = []
    for part in sorted({*here, *itertools.chain(*drawn_by)}):
        then = sorted({environment.get(part, "none") for environment in drawn_by})
        if then != [now := here.get(part, "none")]:
            changes.append(f"{part} was {' or '.join(then)}, and here is {now}")
    return changes
