"""A PNG, HTML or JSON file that carries its own record: a stamp with the digest of the rest."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trompe.errors import InputError
from trompe.io.files import write_whole
from trompe.io.locks import LOCK, lock_or_refuse
from trompe.io.outputs.refusals import in_the_way, refuse_public
from trompe.io.png_format import chunk

PREFIX = b"trompe, sha256 "
STAMP = re.compile(PREFIX + rb"([0-9a-f]{64})")
PNG_END_BYTES = 12

Stamp = Callable[[bytes, bytes], tuple[int, bytes]]
"""Takes a file's content and the stamp's text, and returns a position and the bytes to insert."""


def png_chunk(content: bytes, words: bytes) -> tuple[int, bytes]:
    return len(content) - PNG_END_BYTES, chunk(b"tEXt", b"Software\0" + words)


def html_comment(content: bytes, words: bytes) -> tuple[int, bytes]:
    return len(content), b"<!-- Written by %s -->" % words


def json_field(content: bytes, words: bytes) -> tuple[int, bytes]:
    return content.find(b"{") + 1, b'"written_by": "%s",' % words


class StampedFile:
    """An output that we replace only if its stamp shows that we wrote it, and nobody edited it."""

    def __init__(
        self, path: Path, stamp: Stamp, is_older: Callable[[bytes], bool] = lambda _: False
    ) -> None:
        """`is_older` recognises what trompe wrote before it stamped its files."""
        self.path, self._stamp, self._is_older = path, stamp, is_older

    def check(self) -> None:
        """Raises InputError unless the file may be written."""
        refuse_public(self.path)
        if not self.path.exists():
            return
        if not self.path.is_file():
            raise InputError(f"{self.path} is a folder; name a file.")
        content = self.path.read_bytes()
        if found := STAMP.search(content):
            rest = content.replace(self._stamp(content, found[0])[1], b"", 1)
            if self._stamped(rest) != content:
                raise in_the_way(self.path, edited=True)
        elif content and not self._is_older(content):
            raise in_the_way(self.path, edited=False)

    @contextmanager
    def claimed(self) -> Iterator[Callable[[bytes], None]]:
        """Locks the file, and gives the function that writes it."""
        self.check()
        path = self.path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)

        def write(content: bytes) -> None:
            self.check()  # the work in between may have taken minutes
            write_whole(path, self._stamped(content))

        with lock_or_refuse(
            path.with_name(f".{path.name}{LOCK}"),
            f"Another trompe is at work on {self.path}; wait for it.",
        ):
            yield write

    def _stamped(self, content: bytes) -> bytes:
        at, stamp = self._stamp(content, PREFIX + hashlib.sha256(content).hexdigest().encode())
        return content[:at] + stamp + content[at:]
