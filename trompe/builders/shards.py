"""Keeps batches as they finish, and seals them into shards in the plan's order."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from trompe.builders.hashed import name_by_content
from trompe.builders.manifest import Shard
from trompe.builders.parquet import GROUP_ROWS, Notes, Writer, array
from trompe.builders.stock import Stock
from trompe.errors import TrompeError
from trompe.files import flush
from trompe.generators.base import KEY, Column
from trompe.generators.plan import Plan
from trompe.generators.subset import Subset
from trompe.generators.worker import Batch

SHARD_BYTES = 160_000_000
BATCH = "batch"


def keep(batch: Batch, columns: list[Column], drop_rule: str | None, work: Path) -> Path:
    """Not flushed: a batch torn by a power cut fails its digest and is drawn again."""
    kept = [KEY, *(column for column in columns if column.drawn)]
    dropped = {
        row["key"]: {"id": row["id"], "reason": reject.reason, "rule": str(drop_rule)}
        for row, reject in batch.rejects
        if reject.drop
    }
    writer = Writer(work / "partial", kept)
    writer.write([array(column, batch.rows) for column in kept])
    writer.close(Notes([batch.environment], dropped))
    return name_by_content(work / "partial", BATCH, ".parquet")[0]


@dataclass
class Sealed:
    """A subset's shards, still in its work folder."""

    splits: dict[str, list[Shard]] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    tallies: Counter[str] = field(default_factory=Counter)


def seal(subset: Subset, stock: Stock, work: Path) -> Sealed:
    """A shard is a fixed range of the plan, so it doesn't depend on who drew what, or when."""
    step = max(1, SHARD_BYTES // subset.generator.row_bytes())
    step -= step % GROUP_ROWS if step > GROUP_ROWS else 0
    sealed = Sealed()
    for split, plan in subset.plans().items():
        for number, start in enumerate(range(0, len(plan), step)):
            span = range(start, min(start + step, len(plan)))
            notes, spent = _write(subset, plan, span, stock, work / "partial", sealed.tallies)
            sealed.notes.add(notes)
            flush(work / "partial")
            path, sha256 = name_by_content(work / "partial", f"{split}-{number:05d}", ".parquet")
            if rows := len(span) - len(notes.dropped):
                name, size = f"{subset.name}/{path.name}", path.stat().st_size
                shard = Shard(path=name, bytes=size, sha256=sha256, rows=rows)
                sealed.splits.setdefault(split, []).append(shard)
            for batch in spent:
                batch.unlink()
        if split not in sealed.splits:
            reason = next(iter(notes.dropped.values()))["reason"]
            raise TrompeError(f"Every row of {subset.name}'s {split} split was dropped: {reason}.")
    return sealed


def _write(
    subset: Subset, plan: Plan, span: range, stock: Stock, path: Path, tallies: Counter[str]
) -> tuple[Notes, list[Path]]:
    """Returns the shard's notes, and the batches that it makes needless."""
    columns = subset.generator.columns()
    writer, notes, spent = Writer(path, columns), Notes(), []
    for start in span[::GROUP_ROWS]:
        planned = list(plan.rows(start, min(start + GROUP_ROWS, span.stop)))
        keys = [row["key"] for row in planned]
        drawn, more = stock.read(keys, [column.name for column in columns if column.drawn])
        notes.add(more)
        spent += [file for file in stock.release(keys) if file.name.startswith(BATCH)]
        if drawn is None:
            continue
        # Labels come from this plan, not from the kept row: a class's number may have moved.
        planned = [row for row in planned if row["key"] not in more.dropped]
        writer.write([drawn[c.name] if c.drawn else array(c, planned) for c in columns])
        for name in (column.name for column in columns if column.tallied):
            for phrases in filter(None, drawn[name].to_pylist()):
                tallies.update(phrases.split("; "))
    writer.close(notes)
    return notes, spent
