"""What a user's class or function does, as a hash that changes when their code does."""

import copyreg
import hashlib
import logging
import sys
from collections.abc import Iterator, Mapping, Set
from functools import cached_property
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, get_args

from trompe.io.hashing import digest

# What Python and pydantic keep in a class for themselves.
BOOKKEEPING = ("__", "_abc_", "model_config")


class UserCode:
    """All of a user's code and values that a class or function reaches through the names it uses.

    It reads the loaded bytecode, because a notebook has no source file, and a file may have been
    edited since it was imported. So comments don't count, and the version of Python does.

    Attributes:
        digest: The hash.
        modules: The user's modules that were reached, which another machine may not have.
    """

    def __init__(self, root: Any) -> None:
        self._package = str(root.__module__).partition(".")[0]
        self._seen: dict[int, tuple[Any, str]] = {}
        """Each object with its hash, by id. Holding the object keeps its id from being reused."""
        self.modules: set[ModuleType] = set()
        self.digest = digest(self._describe(root))

    def _describe(self, value: Any) -> Any:
        """The value as JSON values, in which an object is a hash of its parts."""
        if value is None or isinstance(value, str | int | float):
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, tuple):
            return [self._describe(item) for item in value]
        if isinstance(value, Set):
            return sorted(digest(self._describe(item)) for item in value)
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, logging.Logger):  # its name depends on how the plug-in was loaded
            return "logger"
        if (module := _defined_in(value)) and not self._is_users(module):
            # Without the module for our own classes, so that moving one changes no plug-in's keys.
            return ["" if module.startswith("trompe.") else module, value.__qualname__]
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"
            self._seen[id(value)] = value, digest(*map(self._describe, self._parts(value)))
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        torch = sys.modules.get("torch")
        if isinstance(value, type):
            yield value.__bases__
            for name, member in vars(value).items():
                if isinstance(member, FunctionType) or not name.startswith(BOOKKEEPING):
                    yield name, member
            # pydantic takes fields, and names that start with an underscore, out of the class.
            for name, field in getattr(value, "model_fields", {}).items():
                yield name, field.default, field.default_factory, *_classes_in(field.annotation)
            for name, private in getattr(value, "__private_attributes__", {}).items():
                yield name, private.default, private.default_factory
        elif isinstance(value, FunctionType):
            yield value.__code__, value.__defaults__, value.__kwdefaults__
            yield from (cell.cell_contents for cell in value.__closure__ or ())
            yield from self._looked_up(sorted(_names(value.__code__)), value.__globals__)
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_names, value.co_consts
        elif isinstance(value, list | Mapping):
            yield from value.items() if isinstance(value, Mapping) else value
        elif isinstance(value, property | cached_property):
            yield value.fget if isinstance(value, property) else value.func
        elif hasattr(value, "__wrapped__") and not self._is_users(type(value).__module__):
            yield value.__wrapped__  # the function in a class method, a cache or numba's wrapper
        elif torch and isinstance(value, torch.Tensor):  # its pickle holds a memory address
            content = value.detach().cpu().contiguous().flatten().view(torch.uint8)
            yield str(value.dtype), tuple(value.shape), content.numpy().tobytes()
        else:
            try:
                reduce = copyreg.dispatch_table.get(type(value))
                state = reduce(value) if reduce else value.__reduce_ex__(4)
            except Exception:  # a lock, an open file or a client, which can't be pickled
                state = type(value)
            yield from (
                tuple(part) if isinstance(part, Iterator) else part
                for part in (state if isinstance(state, tuple) else [state])
            )

    def _looked_up(self, names: list[str], namespace: Mapping[str, Any]) -> Iterator[Any]:
        for name in names:
            if name in namespace and not name.startswith("__"):
                yield name, (value := namespace[name])
                if isinstance(value, ModuleType) and self._is_users(value.__name__):
                    others = [other for other in names if other != name]
                    yield from self._looked_up(others, vars(value))

    def _is_users(self, name: str) -> bool:
        """Whether a module is the plug-in's own, or else neither installed nor part of Python."""
        package, module = name.partition(".")[0], sys.modules.get(name)
        folders = set(Path(getattr(module, "__file__", None) or "").parts)
        is_library = package in {"trompe", *sys.stdlib_module_names} or bool(
            folders & {"site-packages", "dist-packages"}
        )
        if is_library and package != self._package:
            return False
        self.modules.update([module] if module else [])
        return True


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _defined_in(value: Any) -> str | None:
    """The name of the module of a class or function. Other values have none."""
    if isinstance(value, type | FunctionType):
        return str(value.__module__)
    if isinstance(value, MethodType | BuiltinFunctionType):
        # `random.choice` is a method of a hidden object, whose state differs in every process.
        name = value.__module__ or type(value.__self__).__module__
        if getattr(sys.modules.get(name), getattr(value, "__name__", ""), None) is value:
            return name
    return None


def _classes_in(annotation: Any) -> list[type]:
    inner = [cls for argument in get_args(annotation) for cls in _classes_in(argument)]
    return [annotation] if isinstance(annotation, type) else inner
