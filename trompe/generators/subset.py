"""One config of a dataset, as a spec describes it."""

import inspect
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

from trompe.dataset.columns import Row
from trompe.dataset.manifest import Plugin, Provenance
from trompe.generators.abilities import LoadsModels, RetriesRows, RetryPolicy
from trompe.generators.base import Generator
from trompe.generators.plan import Plan
from trompe.generators.settings import parts_in
from trompe.io.code import UserCode
from trompe.registry import is_plugin

MAX_SEARCH_BEYOND_LIMIT = 1_000_000


@dataclass(frozen=True)
class Subset:
    name: str
    generator: Generator
    seed: int
    limit: int | None
    preset: str
    departures: tuple[str, ...]
    """The keys whose values are not the preset's."""
    random_seed: bool = False
    plugins: tuple[Plugin, ...] = ()
    exclude: frozenset[str] = frozenset()
    """The ids of rows to leave out."""
    expired_exclusions: int = 0
    """How many ids the source dataset excluded under another seed, which name no row here."""
    source_shards: tuple[Path, ...] = ()
    """Those of the dataset that it comes from, if that is on this machine."""
    curates_source: bool = False
    """Whether `exclude` was given for that dataset, so that its rows are copied and not redrawn."""

    def remembering(self, models: dict[str, str]) -> "Subset":
        """With the weights that an earlier build recorded, wherever it names none itself."""
        if isinstance(self.generator, LoadsModels):
            return replace(self, generator=self.generator.remembering(models))
        return self

    def pinned(self, *earlier: dict[str, str], hub: bool = True) -> "Subset":
        """With exact weights: the first that earlier builds recorded, or else the latest."""
        generator = reduce(Subset.remembering, earlier, self).generator
        if isinstance(generator, LoadsModels):
            return replace(self, generator=generator.pinned(hub))
        return self

    def models(self) -> dict[str, str]:
        return self.generator.models() if isinstance(self.generator, LoadsModels) else {}

    def fetch(self) -> None:
        if isinstance(self.generator, LoadsModels):
            self.generator.fetch()

    def stand_ins(self) -> dict[str, Any]:
        return self.generator.stand_ins() if isinstance(self.generator, LoadsModels) else {}

    def retry_policy(self) -> RetryPolicy:
        retries = self.generator if isinstance(self.generator, RetriesRows) else None
        return retries.retry_policy() if retries else RetryPolicy()

    def provenance(self) -> Provenance:
        generator = self.generator
        return Provenance(
            generator=generator.kind,
            drawing_version=generator.drawing_version,
            seed=self.seed,
            limit=self.limit,
            settings=generator.expanded()[0],
            models=self.models(),
            plugins=list(self.plugins),
            columns=generator.columns(),
            exclude=sorted(self.exclude),
        )

    def plan(self, split: str, repeats: int, limit: int | None = None) -> Plan:
        """A split's rows. Their keys change with the code of any plug-in that draws them."""
        plan = self.generator.plan(self.seed, split, repeats, limit)
        return plan.salted([plugin.code for plugin in self.plugins]) if self.plugins else plan

    def plans(self) -> dict[str, Plan]:
        """Excluded rows keep their places in these, so that no other row moves to another shard."""
        return {
            split: self.plan(split, repeats, self.limit)
            for split, repeats in self.generator.splits().items()
        }

    def size(self) -> int:
        """How many rows it has, without the excluded ones."""
        return sum(plan.size for plan in self.plans().values()) - self.excluded_rows()

    def rows(self) -> Iterator[Row]:
        return self.included(itertools.chain.from_iterable(self.plans().values()))

    def included(self, rows: Iterable[Row]) -> Iterator[Row]:
        return (row for row in rows if row["id"] not in self.exclude)

    @cached_property
    def excluded(self) -> dict[str, dict[str, list[str]]]:
        """By split, the id of each excluded row, with the ids of its partners in the design."""
        found: dict[str, dict[str, list[str]]] = {}
        for split, plan in self.plans().items() if self.exclude else ():
            for trial in map(plan.trial, range(plan.trials)):
                ids = {row["id"] for row in trial}
                for id in ids & self.exclude:
                    found.setdefault(split, {})[id] = sorted(ids - {id})
        return found

    def excluded_rows(self) -> int:
        return sum(map(len, self.excluded.values()))

    def find_ids(self, ids: Iterable[str]) -> set[str]:
        """Those that belong to its rows, or to rows that it would have with no limit."""
        wanted, found = set(ids), set()
        rows: Iterable[Row] = itertools.chain(*self.plans().values())
        if self.limit:
            unlimited = itertools.chain(*replace(self, limit=None).plans().values())
            rows = itertools.chain(rows, itertools.islice(unlimited, MAX_SEARCH_BEYOND_LIMIT))
        for row in rows:
            if row["id"] in wanted:
                found.add(row["id"])
            if len(found) == len(wanted):
                break
        return found

    def unknown_ids(self) -> list[str]:
        """The ids that its settings name, and that none of its rows has."""
        named = self.retry_policy().rejected_ids
        return sorted(named and named - self.find_ids(named))

    def sample(self, count: int) -> list[Row]:
        """About `count` of its rows, spread over the conditions of its first split."""
        split, repeats = next(iter(self.generator.splits().items()))
        return list(self.included(self.plan(split, repeats, min(count, self.limit or count))))


def plugins_in(generator: Generator) -> tuple[Plugin, ...]:
    """The plug-ins that these settings use, with their code as it is now."""
    used: dict[type[Any], str] = {
        type(part): getattr(part, "kind")  # noqa: B009
        for part in parts_in(generator)
        if is_plugin(type(part))
    }
    return tuple(
        Plugin(
            family=cls.registry.family,
            kind=kind,
            code=UserCode(cls).digest,
            about=inspect.cleandoc(cls.__doc__ or "").partition("\n\n")[0],
        )
        for cls, kind in used.items()
    )
