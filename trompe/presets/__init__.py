"""The standard subsets, each a commented TOML file."""

import re
import tomllib
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.io.words import unknown

FOLDER = Path(__file__).parent


def names() -> list[str]:
    """The names of all presets, sorted."""
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def table(name: str) -> dict[str, Any]:
    """The preset's settings, with its `generator`."""
    return tomllib.loads(_text(name))


def title(name: str) -> str:
    """The preset's one-line description, which is the first comment in its file."""
    return _text(name).splitlines()[0].removeprefix("# ")


def as_spec(name: str) -> str:
    """The preset as a spec for the user to edit."""
    header = f'seed = 0\n\n[subsets.{name}]\npreset = "{name}"'
    return re.sub(r"^generator = .*", header, _text(name), flags=re.MULTILINE)


def _text(name: str) -> str:
    if name not in names():
        raise InputError(unknown("preset", name, names()))
    return (FOLDER / f"{name}.toml").read_text("utf-8")
