"""Keeps batches as they finish, and seals them into shards in the plan's order."""

from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from trompe.builders.row_index import Places, RowIndex
from trompe.cards.sheet import SAMPLE, Shown
from trompe.dataset.columns import KEY, Column, Row
from trompe.dataset.hashed import name_by_content
from trompe.dataset.manifest import Shard
from trompe.dataset.parquet import GROUP_ROWS, Notes, Writer, array
from trompe.errors import TrompeError
from trompe.generators.subset import Subset
from trompe.generators.worker import Batch
from trompe.io.batches import batched
from trompe.io.files import flush

SHARD_BYTES = 160_000_000


def keep(batch: Batch, columns: list[Column], drop_rule: str | None, work: Path) -> Path:
    """Not flushed: a batch torn by a power cut fails its digest and is drawn again."""
    kept = [KEY, *(column for column in columns if column.drawn)]
    dropped = {
        row["key"]: {"id": row["id"], "reason": reject.reason, "rule": str(drop_rule)}
        for row, reject in batch.rejects
        if reject.drop
    }
    with Writer(work / "partial", kept, Notes([batch.environment], dropped)) as writer:
        writer.write([array(column, batch.rows) for column in kept])
    return name_by_content(work / "partial", "batch", ".parquet")[0]


@dataclass
class Sealed:
    """A subset's shards, still in its work folder."""

    splits: dict[str, list[Shard]] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    tallies: Counter[str] = field(default_factory=Counter)
    shown: list[Shown] = field(default_factory=list)
    """For its contact sheet."""


class ShardWriter:
    """Follows the drawing through the plan, so that little is left to do when that ends.

    A shard is a fixed range of the plan, so it doesn't depend on who drew what, or when.
    """

    def __init__(self, subset: Subset, stock: RowIndex, work: Path) -> None:
        self._subset, self._stock, self._work = subset, stock, work
        self._sample = {row["key"] for row in subset.sample(SAMPLE)}
        self._columns = subset.generator.columns()
        self._sealed, self._path = Sealed(), work / "sealing"
        self._made: set[Path] = set()
        self._is_whole = False
        self._waits = self._seal()

    def catch_up(self) -> None:
        """Seals up to the first row that is lacking."""
        next(self._waits, None)

    def finish(self) -> Sealed:
        self.catch_up()
        if not self._is_whole:
            raise TrompeError(f"Rows of {self._subset.name} have gone missing; build it again.")
        return self._sealed

    def close(self) -> None:
        """A writer left open would put its footer into a later build's shard, when collected."""
        with suppress(OSError):  # the footer of a shard that is given up
            self._waits.close()
        self._path.unlink(missing_ok=True)

    def _seal(self) -> Generator[None]:
        """Yields while rows are lacking."""
        step = max(1, SHARD_BYTES // self._subset.generator.row_bytes())
        step -= step % GROUP_ROWS if step > GROUP_ROWS else 0
        for split, plan in self._subset.plans().items():
            for number, start in enumerate(range(0, len(plan), step)):
                rows = plan.rows(start, min(start + step, len(plan)))
                yield from self._shard(split, number, rows)
            if split not in self._sealed.splits:
                reason = next(reversed(self._sealed.notes.dropped.values()))["reason"]
                raise TrompeError(
                    f"Every row of {self._subset.name}'s {split} split was dropped: {reason}."
                )
        self._is_whole = True

    def _shard(self, split: str, number: int, rows: Iterable[Row]) -> Generator[None]:
        """Seals one, and deletes the waiting files that it makes needless."""
        notes, count, spent = Notes(), 0, set[Path]()
        with Writer(self._path, self._columns, notes) as writer:
            for group in batched(self._subset.included(rows), GROUP_ROWS):
                keys = [row["key"] for row in group]
                while (places := self._stock.places(keys)) is None:
                    yield
                count += self._write(group, places, writer, notes)
                spent.update(self._stock.release(places))
        flush(self._path)
        path, sha256 = name_by_content(self._path, f"{split}-{number:05d}", ".parquet")
        self._made.add(path)  # an earlier try may have made the very same file
        for file in spent - self._made:
            if file.parent == self._work:
                file.unlink()
        self._sealed.notes.add(notes)
        if count:
            name, size = f"{self._subset.name}/{path.name}", path.stat().st_size
            shard = Shard(path=name, bytes=size, sha256=sha256, rows=count)
            self._sealed.splits.setdefault(split, []).append(shard)

    def _write(self, group: list[Row], places: Places, writer: Writer, notes: Notes) -> int:
        """Returns how many of the rows were not dropped."""
        drawn, theirs = self._stock.read(places, [c.name for c in self._columns if c.drawn])
        notes.add(theirs)
        if drawn is None:
            return 0
        # Labels come from this plan, not from the kept row: a class's number may have moved.
        planned = [row for row in group if row["key"] not in theirs.dropped]
        writer.write([drawn[c.name] if c.drawn else array(c, planned) for c in self._columns])
        for name in (column.name for column in self._columns if column.tallied):
            for phrases in filter(None, drawn[name].to_pylist()):
                self._sealed.tallies.update(phrases.split("; "))
        for at, row in enumerate(planned):
            if row["key"] in self._sample:
                png = drawn["image"][at]["bytes"].as_py()
                self._sealed.shown.append(Shown(png, self._subset.generator.caption(row)))
        return len(planned)
