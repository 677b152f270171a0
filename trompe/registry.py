"""The textures, recipes, generators, benchmarks and observers that trompe knows, by kind."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar, get_args

from trompe.errors import InputError, TrompeError
from trompe.io.code import UserCode
from trompe.io.words import unknown

T = TypeVar("T")

PACKAGE = Path(__file__).parent
HOW_TO_LOAD = "If it comes from a plug-in, install that or give --plugin FILE."
REGISTRIES: dict[str, "Registry[Any]"] = {}
"""By family."""
plugin_files: list[Path] = []
"""The files that `load_plugin` has run. A new process must load them again."""


class Registry(Mapping[str, type[T]], Generic[T]):
    """The subclasses of one base class, which holds this object as its `registry`.

    Args:
        family: What messages call one of them, such as "texture".
        ours: A pattern for the files and folders inside trompe that register its own. They are
            imported on first use, so that no list has to name them.
    """

    def __init__(self, family: str, ours: str) -> None:
        self.family, self._ours = family, ours
        self._classes: dict[str, type[T]] = {}
        REGISTRIES[family] = self

    def add(self, cls: type[T]) -> None:
        if is_plugin(cls):
            _import_ours(self._ours)
        for kind in kinds_of(cls):
            # A class is defined again when its notebook cell runs again, or when one plug-in
            # imports the file of another.
            if (other := self._classes.get(kind)) and _origin(other) != _origin(cls):
                raise InputError(
                    f"{_path(cls)} and {_path(other)} are both the {self.family} {kind!r}. "
                    "Give yours a `kind` of its own."
                )
            self._classes[kind] = cls

    def find(self, kind: str) -> type[T]:
        """The class of that kind. Raises InputError, which says how to load a plug-in."""
        if kind not in self:
            problem = unknown(self.family, kind, self)
            raise InputError(f"{problem}{'' if problem.endswith('?') else '.'} {HOW_TO_LOAD}")
        return self[kind]

    def plugins(self) -> dict[str, type[T]]:
        """Those that have been loaded and are not trompe's own."""
        return {kind: cls for kind, cls in self._classes.items() if is_plugin(cls)}

    def __getitem__(self, kind: str) -> type[T]:
        # Most kinds have a folder or file of their own name, and the others need no import then.
        if kind not in self._classes and str(kind).isidentifier():
            _import_ours(self._ours.replace("*", f"{kind}*"))
        if kind not in self._classes:
            _import_ours(self._ours)
        if kind not in self._classes:
            _load_installed_plugins()
        return self._classes[kind]

    def __iter__(self) -> Iterator[str]:
        _import_ours(self._ours)
        _load_installed_plugins()
        return iter(sorted(self._classes))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def register(cls: type[T]) -> type[T]:
    """Makes a class known by its `kind`, to specs and to every command. Use it as a decorator.

    Args:
        cls: A subclass of `trompe.Texture`, `Recipe`, `Generator`, `Benchmark` or `Observer`.

    Returns:
        The same class.

    Example:
        >>> @trompe.register
        ... class Checks(trompe.Texture):
        ...     kind: Literal["checks"] = "checks"
        ...     def pattern(self, rng, extent, **condition): ...
    """
    registry = getattr(cls, "registry", None)
    if not isinstance(cls, type) or not isinstance(registry, Registry):
        raise InputError(
            f"trompe.register takes a subclass of trompe.Texture, Recipe, Generator, Benchmark "
            f"or Observer, and {cls!r} is none of these."
        )
    if missing := sorted(getattr(cls, "__abstractmethods__", ())):
        raise InputError(f"The {registry.family} {cls.__name__} must define {', '.join(missing)}.")
    registry.add(cls)
    return cls


def kinds_of(cls: type[Any]) -> tuple[str, ...]:
    """The names of a class. Settings declare `kind` as a field, and others as an attribute."""
    field = getattr(cls, "model_fields", {}).get("kind")
    kinds = (
        (get_args(field.annotation) or (field.default,)) if field else (getattr(cls, "kind", 0),)
    )
    if not all(isinstance(kind, str) and kind.isidentifier() and kind.isascii() for kind in kinds):
        raise InputError(f"{cls.__name__} needs a `kind` of ASCII letters, digits and underscores.")
    return kinds


def is_plugin(cls: type[Any]) -> bool:
    return cls.__module__.partition(".")[0] != "trompe"


def load_plugin(path: Path) -> None:
    """Runs a Python file, once, so that its classes register themselves."""
    path = path.resolve()
    if path in plugin_files:
        return
    # The prefix keeps a file such as random.py from replacing the module of that name.
    name = f"trompe_plugin_{len(plugin_files)}_{path.stem}".replace(".", "_")
    spec = importlib.util.spec_from_file_location(name, path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"The plug-in {path} is not a Python file that exists.")
    sys.path.append(str(path.parent))  # for the modules beside it
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    # Python's cache of bytecode misses an edit that keeps the size and the second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    plugin_files.append(path)


def plugin_modules() -> set[ModuleType]:
    """The modules that hold the code of every loaded plug-in."""
    classes = (cls for registry in REGISTRIES.values() for cls in registry.plugins().values())
    return {module for cls in classes for module in UserCode(cls).modules}


@cache
def _import_ours(pattern: str) -> None:
    for path in sorted(PACKAGE.glob(pattern)):
        if not path.name.startswith("_") and (path.suffix == ".py" or any(path.glob("*.py"))):
            importlib.import_module(
                ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            )


@cache
def _load_installed_plugins() -> None:
    for entry_point in entry_points(group="trompe"):
        try:
            entry_point.load()
        except Exception as error:
            raise TrompeError(
                f"The installed plug-in {entry_point.value} failed to load with {error!r}. "
                "Repair or uninstall its package."
            ) from error


def _origin(cls: type[Any]) -> tuple[Path | str, str]:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return Path(file).resolve() if file else cls.__module__, cls.__qualname__


def _path(cls: type[Any]) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
