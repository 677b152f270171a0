"""What the user means by DATA: a folder, or REPO[@VERSION] on the Hugging Face Hub."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from trompe.errors import InputError
from trompe.io.files import user_path

VERSION = r"\d+\.\d+\.\d+(?:[-.][0-9A-Za-z]+)*"
REPO = r"\w[\w.-]*/\w[\w.-]*"


@dataclass(frozen=True)
class Remote:
    """A repo on the Hub, at a revision or else on its main branch."""

    repo: str
    revision: str | None
    """A tag, branch or commit."""

    def __str__(self) -> str:
        return f"{self.repo}@{self.revision}" if self.revision else self.repo


def tag_of(version: str) -> str:
    """Version 1.0.0 is the tag v1.0.0."""
    return f"v{version}" if re.fullmatch(VERSION, version) else version


def has_wildcards(folder: Path) -> bool:
    """Whether `datasets`, which matches whole paths as patterns, would misread this one."""
    return bool(re.search(r"[*?[]", str(folder.resolve())))


def locate(data: str | os.PathLike[str]) -> Path | Remote:
    """The folder of that name if there is one, or else the repo. It uses no network."""
    path = user_path(data)
    if path.is_dir():
        return path
    match = re.fullmatch(rf"({REPO})(?:@(\S+))?", data, re.ASCII) if isinstance(data, str) else None
    # A mistyped path under a folder that exists is not sent to the Hub.
    if match and (match[2] or not path.parent.is_dir()):
        return Remote(match[1], match[2] and tag_of(match[2]))
    hint = f"; for the Hub's repo of that name, write {data}@main" if match else ""
    raise InputError(f"There is no folder {data}{hint}.")
