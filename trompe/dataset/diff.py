"""What changed between two datasets, or two versions of one."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trompe.dataset.columns import KEY, Column, Row
from trompe.dataset.inspection import batches_of, rows_of
from trompe.dataset.manifest import Provenance, Shard, SubsetRecord, bytes_of
from trompe.dataset.reader import Reader
from trompe.io import progress
from trompe.io.words import counted, first_few

MAX_VALUE_CHARS = 60
# Slants are now stored with this many decimals. Releases up to 0.2.0 did not round them.
DECIMALS = 9


@dataclass
class SubsetDiff:
    """What changed in one subset. Rows are matched by id, and each list holds ids."""

    settings: dict[str, tuple[Any, Any]]
    """The old and the new value by dotted key, with None where there is no such key."""
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    redrawn: list[str] = field(default_factory=list)
    """Rows that have a different image."""
    relabelled: list[str] = field(default_factory=list)
    """Rows that have the same image, but a different split or value in some column."""

    def __bool__(self) -> bool:
        return bool(self.settings or self.rows())

    def rows(self) -> dict[str, list[str]]:
        """The lists that are not empty, by name."""
        kinds = ("added", "removed", "redrawn", "relabelled")
        return {kind: ids for kind in kinds if (ids := getattr(self, kind))}

    def summary(self) -> str:
        rows = [f"{counted(len(ids), 'row')} {kind}" for kind, ids in self.rows().items()]
        settings = f"; changed {first_few(self.settings)}" if self.settings else ""
        return (", ".join(rows) or "the same rows") + settings


@dataclass
class DatasetDiff:
    """What changed in a dataset. It is true if anything did, and printing it gives a summary."""

    added: dict[str, int]
    """The subsets that only the new dataset has, with their numbers of rows."""
    removed: dict[str, int]
    subsets: dict[str, SubsetDiff]
    """The changes in each subset that both datasets have."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or any(self.subsets.values()))

    def __str__(self) -> str:
        return "\n".join(self.lines(all_ids=False))

    def lines(self, all_ids: bool) -> Iterator[str]:
        for name, diff in self.subsets.items():
            yield f"{name}: {diff.summary() if diff else 'unchanged'}"
            yield from (f"  {key}: {_change(*values)}" for key, values in diff.settings.items())
            for kind, ids in diff.rows().items():
                yield f"  {kind}: {', '.join(ids) if all_ids else first_few(ids)}"
        for kind, subsets in (("added", self.added), ("removed", self.removed)):
            for name, rows in subsets.items():
                yield f"{name}: the subset was {kind}, with {counted(rows, 'row')}"


class _Fingerprint(NamedTuple):
    drawn: bytes
    planned: bytes


def diff(old: Reader, new: Reader) -> DatasetDiff:
    """Compares every subset. Images on the Hub are downloaded only if the keys are not enough."""
    before, after = old.records(), new.records()

    def needs_images(name: str) -> bool:
        """On the same software and device, a key decides the pixels."""
        then, now = before[name].drawn_by, after[name].drawn_by
        return then != now or len(now) > 1 or (old.is_local and new.is_local)

    return DatasetDiff(
        added={name: record.rows() for name, record in after.items() if name not in before},
        removed={name: record.rows() for name, record in before.items() if name not in after},
        subsets={n: diff_subset(old, new, n, needs_images(n)) for n in after if n in before},
    )


def diff_subset(old: Reader, new: Reader, name: str, read_images: bool) -> SubsetDiff:
    """Compares one subset, reading only the shards that differ. Without images, keys decide."""
    before, after = old.manifest.subsets[name], new.manifest.subsets[name]
    then, now = _settings(before.recipe), _settings(after.recipe)
    pairs = {key: (then.get(key), now.get(key)) for key in then | now}
    found = SubsetDiff({key: pair for key, pair in pairs.items() if pair[0] != pair[1]})

    names = {column.name for column in before.recipe.columns}
    shared = [c for c in after.recipe.columns if c.name in names]
    shared = [column for column in shared if read_images or column.type != "image"]
    old_rows = _fingerprints(old, before, _shards_only_in(before, after), shared)
    new_rows = _fingerprints(new, after, _shards_only_in(after, before), shared)
    found.removed = [id for id in old_rows if id not in new_rows]
    for id, row in new_rows.items():
        if id not in old_rows:
            found.added.append(id)
        elif row.drawn != old_rows[id].drawn:
            found.redrawn.append(id)
        elif row.planned != old_rows[id].planned:
            found.relabelled.append(id)
    return found


def _shards_only_in(record: SubsetRecord, other: SubsetRecord) -> list[tuple[str, Shard]]:
    return [
        (split, shard)
        for split, shards in record.splits.items()
        for shard in shards
        if shard not in other.splits.get(split, ())
    ]


def _fingerprints(
    reader: Reader, record: SubsetRecord, shards: list[tuple[str, Shard]], shared: list[Column]
) -> dict[str, _Fingerprint]:
    has_images = any(column.type == "image" for column in shared)
    # Images are better evidence than keys, which also change whenever a plug-in's code does.
    if has_images:
        drawn = [column.name for column in shared if column.type == "image"]
    else:
        drawn = [KEY.name, *(column.name for column in shared if column.drawn)]
    planned = [c.name for c in shared if c.name not in (*drawn, KEY.name)]
    columns = [c for c in record.recipe.columns if c.name in (*drawn, *planned)]
    found = {}
    with progress.bar("diff", bytes_of(shard for _, shard in shards), "B", brief=True) as bar:
        for split, shard in shards:
            if has_images:
                batches = batches_of(reader, shard, record.recipe.columns)
            else:
                batches = reader.read_columns(shard, [c.name for c in columns]).to_batches()
            for row in (row for batch in batches for row in rows_of(batch, columns)):
                found[row["id"]] = _Fingerprint(_hash(row, drawn), _hash(row, planned, split))
            bar.update(shard.bytes)
    return found


def _hash(row: Row, names: list[str], prefix: str = "") -> bytes:
    digest = hashlib.sha256(prefix.encode())
    for value in map(row.get, names):
        if isinstance(value, float):
            value = round(value, DECIMALS) + 0.0  # which also turns -0.0 into 0.0
        digest.update(value if isinstance(value, bytes) else f"{value!r},".encode())
    return digest.digest()


def _settings(recipe: Provenance) -> dict[str, Any]:
    table = recipe.model_dump(exclude={"settings", "columns", "plugins"})
    table["columns"] = [column.name for column in recipe.columns]
    table["plugins"] = {plugin.kind: plugin.code for plugin in recipe.plugins}
    return dict(_flattened(table | recipe.settings))


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
            [value] = value  # such as the only texture, which a spec sets as texture.KEY
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _change(old: Any, new: Any) -> str:
    texts = ["unset" if v is None else json.dumps(v, ensure_ascii=False) for v in (old, new)]
    are_lists = all(isinstance(value, list | None) for value in (old, new))
    if are_lists and max(map(len, texts)) > MAX_VALUE_CHARS:
        before, after = (set(map(json.dumps, value or ())) for value in (old, new))
        return f"{counted(len(after - before), 'value')} added, {len(before - after):,} removed"
    return " -> ".join(texts)
