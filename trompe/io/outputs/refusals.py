"""Errors for an output that is in the wrong place, or that would replace a user's file."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from trompe.errors import InputError

STUDY = "study.json"
STUDY_FIELDS = {"format", "id", "consent", "lists"}


def in_the_way(path: Path, edited: bool) -> InputError:
    cause = "has changed since trompe wrote it" if edited else "is not a file that trompe wrote"
    return InputError(
        f"{path} {cause}, and this command would replace it; move it away, or choose another --out."
    )


def refuse_public(path: Path) -> None:
    """Refuses a path in a study's folder, because a web server makes that whole folder public."""
    # A web server follows links, so the path counts both as it is written and as it resolves.
    for place in (path.resolve(), Path(os.path.abspath(path))):  # noqa: PTH100
        for folder in filter(_is_study, (place, *place.parents)):
            raise InputError(
                f"{path} would be inside a study, which is public; choose a place outside {folder}."
            )


def refuse_overlap(output: Path, inputs: Iterable[Path]) -> None:
    """Refuses an output that is one of the inputs, lies in one, or holds one."""
    # `Path.exists` raises for text that is too long for a name, such as a list of ids to exclude.
    for given in filter(os.path.exists, inputs):
        if _is_within(output, given) or _is_within(given, output):
            raise InputError(
                f"This command reads {given}, and writing {output} would change it; "
                "choose an --out somewhere else."
            )


def _is_within(path: Path, folder: Path) -> bool:
    """Compares the files themselves, since some file systems ignore the case of names."""
    path = path.resolve()
    places = filter(Path.exists, (path, *path.parents))
    return folder.exists() and any(map(folder.samefile, places))


def _is_study(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / STUDY).read_bytes()).keys() >= STUDY_FIELDS)
    except (OSError, ValueError, AttributeError):
        return False
