"""Files whose names end in a digest of their content."""

import re
from functools import lru_cache
from pathlib import Path

from trompe.dataset.manifest import HASHED
from trompe.io.files import sha256_of


def name_by_content(path: Path, stem: str, sha256: str) -> Path:
    """Renames a finished Parquet file that has this digest, and returns its new path."""
    return path.replace(path.with_name(f"{stem}-{sha256[:16]}.parquet"))


def hashed_shards(folder: Path) -> list[Path]:
    """The Parquet files whose names are like ours. Such a name alone doesn't make a file ours."""
    return [path for path in sorted(folder.glob("*.parquet")) if re.fullmatch(HASHED, path.name)]


def intact(path: Path) -> bool:
    """Whether the file exists, and its content still matches the digest in its name."""
    if not path.is_file():
        return False
    status = path.stat()
    return _matches_name(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _matches_name(path: Path, *_unchanged_since: int) -> bool:
    return path.stem.endswith(sha256_of(path)[:16])
