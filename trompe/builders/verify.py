"""Checks that a dataset is what its manifest says, and that it can be drawn again."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from trompe.builders.redraw import Redrawn, redraw
from trompe.cards.card import edited
from trompe.cards.readme import data_files
from trompe.dataset.inspection import batches_of
from trompe.dataset.manifest import CARD, StoredFile, SubsetRecord, bytes_of
from trompe.dataset.reader import PARALLEL_FILES, DamagedDataset, Reader
from trompe.errors import InputError
from trompe.generators.base import GENERATORS
from trompe.generators.subset import Subset
from trompe.io import progress
from trompe.io.words import counted
from trompe.spec import read_spec

MAX_SHOWN = 20


@dataclass
class Verification:
    """What `verify` found. Printing it gives a summary."""

    data: str
    rows: dict[str, int]
    """The number of rows in each subset."""
    problems: list[str] = field(default_factory=list)
    """Damaged or missing files."""
    notes: list[str] = field(default_factory=list)
    """Things to know that are not damage, such as plug-ins that regenerating needs."""
    redrawn: list[Redrawn] = field(default_factory=list)
    """For each subset with redrawn rows, how they compare with the stored ones."""

    @property
    def ok(self) -> bool:
        """True if no file is damaged, and no redrawn row differs by more than rounding."""
        return not self.problems and all(found.outcome != "different" for found in self.redrawn)

    def __str__(self) -> str:
        held = ", ".join(f"{name} ({counted(rows, 'row')})" for name, rows in self.rows.items())
        state = f"has {counted(len(self.problems), 'problem')}" if self.problems else "is intact"
        lines = [*self.problems[:MAX_SHOWN], *map(str, self.redrawn), *self.notes]
        return "\n  ".join([f"{self.data} {state}: {held}", *lines])


def verify(reader: Reader, regenerate: int, overrides: Mapping[str, Any]) -> Verification:
    """Checks every file of a dataset against its manifest.

    Args:
        reader: The dataset.
        regenerate: How many rows to draw again and compare, if no file is damaged.
        overrides: Settings for drawing them, such as the folder of a model.
    """
    if regenerate < 0:
        raise InputError(f"--regenerate is {regenerate}; give a number of rows.")
    if overrides and not regenerate:
        raise InputError("--set changes only how rows are redrawn; add --regenerate N.")
    records = reader.records()
    subsets: list[Subset] = []
    with suppress(DamagedDataset):  # reported below, with any other damage
        subsets = read_spec([reader.pinned()], overrides) if regenerate else []
    result = Verification(str(reader), {name: record.rows() for name, record in records.items()})
    result.problems += problems_in(reader, records)
    _check_card(reader, result)
    for name, record in records.items():
        generator, then = GENERATORS.get(record.recipe.generator), record.recipe.drawing_version
        if record.recipe.plugins:
            named = ", ".join(f"the {each.family} {each.kind!r}" for each in record.recipe.plugins)
            result.notes.append(
                f"{name} was drawn with plug-ins, which regenerating needs: {named}"
            )
        elif not generator or generator.drawing_version != then:
            result.notes.append(
                f"{name} has drawing version {then}, which this release doesn't draw; "
                f"trompe {record.release()} regenerates it"
            )
    if subsets and not result.problems:
        result.redrawn = redraw(reader, subsets, regenerate)
    return result


def problems_in(reader: Reader, records: Mapping[str, SubsetRecord]) -> Iterator[str]:
    """Reads every file of those subsets once, and describes each problem that it finds."""
    files = [file for record in records.values() for file in record.files()]
    with progress.bar("verify", bytes_of(files), "B", brief=True) as bar:
        for name, record in records.items():
            small = [*record.inputs, record.sheet]
            with ThreadPoolExecutor(PARALLEL_FILES) as pool:
                yield from filter(None, pool.map(partial(_problem_of, reader), small))
            bar.update(bytes_of(small))
            ids: list[str] = []
            for shard in record.shards():
                try:
                    for batch in batches_of(reader, shard, record.recipe.columns):
                        ids += batch["id"].to_pylist()
                except DamagedDataset as damage:
                    yield damage.problem
                bar.update(shard.bytes)
            if repeated := len(ids) - len(set(ids)):
                yield f"{name} has {counted(repeated, 'row')} with the id of another"


def _problem_of(reader: Reader, file: StoredFile) -> str | None:
    try:
        with reader.checked(file):
            return None
    except DamagedDataset as damage:
        return damage.problem


def _check_card(reader: Reader, result: Verification) -> None:
    """Checks only the card's list of files, since other releases word the rest differently."""
    listed = {
        name: {split: [shard.path for shard in shards] for split, shards in record.splits.items()}
        for name, record in reader.manifest.subsets.items()
    }
    content = reader.card()
    if content is None:
        result.problems.append(f"{CARD} is missing, and load_dataset needs it")
    elif data_files(content) != listed:
        result.problems.append(f"{CARD} gives load_dataset other files than the manifest lists")
    elif edited(content):
        result.notes.append(f"{CARD} has been edited, and still lists the right files")
