"""Uploaded masks, scenes and tables, which are the only files that a client's spec can name."""

import hashlib
import io
import re
import threading
from contextlib import suppress

from PIL import Image
from pydantic import BaseModel, Field

from trompe.errors import InputError
from trompe.generators.images import FORMATS, SUFFIXES
from trompe.io.files import write_whole
from trompe.service.config import Config
from trompe.service.errors import HttpError

ACCEPTED = (*SUFFIXES, ".txt", ".csv", ".tsv")
PART = r'[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]*'
MAX_NAME_BYTES = 200
# What the smallest upload takes on disk, with its folders.
MIN_BYTES = 16_384


class Upload(BaseModel):
    name: str
    source: str = Field(description="What to write in a spec in place of a path.")


class Uploads:
    """An upload never changes, so a spec that names one means the same after a restart."""

    def __init__(self, config: Config) -> None:
        self._config, self._lock = config, threading.Lock()
        config.uploads.mkdir(parents=True, exist_ok=True)
        files = (path for path in config.uploads.rglob("*") if path.is_file())
        self._held = sum(max(path.stat().st_size, MIN_BYTES) for path in files)

    def add(self, name: str, content: bytes) -> Upload:
        self._check(name, content)
        # The dot hides the folder, so that `masks = "."` doesn't gather everybody's uploads.
        folder = "." + hashlib.sha256(name.encode() + b"\0" + content).hexdigest()[:16]
        path, limit = self._config.uploads / folder / name, self._config.limits.stored_mb
        with self._lock:
            if not path.exists():
                if (held := self._held + max(len(content), MIN_BYTES)) > limit * 10**6:
                    raise HttpError(
                        413,
                        f"This server's {limit:,} MB for uploads are full. Ask its operator to "
                        "raise --max-stored-mb.",
                    )
                write_whole(path, content, self._config.state / "upload.partial")
                self._held = held
        # A mask takes its label from its folder only if the spec names the folder above.
        return Upload(name=name, source=folder if "/" in name else f"{folder}/{name}")

    def name_of(self, source: str) -> str | None:
        """The name under which a source was uploaded, if it is an upload's."""
        if not (match := re.fullmatch(r"(\.[0-9a-f]{16})(?:/(.+))?", source)):
            return None
        files = (self._config.uploads / match[1]).glob("*/*")
        return match[2] or next((f"{file.parent.name}/{file.name}" for file in files), None)

    def _check(self, name: str, content: bytes) -> None:
        if not re.fullmatch(f"({PART}/)?{PART}", name) or len(name.encode()) > MAX_NAME_BYTES:
            raise InputError(
                f"An upload can't be named {name!r:.80}. Use FILE or LABEL/FILE, in up to "
                f'{MAX_NAME_BYTES} bytes, with no leading dot and none of \\ : * ? " < > |.'
            )
        if not name.lower().endswith(ACCEPTED):
            raise HttpError(
                415, f"{name} can't be uploaded; convert it to one of {', '.join(ACCEPTED)}."
            )
        if not content:
            raise InputError(f"{name} is empty; upload a file that has content.")
        limit = self._config.limits.upload_megapixels
        too_large = HttpError(413, f"{name} has over {limit} megapixels; save a smaller copy.")
        # Every file is checked, because pictures are later opened by content and not by suffix.
        with suppress(OSError, ValueError, SyntaxError):
            try:
                image = Image.open(io.BytesIO(content), formats=FORMATS)
            except Image.DecompressionBombError:
                raise too_large from None
            if image.width * image.height > limit * 10**6:
                raise too_large
