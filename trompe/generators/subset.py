"""One config of a dataset, as a spec describes it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from trompe.dataset.columns import Row
from trompe.dataset.manifest import Provenance
from trompe.generators.base import Generator
from trompe.generators.plan import Plan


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

    def pinned(self, *earlier: dict[str, str], hub: bool = True) -> "Subset":
        """With exact weights: the first that earlier builds recorded, or else the latest."""
        generator = self.generator
        for models in earlier:
            generator = generator.remembering(models)
        return replace(self, generator=generator.pinned(hub))

    def provenance(self) -> Provenance:
        generator = self.generator
        return Provenance(
            generator=generator.kind,
            drawing_version=generator.drawing_version,
            seed=self.seed,
            limit=self.limit,
            settings=generator.expanded()[0],
            models=generator.models(),
            columns=generator.columns(),
        )

    def plans(self) -> dict[str, Plan]:
        return {
            split: self.generator.plan(self.seed, split, repeats, self.limit)
            for split, repeats in self.generator.splits().items()
        }

    def size(self) -> int:
        return sum(plan.size for plan in self.plans().values())

    def rows(self) -> Iterator[Row]:
        return itertools.chain.from_iterable(self.plans().values())

    def strays(self) -> list[str]:
        """The ids that its settings name, and that none of its rows has."""
        named = self.generator.named_rows()
        return sorted(named and named.difference(row["id"] for row in self.rows()))

    def sample(self, count: int) -> list[Row]:
        """About so many of its rows, spread over the conditions of its first split."""
        split, repeats = next(iter(self.generator.splits().items()))
        return list(self.generator.plan(self.seed, split, repeats, min(count, self.limit or count)))
