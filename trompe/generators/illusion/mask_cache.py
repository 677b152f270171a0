"""Masks that have been read before, since every command reads all of a spec's masks."""

import secrets
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants

from trompe import __version__
from trompe.generators.hashing import digest
from trompe.generators.illusion.pictures import mask_png, read_mask
from trompe.generators.illusion.tones import Polarity


def normalised(path: Path, polarity: Polarity) -> bytes:
    """The file's mask as a PNG. A cache that can't be used only costs time."""
    entry = None
    with suppress(OSError):
        status = path.stat()
        # Unlike the time of modification, ctime can't be set back.
        changed = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        name = digest(__version__, str(path.resolve()), changed, polarity)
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
