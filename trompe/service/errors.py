"""Errors for clients, without the server's private details."""

import os
import re
from pathlib import Path

from huggingface_hub import get_token

from trompe.errors import TrompeError
from trompe.service.config import Config

ADDRESS = re.compile(r"\b[a-z][a-z0-9+]{1,15}://[^\s'\")]+")
ABSOLUTE = re.compile(r"(?<![\w.*>~/-])(?:/|[A-Za-z]:\\)[^\s'\"(),;:]*[^\s'\"(),;:.]")
SEE_THE_LOG = "The operator can find its log in the folder .service of the server's root."


class HttpError(TrompeError):
    """A refused request, with its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def redacted(error: object, config: Config) -> str:
    """The message without the server's paths, URLs or Hub token. Uploads keep their names."""
    message = str(error).encode(errors="replace").decode()
    if token := get_token():
        message = message.replace(token, "(the token)")
    uploads = re.escape(f"{config.uploads}{os.sep}")
    message = re.sub(rf"{uploads}(\.[0-9a-f]{{16}}[/\\])?", "", message)
    # ABSOLUTE stops at a space, and these paths may contain spaces.
    for folder in (*config.models, str(config.root), str(Path.home())):
        if Path(folder).is_absolute() and Path(folder).name:
            message = message.replace(folder, "/…")
    return ABSOLUTE.sub("(a path)", ADDRESS.sub("(an address)", message))
