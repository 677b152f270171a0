"""What a build would do to a folder, worked out before anything is drawn."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from trompe.builders.folder import Folder
from trompe.errors import InputError, TrompeError
from trompe.generators.subset import Subset
from trompe.words import counted, size_of


@dataclass(frozen=True)
class Survey:
    subset: Subset
    kept: dict[str, int]
    new: dict[str, int]
    dropped: int = 0
    """Finished rows that the new plan lacks."""
    damaged: tuple[str, ...] = ()
    finished: bool = False

    @property
    def to_draw(self) -> int:
        return sum(self.new.values())

    def __str__(self) -> str:
        rows = self.to_draw + sum(self.kept.values())
        size = size_of(rows * self.subset.generator.row_bytes())
        return "\n".join(
            [
                f"{self.subset.name}: {counted(rows, 'row')}, about {size}",
                *([f"  {summary}"] if (summary := self.subset.generator.summary()) else []),
                *(f"  {s}: {self.kept[s]:,} kept, {self.new[s]:,} new" for s in self.new),
                f"  {self.dropped:,} dropped",
                *(f"  {name} is damaged, so its rows are drawn again" for name in self.damaged),
                *(
                    f"  the spec names {id!r}, which is the id of no row"
                    for id in self.subset.strays()
                ),
            ]
        )


def survey(folder: Folder, subset: Subset) -> Survey:
    folder.admit(subset.name)
    plans = subset.plans()
    planned = {split: len(plan) for split, plan in plans.items()}
    if folder.is_finished(subset):
        return Survey(subset, planned, dict.fromkeys(plans, 0), finished=True)
    kept = dict.fromkeys(plans, 0)
    with closing(folder.stock(subset)) as stock:
        dropped = stock.own_rows()
        for split, plan in plans.items() if stock else ():
            for _, own in stock.look_up(plan):
                kept[split] += own is not None
                dropped -= own is True
        damaged = tuple(path.name for path in stock.damaged)
    return Survey(subset, kept, {s: planned[s] - kept[s] for s in plans}, dropped, damaged)


def refuse_losses(folder: Folder, surveys: Sequence[Survey]) -> None:
    for found in surveys:
        if found.dropped:
            name, stored = found.subset.name, folder.manifest.subsets.get(found.subset.name)
            cause = ""
            if stored and stored.recipe.seed != found.subset.seed:
                cause = f", which have another seed (to keep it, give {folder.path} as the SPEC)"
            raise InputError(
                f"This would drop {counted(found.dropped, 'finished row')} of {name} in "
                f"{folder.path}{cause}; give another --out, or --overwrite to replace them."
            )


def refuse_overflow(folder: Folder, surveys: Sequence[Survey]) -> None:
    needed = sum(found.to_draw * found.subset.generator.row_bytes() for found in surveys)
    free = shutil.disk_usage(folder.path).free
    # The estimate is rough, so only a build that can't be near fitting is refused.
    if needed / 2 > free:
        raise TrompeError(
            f"The new rows need about {size_of(needed)}, and {folder.path} has {size_of(free)} "
            "free; make room or give another --out."
        )
