"""What a report calls its runs."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from trompe.errors import InputError
from trompe.evaluation.report.runs import Run
from trompe.io.files import name_of, user_path
from trompe.io.words import tidied

RunSource = Path | Run
"""A run's folder, or a run that has been read."""


class Named(NamedTuple):
    source: RunSource
    name: str | None = None
    """The user's own name for it."""


def named_run(argument: str) -> Named:
    """Reads `RUN` or `NAME=RUN`. Either part may hold "=", so what exists on disk decides."""
    readings = [(user_path(argument), None), *_splits(argument)]
    existing = (reading for reading in readings if reading[0].exists())
    return Named(*next(existing, readings[0]))


def _splits(argument: str) -> Iterator[tuple[Path, str]]:
    for sign in re.finditer("=(?=.)", argument):
        yield user_path(argument[sign.end() :]), argument[: sign.start()]


def names_of(given: Sequence[Named]) -> list[str]:
    """A different name for each run: the user's, or else the shortest unique end of its path."""
    taken = [_checked(name) for _, name in given if name is not None]
    if twice := [name for name in taken if taken.count(name) > 1]:
        raise InputError(f"Two runs are named {twice[0]!r}; give each a name of its own.")
    paths = [_path_of(source) for source, _ in given]
    names = []
    for source, name in given:
        if name is not None:
            names.append(_checked(name))
            continue
        plain = _unique_suffix(_path_of(source), paths)
        numbered = (f"{plain} ({number})" if number > 1 else plain for number in count(1))
        names.append(next(one for one in numbered if one not in taken))
        taken.append(names[-1])
    return names


def _checked(name: str) -> str:
    if not (text := tidied(name).encode(errors="replace").decode()):
        raise InputError("A run's name is empty; write NAME=RUN, or give the run without a name.")
    return text


def _path_of(source: RunSource) -> tuple[str, ...]:
    """The names of its folders from the top down. A run without a folder has only its name."""
    if isinstance(source, Run):
        return _path_of(source.path) if source.path else (source.name,)
    path = source.resolve()
    return tuple(map(name_of, [*reversed(path.parents[:-1]), path]))


def _unique_suffix(path: tuple[str, ...], paths: Sequence[tuple[str, ...]]) -> str:
    """The fewest last folders that no other path ends with."""
    others = {*paths} - {path}
    ends = (path[-length:] for length in range(1, len(path) + 1))
    return "/".join(
        next((end for end in ends if end not in {o[-len(end) :] for o in others}), path)
    )
