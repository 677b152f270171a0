"""A dataset as a ZIP file that is sent while it is written."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

from trompe.dataset.manifest import CARD, MANIFEST, Manifest

CHUNK_BYTES = 2**20


def zipped(folder: Path, manifest: Manifest) -> Iterator[bytes]:
    """Holds only the files that the manifest lists. They are mostly PNG, so it compresses none."""
    buffer = io.BytesIO()
    # Given a file that can't seek, zipfile puts each member's size after its content.
    with zipfile.ZipFile(SimpleNamespace(write=buffer.write, flush=buffer.flush), "w") as archive:
        for name in (CARD, MANIFEST, *(file.path for file in manifest.files())):
            entry = zipfile.ZipInfo.from_file(folder / name, f"{folder.name}/{name}")
            with (folder / name).open("rb") as file, archive.open(entry, "w") as member:
                while member.write(file.read(CHUNK_BYTES)):
                    yield buffer.getvalue()
                    buffer.truncate(buffer.seek(0))
    yield buffer.getvalue()
