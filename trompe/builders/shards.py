"""Saves batches as they finish, and rewrites them as shards in the plan's order."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from trompe.builders.batches import PackedBatch
from trompe.builders.row_index import RowIndex
from trompe.cards.sheet import SAMPLE_ROWS, Tile
from trompe.dataset.columns import Row
from trompe.dataset.hashed import name_by_content
from trompe.dataset.manifest import Shard
from trompe.dataset.parquet import GROUP_ROWS, Footer, RowWriter, array
from trompe.errors import TrompeError
from trompe.generators.subset import Subset
from trompe.io.batches import batched
from trompe.io.files import flush, sha256_of

SHARD_BYTES = 160_000_000
# Enough for the rows in flight on 64 cores, which are then planned only once.
CACHED_TRIALS = 2**14


@dataclass
class WrittenShards:
    """A subset's shards, still in its work folder."""

    splits: dict[str, list[Shard]] = field(default_factory=dict)
    footer: Footer = field(default_factory=Footer)
    tallies: Counter[str] = field(default_factory=Counter)
    tiles: list[Tile] = field(default_factory=list)
    """For its contact sheet."""


class ShardWriter:
    """Writes shards while later rows are still being drawn, so little is left to do at the end.

    Each shard covers a fixed range of the plan, so it doesn't depend on who drew what, or when.
    """

    def __init__(self, subset: Subset, index: RowIndex, work: Path) -> None:
        self._subset, self._index, self._work = subset, index, work
        self._sample = {row["key"] for row in subset.sample(SAMPLE_ROWS)}
        self._columns = subset.generator.columns()
        self._plans = {split: plan.cached(CACHED_TRIALS) for split, plan in subset.plans().items()}
        self._written, self._path = WrittenShards(), work / "partial-shard"
        self._shard_paths: set[Path] = set()
        self._rows_copied: Counter[Path] = Counter()
        self._is_complete = False
        self._steps = self._write_all()
        # One shard is flushed and hashed while the next is written.
        self._thread = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None

    def lacking(self) -> Iterator[Row]:
        """The rows to draw. They are copies, so that a renderer can't change their labels."""
        rows = self._subset.included(chain.from_iterable(self._plans.values()))
        return map(dict, self._index.lacking(rows))

    def add(self, batch: PackedBatch) -> None:
        """Saves a batch, and then writes shards up to the first row that has not been drawn."""
        # Not flushed: a batch torn by a power cut fails its digest and is drawn again.
        (path := self._work / "partial").write_bytes(batch.content)
        self._index.add(name_by_content(path, "batch", batch.sha256))
        next(self._steps, None)

    def finish(self) -> WrittenShards:
        next(self._steps, None)
        if not self._is_complete:
            raise TrompeError(f"Rows of {self._subset.name} have gone missing; build it again.")
        return self._written

    def close(self) -> None:
        """Gives up an unfinished shard, whose writer could otherwise write into a later one."""
        with suppress(OSError):  # the footer of a shard that is given up
            self._steps.close()
        self._thread.shutdown()
        self._path.unlink(missing_ok=True)

    def _write_all(self) -> Generator[None]:
        """Pauses whenever the next rows have not been drawn."""
        step = max(1, SHARD_BYTES // self._subset.generator.row_bytes())
        step -= step % GROUP_ROWS if step > GROUP_ROWS else 0
        for split, plan in self._plans.items():
            for number, start in enumerate(range(0, len(plan), step)):
                rows = plan.rows(start, min(start + step, len(plan)))
                yield from self._write_shard(split, number, self._subset.included(rows))
            self._wait_for_saving()
            if split not in self._written.splits:
                reason = next(reversed(self._written.footer.dropped.values()))["reason"]
                raise TrompeError(
                    f"Every row of {self._subset.name}'s {split} split was dropped: {reason}."
                )
        self._is_complete = True

    def _write_shard(self, split: str, number: int, rows: Iterable[Row]) -> Generator[None]:
        footer, count, sources = Footer(), 0, Counter[Path]()
        with RowWriter(self._path, self._columns, footer) as writer:
            for group in batched(rows, GROUP_ROWS):
                while any(self._index.lacking(group)):
                    yield
                count += self._write_group(group, writer, footer)
                sources.update(self._index[row["key"]].path for row in group)
        self._written.footer.add(footer)
        self._wait_for_saving()
        whole = self._path.replace(self._work / "whole-shard")
        self._saving = self._thread.submit(self._save, whole, split, number, count, sources)

    def _wait_for_saving(self) -> None:
        if self._saving:
            self._saving.result()

    def _save(
        self, path: Path, split: str, number: int, count: int, sources: Counter[Path]
    ) -> None:
        """Names a whole shard, and deletes the temporary files whose rows are now all in shards."""
        flush(path)
        sha256 = sha256_of(path)
        path = name_by_content(path, f"{split}-{number:05d}", sha256)
        self._shard_paths.add(path)  # an earlier try may have made the very same file
        self._rows_copied.update(sources)
        for file in sources.keys() - self._shard_paths:
            if file.parent == self._work and self._rows_copied[file] == self._index.rows_in[file]:
                file.unlink()
        if count:
            name, size = f"{self._subset.name}/{path.name}", path.stat().st_size
            shard = Shard(path=name, bytes=size, sha256=sha256, rows=count)
            self._written.splits.setdefault(split, []).append(shard)

    def _write_group(self, group: list[Row], writer: RowWriter, footer: Footer) -> int:
        """Returns how many of the rows were not dropped."""
        names = [column.name for column in self._columns if column.drawn]
        drawn, theirs = self._index.read([row["key"] for row in group], names)
        footer.add(theirs)
        if drawn is None:
            return 0
        # Labels come from this plan, not from the saved row: a class's number may have moved.
        planned = [row for row in group if row["key"] not in theirs.dropped]
        writer.write([drawn[c.name] if c.drawn else array(c, planned) for c in self._columns])
        for name in (column.name for column in self._columns if column.tallied):
            for phrases in filter(None, drawn[name].to_pylist()):
                self._written.tallies.update(phrases.split("; "))
        for at, row in enumerate(planned):
            if row["key"] in self._sample:
                png = drawn["image"][at]["bytes"].as_py()
                self._written.tiles.append(Tile(png, self._subset.generator.caption(row)))
        return len(planned)
