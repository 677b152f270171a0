"""Perception benchmarks for vision-language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from trompe.errors import InputError, TrompeError

if TYPE_CHECKING:
    from trompe.api import build, evaluate, export, load, push, report, stream, verify

__all__ = [
    "InputError",
    "TrompeError",
    "build",
    "evaluate",
    "export",
    "load",
    "push",
    "report",
    "stream",
    "verify",
]
__version__ = "0.3.0"


def __getattr__(name: str) -> Any:
    # On first use, so that `trompe --help` imports nothing heavy.
    if name in __all__:
        return getattr(import_module("trompe.api"), name)
    raise AttributeError(f"module 'trompe' has no attribute {name!r}")
