"""Turns presets, spec files, datasets and `--set` values into validated subsets."""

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
    """Reads and validates every subset that the sources describe.

    Args:
        sources: Presets' names, spec files, specs as dicts, or datasets to regenerate.
        overrides: Settings by dotted key, as `--set` gives them. Values of None are skipped.
        random: The seed to use for `seed = "random"`. By default, a new one is drawn.

    Raises:
        InputError: A source can't be read, or a setting is invalid.

    Example:
        >>> [subset.name for subset in read_spec(["slant", "IN_plate"], {"size": 128})]
        ['slant', 'IN_plate']
    """
    return _subsets(_specs(sources, overrides), random)


def read_subset(source: Source, name: str | None, overrides: Mapping[str, Any]) -> Subset:
    """Like `read_spec`, for one subset. `name` may be None if the source has only one."""
    specs = {spec.name: spec for spec in _specs([source], overrides)}
    if name is None and len(specs) > 1:
        raise InputError(f"{source} has several subsets; name one of {', '.join(specs)}.")
    if name is not None and name not in specs:
        raise InputError(unknown("subset", name, specs))
    chosen = specs[name or next(iter(specs))]
    # The other subsets are read too, since an excluded id may belong to one of them.
    others = [spec for spec in specs.values() if chosen.exclude and spec is not chosen]
    return _subsets([chosen, *others], None)[0]


def _subsets(specs: list[SubsetSpec], random: int | None) -> list[Subset]:
    random = secrets.randbits(63) if random is None else random
    subsets = [spec.subset(random) for spec in specs]
    return with_exclusions(subsets, [spec.exclude for spec in specs])


def _specs(sources: Sequence[Source], overrides: Mapping[str, Any]) -> list[SubsetSpec]:
    specs = [spec for source in sources for spec in subset_specs(source)]
    if not specs:
        raise InputError("There is nothing to build; name a preset, a spec file or a dataset.")
    # Subsets are folders, and some file systems ignore case.
    names = [spec.name.lower() for spec in specs]
    for spec in specs:
        if names.count(spec.name.lower()) > 1:
            raise InputError(f"Two subsets are named {spec.name}; give each a name of its own.")
    for key, value in overrides.items():
        if value is not None:
            _override(specs, key, located(value))
    return specs


def _override(specs: list[SubsetSpec], key: str, value: Any) -> None:
    """Sets a dotted key in each subset that has it, or only in the subset that it starts with."""
    path = key.split(".")
    named = [spec for spec in specs if spec.name == path[0]]
    if named and path[1:] and (path[1] in named[0].keys or path[0] not in named[0].keys):
        specs, path = named, path[1:]
    targets = [spec for spec in specs if path[0] in spec.keys]
    if not targets:
        known = [key for spec in specs for key in spec.keys]
        raise InputError(unknown("key", path[0], known + [s.name for s in specs if path[1:]]))
    for part in reversed(path):
        value = {part: value}
    for spec in targets:
        spec.update(value)
