"""A dataset as a ZIP file that is sent while it is written."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from trompe.dataset.manifest import CARD, MANIFEST, Manifest

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

CHUNK_BYTES = 2**20


class Spout(io.RawIOBase):
    """It can't seek, which makes zipfile put each file's size after its content."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, content: "ReadableBuffer") -> int:
        self._parts.append(bytes(content))
        return len(self._parts[-1])

    def drained(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def zipped(folder: Path, manifest: Manifest) -> Iterator[bytes]:
    """Only what the manifest lists, and uncompressed, since nearly every byte is PNG."""
    spout = Spout()
    with zipfile.ZipFile(spout, "w") as archive:
        for name in (CARD, MANIFEST, *(file.path for file in manifest.files())):
            entry = zipfile.ZipInfo.from_file(folder / name, f"{folder.name}/{name}")
            with (folder / name).open("rb") as file, archive.open(entry, "w") as member:
                while chunk := file.read(CHUNK_BYTES):
                    member.write(chunk)
                    yield spout.drained()
    yield spout.drained()
