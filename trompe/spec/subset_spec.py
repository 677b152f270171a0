"""Merges a subset's settings from its preset, spec file and command line, and validates them."""

import os
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trompe.dataset.manifest import NAME, SubsetRecord
from trompe.errors import InputError
from trompe.generators.base import Generator
from trompe.generators.settings import Located, as_table
from trompe.generators.subset import Subset, plugins_in
from trompe.io.words import counted

MAX_ROWS = 100_000_000
PLAIN_WORDS = {
    r"^\w+ should": "it must",
    "valid dictionary.*": "table",
    "valid integer": "whole number",
    "a valid string": "text",
    "a valid boolean": "true or false",
    "valid ": "",
    "greater than or equal to": "at least",
    "less than or equal to": "at most",
}


@dataclass
class SubsetSpec:
    """One subset's settings before validation. `update` adds a layer, and `subset` validates."""

    name: str
    origin: str
    """Where the subset was defined, for error messages."""
    generator: type[Generator]
    preset: str
    base: dict[str, Any]
    """The first layer: the settings of the preset, or of the dataset to regenerate."""
    record: SubsetRecord | None = None
    """The subset's entry in the manifest, if a dataset is being regenerated."""
    source_folder: Path | None = None
    """Where that dataset is, if it is on this machine."""
    exclude: list[Any] = field(init=False, default_factory=list)
    """Each layer's value of `exclude`. They add up, except that [] clears those before it."""
    table: dict[str, Any] = field(init=False)
    """All layers, merged."""
    given: set[str] = field(init=False, default_factory=set)
    """The keys that the user set. All keys of a dataset to regenerate count as set."""

    def __post_init__(self) -> None:
        if not re.fullmatch(NAME, self.name):
            raise self.error(
                "a subset's name is up to 64 ASCII letters, digits, _ and -, and starts with a "
                "letter or digit"
            )
        if self.record:
            self.base = self.generator.rules.upgraded(self.base, self.record.recipe.seed)
        self.table = {}
        self.update(self.base)
        self.base = dict(self.table)
        if not self.record:
            self.given.clear()

    @property
    def keys(self) -> list[str]:
        return [*self.generator.model_fields, "seed", "limit", "exclude"]

    def update(self, layer: dict[str, Any]) -> None:
        """Merges more settings into `table`. They take precedence over the earlier ones."""
        layer = dict(layer)
        if (value := layer.pop("exclude", None)) is not None:
            self.exclude = [*self.exclude, value] if value != [] else [[]]
        if layer.keys() & self.generator.rules.alternatives:
            for key in self.generator.rules.alternatives - layer.keys():
                self.table.pop(key, None)
        self.given.update(layer)
        for key, value in layer.items():
            under = self.table.get(key)
            if key in self.generator.rules.kinded:
                under, value = as_table(under), as_table(value)
                if isinstance(under, list) and isinstance(value, dict) and "kind" not in value:
                    value = [_merged(as_table(each), value) for each in under]
            self.table[key] = _merged(under, value)

    def error(self, words: str) -> InputError:
        return InputError(f"{self.origin}: {words}{'' if words[-1] in '.?' else '.'}")

    def subset(self, random: int) -> Subset:
        """Validates the settings. `random` is the seed to use for `seed = "random"`."""
        table = dict(self.table)
        seed, limit = table.pop("seed", 0), table.pop("limit", None)
        if is_random := seed == "random":
            seed = random
        if type(seed) is not int or not 0 <= seed < 2**63:
            raise self.error(f'seed is {seed!r}; give "random" or a whole number below 2**63')
        if limit is not None and (type(limit) is not int or limit < 1):
            raise self.error(f"limit is {limit!r}; give a whole number from 1 up")
        departures = {key for key in table if table[key] != self.base.get(key)}
        unused = self.generator.rules.unused_keys(table)
        for key, user in unused.items():
            if _at(table, key) != _at(self.base, key):
                raise self.error(f"{key} has no effect on {user}; leave it out")
        for key in self.generator.rules.outdated_keys(self.base, table) - (
            self.given - unused.keys()
        ):
            table.pop(key, None)
        try:
            generator = self.generator.model_validate(table)
        except ValidationError as error:
            raise self.error(_explain(error, table)) from None
        if self.record:
            self._check_drawing_version(self.record, seed)
            departures.update(self.record.departures)
        changed = tuple(sorted(departures))
        plugins = plugins_in(generator)
        subset = Subset(self.name, generator, seed, limit, self.preset, changed, is_random, plugins)
        if self.record:
            subset = self._as_recorded(subset, self.record)
        if (rows := sum(plan.size for plan in subset.plans().values())) > MAX_ROWS:
            raise self.error(
                f"it plans {rows:,} rows, and the limit is {MAX_ROWS:,}; use fewer repeats or "
                "levels, or give --limit"
            )
        return subset

    def _as_recorded(self, subset: Subset, record: SubsetRecord) -> Subset:
        """Adds the model weights and excluded ids of the dataset that is being regenerated."""
        ids = frozenset(() if [] in self.exclude else record.recipe.exclude)
        if subset.seed != record.recipe.seed:
            return replace(subset.remembering(record.recipe.models), expired_exclusions=len(ids))
        subset = replace(subset, exclude=ids)
        return with_source(subset, record, self.source_folder, curates=bool(self.exclude))

    def _check_drawing_version(self, record: SubsetRecord, seed: int) -> None:
        then, now = record.recipe.drawing_version, self.generator.drawing_version
        if then != now and seed == record.recipe.seed:
            raise self.error(
                f"it has drawing version {then} and this release draws {now}; regenerate it with "
                f"trompe {record.release()}, or give a new --seed"
            )


