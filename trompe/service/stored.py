"""Reads a build's state from its folder, which may differ from its process's last report."""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from trompe.dataset.manifest import CARD, MANIFEST, Manifest
from trompe.errors import InputError

# The Builds page polls 50 builds every second.
CACHED_BUILDS = 256


def is_complete(folder: Path) -> bool:
    """Whether it has a manifest and a card, and every listed file with its listed size."""
    try:
        sizes = _listed_sizes(folder, (folder / MANIFEST).stat().st_mtime_ns)
        whole = all(path.stat().st_size == size for path, size in sizes)
    except (OSError, InputError):
        return False
    return whole and (folder / CARD).exists()


def count_rows(folder: Path, subsets: Collection[str]) -> int:
    """The finished rows, whether they are in shards or still in batches."""
    try:
        files = frozenset(p for p in folder.rglob("*.parquet") if p.parent.name in subsets)
    except OSError:  # a build's process removed a folder meanwhile
        return 0
    return _distinct_keys(files)


@lru_cache(CACHED_BUILDS)
def _listed_sizes(folder: Path, _modified: int) -> list[tuple[Path, int]]:
    return [(folder / file.path, file.bytes) for file in Manifest.read(folder / MANIFEST).files()]


@lru_cache(CACHED_BUILDS)
def _distinct_keys(files: frozenset[Path]) -> int:
    """Files are named by their content, so the same names mean the same rows."""
    keys: set[tuple[str, str]] = set()
    for path in files:
        with suppress(OSError, pa.ArrowException), pq.ParquetFile(path) as file:
            subset = path.parent.name
            keys.update((subset, key) for key in file.read(["key"])["key"].to_pylist())
    return len(keys)
