"""What a build would do to a folder, worked out before anything is drawn."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trompe.builders.folder import Folder
from trompe.errors import InputError, TrompeError
from trompe.generators.subset import Subset
from trompe.io.words import counted, first_few, size_of


@dataclass(frozen=True)
class BuildDiff:
    """What a build would do to one subset. Printing it gives the forecast."""

    subset: Subset
    splits: dict[str, Counter[str]]
    """How many rows of each split are "kept", "new", "dropped" and "excluded"."""
    to_delete: int = 0
    """Finished rows that the new plan lacks."""
    damaged: tuple[str, ...] = ()
    finished: bool = False

    @property
    def to_draw(self) -> int:
        return sum(counts["new"] for counts in self.splits.values())

    def __str__(self) -> str:
        rows = self.to_draw + sum(counts["kept"] for counts in self.splits.values())
        size = size_of(rows * self.subset.generator.row_bytes())
        title = f"{self.subset.name}: {counted(rows, 'row')}, about {size}"
        return "\n  ".join([title, *self._details()])

    def _details(self) -> Iterator[str]:
        subset = self.subset
        if summary := subset.generator.summary():
            yield summary
        for split, counts in self.splits.items():
            states = ["kept", "new", *filter(counts.get, ("dropped", "excluded"))]
            yield f"{split}: {', '.join(f'{counts[state]:,} {state}' for state in states)}"
        yield f"{self.to_delete:,} to delete"
        yield from (f"{name} is damaged, so its rows are drawn again" for name in self.damaged)
        yield from (
            f"the spec names {id!r}, which is the id of no row" for id in subset.unknown_ids()
        )
        partners = {id for ids in subset.excluded.values() for some in ids.values() for id in some}
        if alone := sorted(partners - subset.exclude):
            yield f"to stay balanced, also exclude the other row of each pair: {first_few(alone)}"
        if outside := len(subset.exclude) - subset.excluded_rows():
            yield f"{counted(outside, 'excluded id')} outside this limit or design, kept on record"
        if expired := subset.expired_exclusions:
            yield f"the seed is new, so the source's {counted(expired, 'excluded id')} can't apply"


def diff_of(folder: Folder, subset: Subset) -> BuildDiff:
    """Compares a subset's plan with the rows that the folder has."""
    folder.check_subset(subset.name)
    plans = subset.plans()
    splits = {split: Counter(excluded=len(subset.excluded.get(split, ()))) for split in plans}
    if folder.is_finished(subset):
        for split, shards in folder.manifest.subsets[subset.name].splits.items():
            splits[split]["kept"] = sum(shard.rows for shard in shards)
            splits[split]["dropped"] = len(plans[split]) - splits[split].total()
        return BuildDiff(subset, splits, finished=True)
    index = folder.row_index(subset)
    for split, plan in plans.items():
        for row in plan if index else ():
            if (found := index.pop(row["key"], None)) and row["id"] not in subset.exclude:
                splits[split]["dropped" if found.state == "dropped" else "kept"] += 1
        splits[split]["new"] = len(plan) - splits[split].total()
    to_delete = sum(unplanned.state == "own" for unplanned in index.values())
    return BuildDiff(subset, splits, to_delete, tuple(path.name for path in index.damaged))


def refuse_losses(folder: Folder, diffs: Sequence[BuildDiff]) -> None:
    """Refuses to delete finished rows that `exclude` doesn't name, or to forget excluded ids."""
    for diff in diffs:
        name, stored = diff.subset.name, folder.manifest.subsets.get(diff.subset.name)
        if diff.to_delete:
            raise InputError(
                f"This would delete {counted(diff.to_delete, 'finished row')} of {name} in "
                f"{folder.path}{_cause_of_loss(folder, diff.subset)}; give another --out, or "
                "--overwrite to replace them."
            )
        if stored and (forgotten := sorted(set(stored.recipe.exclude) - diff.subset.exclude)):
            raise InputError(
                f"{name} in {folder.path} excludes {first_few(forgotten)}, and this spec does not. "
                f"Give {folder.path} as the SPEC to keep those rows out, or --overwrite to bring "
                "them back."
            )


def _cause_of_loss(folder: Folder, subset: Subset) -> str:
    """A clause on why stored rows no longer fit, if the reason is one that a spec doesn't show."""
    stored = folder.manifest.subsets.get(subset.name)
    if stored and stored.recipe.seed != subset.seed:
        return f", which have another seed (to keep it, give {folder.path} as the SPEC)"
    roles = {role for models in folder.models_of(subset.name) for role in models}
    if roles and (added := sorted(subset.models().keys() - roles)):
        return (
            f", which were drawn without model.{added[0]} (the manual's page on illusions says "
            "how to keep them)"
        )
    codes = {plugin.kind: plugin.code for plugin in stored.recipe.plugins} if stored else {}
    for plugin in subset.plugins:
        if codes.get(plugin.kind, plugin.code) != plugin.code:
            return (
                f", because the plug-in {plugin.kind} has changed since (its code, a value that "
                "it uses, or the version of Python)"
            )
    return ""


def refuse_overflow(folder: Folder, diffs: Sequence[BuildDiff]) -> None:
    """Refuses a build that would not fit on the disk."""
    needed = sum(found.to_draw * found.subset.generator.row_bytes() for found in diffs)
    free = shutil.disk_usage(folder.path).free
    # The estimate is rough, so only a build that can't be near fitting is refused.
    if needed / 2 > free:
        raise TrompeError(
            f"The new rows need about {size_of(needed)}, and {folder.path} has {size_of(free)} "
            "free; make room or give another --out."
        )
