"""What a client is told when something is wrong."""

import os
import re
from pathlib import Path

from huggingface_hub import get_token

from trompe.errors import TrompeError
from trompe.service.config import Config

ADDRESS = re.compile(r"\b[a-z][a-z0-9+]{1,15}://[^\s'\")]+")
ABSOLUTE = re.compile(r"(?<![\w.*>~/-])(?:/|[A-Za-z]:\\)[^\s'\"(),;:]*[^\s'\"(),;:.]")


class HttpError(TrompeError):
    """A request that is turned down, with the HTTP status that says why."""

    def __init__(self, status: int, words: str) -> None:
        super().__init__(words)
        self.status = status


def redacted(error: object, config: Config) -> str:
    """A message without the server's paths, addresses or Hub token. Uploads go by their names."""
    words = str(error).encode(errors="replace").decode()
    if token := get_token():
        words = words.replace(token, "(the token)")
    uploads = re.escape(f"{config.uploads}{os.sep}")
    words = re.sub(rf"{uploads}(\.[0-9a-f]{{16}}[/\\])?", "", words)
    # The pattern stops at a space, and these may hold some.
    for folder in (*config.models, str(config.root), str(Path.home())):
        if Path(folder).is_absolute() and Path(folder).name:
            words = words.replace(folder, "/…")
    return ABSOLUTE.sub("(a path)", ADDRESS.sub("(an address)", words))
