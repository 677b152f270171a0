"""Reading users' files within limits, and writing files atomically."""

import base64
import hashlib
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from trompe.errors import InputError

MAX_TEXT_BYTES = 10_000_000


def user_path(text: str | os.PathLike[str]) -> Path:
    """The path with ~ expanded, which a shell doesn't do in --out=~/data."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def name_of(path: Path) -> str:
    """The path's last part as printable text, even if the locale could not decode it."""
    return os.fsencode(path.name).decode(errors="replace")


def read_file(path: Path, max_bytes: int) -> bytes:
    """A user's file. Raises InputError if it is missing or too large."""
    return _within(path, max_bytes).read_bytes()


def read_lines(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> Iterator[str]:
    """The lines of a user's file, which must be UTF-8 and may start with a byte order mark."""
    try:
        with _within(path, max_bytes).open(encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from None


def read_text(path: Path) -> str:
    return "".join(read_lines(path))


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except ValueError as error:  # a number of thousands of digits is no TOMLDecodeError
        hint = " Write a Windows path with /, or in 'single quotes'." * ("\\" in text)
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def _within(path: Path, max_bytes: int) -> Path:
    if not (path.is_file() or path.is_fifo()):
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 10**6:,} MB.")
    return path


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_whole(path: Path, content: bytes, scratch: Path | None = None) -> None:
    """Replaces a file atomically, unless it has this content already."""
    if not (path.is_file() and path.read_bytes() == content):
        with replacing(path, scratch) as file:
            file.write(content)


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """Opens a scratch file, which replaces `path` unless the block raises an exception."""
    scratch = scratch or path.with_name(f".{path.name}.trompe-partial")
    scratch.parent.mkdir(parents=True, exist_ok=True)
    with scratch.open("wb") as file:
        yield file
    put_in_place(scratch, path)


def put_in_place(source: Path, path: Path) -> None:
    """Moves a file to `path`, once its content is safely on the disk."""
    flush(source)
    path.parent.mkdir(parents=True, exist_ok=True)
    source.replace(path)


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
