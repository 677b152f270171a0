"""Files that vouch for their content by their name."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from trompe.builders.manifest import HASHED, sha256_of


def name_by_content(path: Path, stem: str, suffix: str) -> tuple[Path, str]:
    """Renames a finished file, and returns its new path and its digest."""
    sha256 = sha256_of(path)
    return path.replace(path.with_name(f"{stem}-{sha256[:16]}{suffix}")), sha256


def hashed_files(folder: Path) -> Iterator[Path]:
    """The files that bear names of ours, in the places where we put them."""
    paths = sorted([*folder.glob("*"), *folder.glob("inputs/*")])
    return (path for path in paths if re.fullmatch(HASHED, path.name))


def intact(path: Path) -> bool:
    if not path.is_file():
        return False
    status = path.stat()
    return _matches_name(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _matches_name(path: Path, *_unchanged_since: int) -> bool:
    return path.stem.endswith(sha256_of(path)[:16])
