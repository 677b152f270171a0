"""Checks that a dataset is what its manifest says, and that it can be drawn again."""

import sqlite3
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from trompe.builders.redraw import Redrawn, redraw
from trompe.cards.card import edited
from trompe.cards.readme import data_files
from trompe.dataset.inspection import batches_of
from trompe.dataset.manifest import CARD, Record, Stored, bytes_of
from trompe.dataset.reader import AT_ONCE, Damaged, Reader
from trompe.errors import InputError
from trompe.generators.base import GENERATORS
from trompe.generators.subset import Subset
from trompe.io import progress
from trompe.io.words import counted
from trompe.spec import read_spec

MAX_SHOWN = 20


@dataclass
class Verdict:
    data: str
    rows: dict[str, int]
    """By subset."""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    redrawn: list[Redrawn] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems and all(found.outcome != "different" for found in self.redrawn)

    def __str__(self) -> str:
        held = ", ".join(f"{name} ({counted(rows, 'row')})" for name, rows in self.rows.items())
        state = f"has {counted(len(self.problems), 'problem')}" if self.problems else "is intact"
        lines = [*self.problems[:MAX_SHOWN], *map(str, self.redrawn), *self.notes]
        return "\n  ".join([f"{self.data} {state}: {held}", *lines])


def verify(reader: Reader, regenerate: int, overrides: Mapping[str, Any]) -> Verdict:
    """`overrides` are settings for the redrawing, such as where a model's folder is."""
    if regenerate < 0:
        raise InputError(f"--regenerate is {regenerate}; give a number of rows.")
    if overrides and not regenerate:
        raise InputError("--set changes only how rows are redrawn; add --regenerate N.")
    records = reader.records()
    subsets: list[Subset] = []
    with suppress(Damaged):  # reported below, with any other damage
        subsets = read_spec([reader.pinned()], overrides) if regenerate else []
    verdict = Verdict(str(reader), {name: record.rows() for name, record in records.items()})
    verdict.problems += flaws(reader, records)
    _check_card(reader, verdict)
    for name, record in records.items():
        generator, then = GENERATORS.get(record.recipe.generator), record.recipe.drawing_version
        if record.recipe.plugins:
            named = ", ".join(f"the {each.family} {each.kind!r}" for each in record.recipe.plugins)
            verdict.notes.append(
                f"{name} was drawn with plug-ins, which regenerating needs: {named}"
            )
        elif not generator or generator.drawing_version != then:
            verdict.notes.append(
                f"{name} has drawing version {then}, which this release doesn't draw; "
                f"trompe {record.release()} regenerates it"
            )
    if subsets and not verdict.problems:
        verdict.redrawn = redraw(reader, subsets, regenerate)
    return verdict


def flaws(reader: Reader, records: Mapping[str, Record]) -> Iterator[str]:
    """Reads every file of those subsets once."""
    files = [file for record in records.values() for file in record.files()]
    with progress.bar("verify", bytes_of(files), "B", brief=True) as bar:
        for name, record in records.items():
            small = [*record.inputs, record.sheet]
            with ThreadPoolExecutor(AT_ONCE) as pool:
                yield from filter(None, pool.map(partial(_flaw_of, reader), small))
            bar.update(bytes_of(small))
            # An unnamed database spills to disk, so memory doesn't grow with the rows.
            with closing(sqlite3.connect("")) as seen:
                seen.execute("CREATE TABLE ids (id PRIMARY KEY) WITHOUT ROWID")
                repeated = 0
                for shard in record.shards():
                    try:
                        for batch in batches_of(reader, shard, record.recipe.columns):
                            ids = zip(batch["id"].to_pylist())
                            new = seen.executemany("INSERT OR IGNORE INTO ids VALUES (?)", ids)
                            repeated += len(batch) - new.rowcount
                    except Damaged as damage:
                        yield damage.flaw
                    bar.update(shard.bytes)
            if repeated:
                yield f"{name} has {counted(repeated, 'row')} with the id of another"


def _flaw_of(reader: Reader, file: Stored) -> str | None:
    try:
        with reader.checked(file):
            return None
    except Damaged as damage:
        return damage.flaw


def _check_card(reader: Reader, verdict: Verdict) -> None:
    """Only its list of files must match, since another release may word the rest otherwise."""
    listed = {
        name: {split: [shard.path for shard in shards] for split, shards in record.splits.items()}
        for name, record in reader.manifest.subsets.items()
    }
    content = reader.card()
    if content is None:
        verdict.problems.append(f"{CARD} is missing, and load_dataset needs it")
    elif data_files(content) != listed:
        verdict.problems.append(f"{CARD} gives load_dataset other files than the manifest lists")
    elif edited(content):
        verdict.notes.append(f"{CARD} has been edited, and still lists the right files")