def with_source(subset: Subset, record: SubsetRecord, folder: Path | None, curates: bool) -> Subset:
    """Links a subset to the built one that it regenerates.

    Args:
        subset: The subset to build.
        record: The built subset, whose model weights are used again.
        folder: The built dataset's folder, or None if it is on the Hub.
        curates: Whether to copy rows from that folder instead of drawing them again.
    """
    shards = tuple(folder / shard.path for shard in record.shards()) if folder else ()
    subset = subset.remembering(record.recipe.models)
    return replace(subset, source_shards=shards, curates_source=curates)


def located(value: Any, folder: Path = Path(), confined: bool = False) -> Any:
    """Converts a value to plain TOML data, in which any path is relative to `folder`."""
    if isinstance(value, Mapping):
        return {str(key): located(item, folder, confined) for key, item in value.items()}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, Set):
        value = sorted(value, key=str)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [located(item, folder, confined) for item in value]
    if isinstance(value, str | os.PathLike) and not isinstance(value, Located):
        return Located(os.fspath(value), folder, confined)
    return value


def _at(table: Any, dotted_key: str) -> Any:
    for key in dotted_key.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _merged(under: Any, over: Any) -> Any:
    """Tables merge key by key, unless they are of different kinds. Anything else is replaced."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    if over.get("kind", under.get("kind")) != under.get("kind"):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def _explain(error: ValidationError, table: dict[str, Any]) -> str:
    """The first error in plain words. The service's form needs it to start with the dotted key."""
    first = error.errors()[0]
    # pydantic's path also names the branches of unions, which the user never wrote.
    path: list[str] = []
    value: Any = table
    for part in first["loc"]:
        if isinstance(value, dict) and part in value:
            path.append(str(part))
            value = value[part]
        elif isinstance(value, list) and isinstance(part, int) and part < len(value):
            value = value[part]
    if first["type"] == "missing":
        return f"{'.'.join([*path, str(first['loc'][-1])])} is missing"
    key = ".".join(path)
    if first["type"] == "value_error":
        return f"{key}: {first['ctx']['error']}" if key else str(first["ctx"]["error"])
    if first["type"] == "too_short":
        return f"{key} needs at least {counted(first['ctx']['min_length'], 'value')}"
    if first["type"] == "too_long":
        return f"{key} has over {first['ctx']['max_length']:,} values"
    wanted = first["msg"]
    for theirs, ours in PLAIN_WORDS.items():
        wanted = re.sub(theirs, ours, wanted)
    if wanted.endswith("table"):
        wanted += f", so set one of its keys, as {key}.KEY"
    elif isinstance(first["input"], str) and re.fullmatch(r"[-\d.]+(, ?[-\d.]+)+", first["input"]):
        wanted += "; write a list as [10, 20], and a decimal with a point"
    return f"{key} is {first['input']!r:.80}, but {wanted}"
