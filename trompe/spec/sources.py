"""The three things that can be built: a preset, a spec, or a dataset to regenerate."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from trompe import presets
from trompe.dataset.reader import Reader, open_dataset
from trompe.errors import InputError
from trompe.generators.base import GENERATORS
from trompe.io.files import read_toml, user_path
from trompe.io.locations import Remote, locate
from trompe.io.words import unknown
from trompe.registry import HOW_TO_LOAD, REGISTRIES, is_plugin
from trompe.spec.subset_spec import SubsetSpec, located

Source = str | os.PathLike[str] | Mapping[str, Any]

SHARED_KEYS = ("seed", "limit", "exclude")


def subset_specs(source: Source) -> list[SubsetSpec]:
    """The subsets that a source describes, before their settings are validated."""
    if isinstance(source, Mapping):
        return _from_table(located(source), "the spec")
    if isinstance(source, str) and _is_preset(source):
        return [_from_preset(source, source, source)]
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"{source!r:.80} is not a name, a path or a dict; pass each spec as its own argument."
        )
    path = user_path(source)
    if path.is_dir() or _names_a_repo(source, path):
        return _from_dataset(open_dataset(source), str(source))
    if path.suffix or path.exists():
        return _from_table(located(read_toml(path), path.parent), str(path))
    raise InputError(f"There is no such file or folder, and {_unknown_preset(source)}")


def _names_a_repo(source: str | os.PathLike[str], path: Path) -> bool:
    """Whether it is a repo on the Hub. A name like specs/my.toml is taken for a missing file."""
    if not path.exists() and ("@" in str(source) or not path.suffix):
        with suppress(InputError):
            return isinstance(locate(source), Remote)
    return False


def _from_table(spec: dict[str, Any], origin: str) -> list[SubsetSpec]:
    shared = {key: spec.pop(key) for key in SHARED_KEYS if key in spec}
    tables = spec.pop("subsets", None)
    for key in spec:
        hint = unknown("key", key, [*SHARED_KEYS, "subsets"])
        raise InputError(f"{origin}: settings go under [subsets.NAME]. At the top, {hint}")
    if not isinstance(tables, dict) or not tables:
        raise InputError(f"{origin} has no [subsets.NAME] table; `trompe presets slant` shows one.")
    specs = []
    for name, table in tables.items():
        where = f"{origin}, subset {name}"
        if not isinstance(table, dict) or ("preset" not in table and not _is_preset(name)):
            raise InputError(f"{where} needs a preset: {', '.join(presets.names())}. {HOW_TO_LOAD}")
        if not _is_preset(preset := table.pop("preset", name)):
            raise InputError(f"{where}: {_unknown_preset(preset)}")
        specs.append(_from_preset(str(preset), name, where))
        specs[-1].update(shared)
        specs[-1].update(table)
    return specs


def _is_preset(name: object) -> bool:
    """A plug-in's generator also counts as a preset, with its default settings."""
    if not (isinstance(name, str) and name.isidentifier()):
        return False
    return name in presets.names() or (name in GENERATORS and is_plugin(GENERATORS[name]))


def _unknown_preset(name: object) -> str:
    problem = unknown("preset", str(name), [*presets.names(), *GENERATORS.plugins()])
    return problem if problem.endswith("?") else f"{problem}. {HOW_TO_LOAD}"


def _from_preset(preset: str, name: str, origin: str) -> SubsetSpec:
    table = presets.table(preset) if preset in presets.names() else {"generator": preset}
    return SubsetSpec(name, origin, GENERATORS[table.pop("generator")], preset, table)


def _from_dataset(reader: Reader, origin: str) -> list[SubsetSpec]:
    """The subsets of a built dataset.

    The dataset may come from a stranger. So its inputs are checked against their digests and copied
    to a temporary folder, and its settings can name no file outside that folder.
    """
    specs, local = [], reader.location if isinstance(reader.location, Path) else None
    for name, record in reader.manifest.subsets.items():
        recipe, where = record.recipe, f"{origin}, subset {name}"
        generator = GENERATORS.get(recipe.generator)  # which also loads the other registries
        for plugin in recipe.plugins:
            if plugin.kind not in REGISTRIES.get(plugin.family, ()):
                raise InputError(
                    f"{where} was drawn with the {plugin.family} {plugin.kind!r}, a plug-in that "
                    "is not loaded. Install it, or give --plugin FILE."
                )
        if not generator:
            raise InputError(
                f"{where} was drawn by the generator {recipe.generator!r}, which this release "
                f"doesn't have. Install trompe {record.release()} to regenerate it."
            )
        folder = Path(tempfile.mkdtemp(prefix="trompe-"))
        base = located(recipe.settings, folder / name, confined=True)
        specs.append(SubsetSpec(name, where, generator, record.preset, base, record, local))
        weakref.finalize(specs[-1], shutil.rmtree, folder, ignore_errors=True)
        reader.copy(record.inputs, folder)
        specs[-1].update({"seed": recipe.seed, "limit": recipe.limit})
    return specs
