"""The models that a spec names: ids on the Hub, or folders."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from trompe.generators.settings import Located, path_of, paths_named
from trompe.io.locations import REPO

# A manifest holds no path, so all that it knows of a folder is this and a digest.
FOLDER = "(a local folder)"
OWN_PART = "base"
"""Stands for the base model's own VAE or safety checker."""


@dataclass(frozen=True)
class Source:
    name: str
    folder: Path | None = None
    revision: str | None = None
    """As the user wrote it, after an @."""
    exact: str | None = None
    """A commit, or a folder's digest."""
    needed: bool = True
    """False once it turns out that the base model does this one's job."""

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}" if self.revision else self.name

    def record(self) -> str:
        return f"{self}#{self.exact}"

    def remembering(self, record: str) -> "Source":
        """A folder is always digested as it is now."""
        asked, _, exact = record.rpartition("#")
        known = asked == str(self) and re.fullmatch("[0-9a-f]{40}", exact)
        return replace(self, exact=exact) if known and not self.exact else self


def _source(text: Any) -> Source:
    if not isinstance(text, str):
        raise ValueError("give a Hub id or a folder, as text")
    if text in (FOLDER, OWN_PART):
        return Source(str(text))
    # Only a model's own files are read, so its folder may hold an output too.
    with paths_named():
        if not (isinstance(text, Located) and text.confined) and path_of(text).is_dir():
            return Source(FOLDER, path_of(text).resolve())
    if match := re.fullmatch(rf"({REPO})(?:@(\w[\w.-]*))?", text, re.ASCII):
        return Source(match[1], revision=match[2])
    raise ValueError(f"{str(text)!r} is neither a folder nor a Hub id such as owner/name")


Named = Annotated[Source, PlainValidator(_source), PlainSerializer(str)]
