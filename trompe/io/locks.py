"""File locks, so that only one process at a time writes to an output."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from trompe.errors import TrompeError

LOCK = ".trompe-lock"


@contextmanager
def lock_or_refuse(path: Path, refusal: str) -> Iterator[None]:
    """Holds a lock, or raises TrompeError with `refusal` if another process has it.

    The operating system releases the lock when its holder dies, so a lock is never stale.
    """
    try:
        held = filelock.FileLock(path).acquire(blocking=False)
    except filelock.Timeout:
        raise TrompeError(refusal) from None
    with held:
        try:
            yield
        finally:
            # filelock tries again if the file that it has locked was deleted meanwhile. Windows
            # can't delete an open file, and there filelock does so on release.
            with suppress(OSError):
                path.unlink()
