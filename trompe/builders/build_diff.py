"""What a build would do to a folder, worked out before anything is drawn."""

import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from trompe.builders.folder import Folder
from trompe.errors import InputError, TrompeError
from trompe.generators.subset import Subset
from trompe.io.words import counted, size_of


@dataclass(frozen=True)
class BuildDiff:
    subset: Subset
    kept: dict[str, int]
    new: dict[str, int]
    dropped: dict[str, int]
    """Rows that were drawn, and left out because they failed a check."""
    to_delete: int = 0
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
                *map(self._line, self.new),
                f"  {self.to_delete:,} to delete",
                *(f"  {name} is damaged, so its rows are drawn again" for name in self.damaged),
                *(
                    f"  the spec names {id!r}, which is the id of no row"
                    for id in self.subset.unknown_ids()
                ),
            ]
        )

    def _line(self, split: str) -> str:
        dropped = f", {self.dropped[split]:,} dropped" if self.dropped[split] else ""
        return f"  {split}: {self.kept[split]:,} kept, {self.new[split]:,} new{dropped}"


def diff_of(folder: Folder, subset: Subset) -> BuildDiff:
    folder.admit(subset.name)
    plans = subset.plans()
    if folder.is_finished(subset):
        shards = folder.manifest.subsets[subset.name].splits
        kept = {split: sum(shard.rows for shard in shards[split]) for split in plans}
        dropped = {split: len(plan) - kept[split] for split, plan in plans.items()}
        return BuildDiff(subset, kept, dict.fromkeys(plans, 0), dropped, finished=True)
    with closing(folder.row_index(subset)) as stock:
        held = {
            split: Counter(state for _, state in stock.look_up(plan if stock else ()))
            for split, plan in plans.items()
        }
        to_delete = stock.own_rows() - sum(counts["own"] for counts in held.values())
        damaged = tuple(path.name for path in stock.damaged)
    kept = {split: counts["own"] + counts["borrowed"] for split, counts in held.items()}
    dropped = {split: counts["dropped"] for split, counts in held.items()}
    new = {split: len(plan) - kept[split] - dropped[split] for split, plan in plans.items()}
    return BuildDiff(subset, kept, new, dropped, to_delete, damaged)


def refuse_losses(folder: Folder, diffs: Sequence[BuildDiff]) -> None:
    for found in diffs:
        if found.to_delete:
            name, stored = found.subset.name, folder.manifest.subsets.get(found.subset.name)
            cause = ""
            if stored and stored.recipe.seed != found.subset.seed:
                cause = f", which have another seed (to keep it, give {folder.path} as the SPEC)"
            raise InputError(
                f"This would delete {counted(found.to_delete, 'finished row')} of {name} in "
                f"{folder.path}{cause}; give another --out, or --overwrite to replace them."
            )


def refuse_overflow(folder: Folder, diffs: Sequence[BuildDiff]) -> None:
    needed = sum(found.to_draw * found.subset.generator.row_bytes() for found in diffs)
    free = shutil.disk_usage(folder.path).free
    # The estimate is rough, so only a build that can't be near fitting is refused.
    if needed / 2 > free:
        raise TrompeError(
            f"The new rows need about {size_of(needed)}, and {folder.path} has {size_of(free)} "
            "free; make room or give another --out."
        )
