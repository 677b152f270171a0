"""Caches masks on disk, since every command reads all of a spec's masks."""

import secrets
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import constants

from trompe.generators.illusion.masks.reading import mask_png, read_mask
from trompe.generators.illusion.masks.tones import Polarity
from trompe.io.hashing import digest

GENERATORS = Path(__file__).parents[2]
LIBRARIES = ("pillow", "resvg-py")


@cache
def rules_digest() -> str:
    """A hash of the code that reads masks. It is part of each entry's name."""
    sources = [path.read_text("utf-8") for path in sorted(GENERATORS.rglob("*.py"))]
    return digest(sources, [version(library) for library in LIBRARIES])


def normalised(path: Path, polarity: Polarity) -> bytes:
    """The file's mask as a PNG. If the cache can't be used, the file is simply read again."""
    entry = None
    with suppress(OSError):
        status = path.stat()
        # Tools can set mtime back after a change, but not ctime.
        changed = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        name = digest(rules_digest(), str(path.resolve()), changed, polarity)
        entry = Path(constants.HF_ASSETS_CACHE, "trompe", f"{name}.png")
        if content := entry.read_bytes():
            return content
    content = mask_png(read_mask(path, polarity))
    if entry:
        with suppress(OSError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            partial = entry.with_suffix(f".{secrets.token_hex(4)}")
            partial.write_bytes(content)
            partial.replace(entry)
    return content
