"""From what the user asked for to validated subsets."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from trompe.errors import InputError
from trompe.generators.subset import Subset
from trompe.io.words import unknown
from trompe.spec.exclusions import with_exclusions
from trompe.spec.sources import Source, subset_specs
from trompe.spec.subset_spec import SubsetSpec, located

__all__ = ["Source", "read_spec", "read_subset"]


def read_spec(
    sources: Sequence[Source], overrides: Mapping[str, Any], random: int | None = None
) -> list[Subset]:
    """`overrides` has dotted keys. `random` is the seed that the word "random" stands for."""
    return _subsets(_drafts(sources, overrides), random)


def read_subset(source: Source, name: str | None, overrides: Mapping[str, Any]) -> Subset:
    """The subset of that name, or the only one."""
    drafts = {draft.name: draft for draft in _drafts([source], overrides)}
    if name is None and len(drafts) > 1:
        raise InputError(f"{source} has several subsets; name one of {', '.join(drafts)}.")
    if name is not None and name not in drafts:
        raise InputError(unknown("subset", name, drafts))
    chosen = drafts[name or next(iter(drafts))]
    # An excluded id may belong to one of the others.
    others = [draft for draft in drafts.values() if chosen.exclude and draft is not chosen]
    return _subsets([chosen, *others], None)[0]


def _subsets(drafts: list[SubsetSpec], random: int | None) -> list[Subset]:
    random = secrets.randbits(63) if random is None else random
    subsets = [draft.subset(random) for draft in drafts]
    return with_exclusions(subsets, [draft.exclude for draft in drafts])


def _drafts(sources: Sequence[Source], overrides: Mapping[str, Any]) -> list[SubsetSpec]:
    drafts = [draft for source in sources for draft in subset_specs(source)]
    if not drafts:
        raise InputError("There is nothing to build; name a preset, a spec file or a dataset.")
    # Subsets are folders, and some file systems ignore case.
    names = [draft.name.lower() for draft in drafts]
    for draft in drafts:
        if names.count(draft.name.lower()) > 1:
            raise InputError(f"Two subsets are named {draft.name}; give each a name of its own.")
    for key, value in overrides.items():
        if value is not None:
            _override(drafts, key, located(value))
    return drafts


def _override(drafts: list[SubsetSpec], key: str, value: Any) -> None:
    path = key.split(".")
    addressed = [draft for draft in drafts if draft.name == path[0]]
    if (
        addressed
        and path[1:]
        and (path[1] in addressed[0].keys or path[0] not in addressed[0].keys)
    ):
        drafts, path = addressed, path[1:]
    takers = [draft for draft in drafts if path[0] in draft.keys]
    if not takers:
        known = [key for draft in drafts for key in draft.keys]
        raise InputError(unknown("key", path[0], known + [d.name for d in drafts if path[1:]]))
    for part in reversed(path):
        value = {part: value}
    for draft in takers:
        draft.update(value)
