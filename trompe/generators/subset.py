"""One config of a dataset, as a spec describes it."""

import inspect
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from trompe.dataset.columns import Row
from trompe.dataset.manifest import Plugin, Provenance
from trompe.generators.abilities import LoadsModels, RetriesRows, RetryPolicy
from trompe.generators.base import Generator
from trompe.generators.plan import Plan
from trompe.generators.settings import parts_in
from trompe.io.code import UserCode
from trompe.registry import is_plugin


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
        )

    def plan(self, split: str, repeats: int, limit: int | None = None) -> Plan:
        """A split's rows. Their keys change with the code of any plug-in that draws them."""
        plan = self.generator.plan(self.seed, split, repeats, limit)
        return plan.salted([plugin.code for plugin in self.plugins]) if self.plugins else plan

    def plans(self) -> dict[str, Plan]:
        return {
            split: self.plan(split, repeats, self.limit)
            for split, repeats in self.generator.splits().items()
        }

    def size(self) -> int:
        return sum(plan.size for plan in self.plans().values())

    def rows(self) -> Iterator[Row]:
        return itertools.chain.from_iterable(self.plans().values())

    def unknown_ids(self) -> list[str]:
        """The ids that its settings name, and that none of its rows has."""
        named = self.retry_policy().rejected_ids
        return sorted(named and named.difference(row["id"] for row in self.rows()))

    def sample(self, count: int) -> list[Row]:
        """About so many of its rows, spread over the conditions of its first split."""
        split, repeats = next(iter(self.generator.splits().items()))
        return list(self.plan(split, repeats, min(count, self.limit or count)))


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
