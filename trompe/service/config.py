"""The server's settings and limits, and where it keeps its own files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from trompe.registry import plugin_files

MAX_JSON_BYTES = 1_000_000
STUDY_NAME = "[A-Za-z0-9_-]+"


@dataclass(frozen=True)
class Limits:
    rows: Annotated[int, "rows in a build"] = 1_000_000
    size: Annotated[int, "pixels on each side of an image"] = 2048
    queue: Annotated[int, "queued and running builds"] = 32
    upload_mb: Annotated[int, "MB in an uploaded file"] = 20
    upload_megapixels: Annotated[int, "megapixels in an uploaded picture"] = 25
    stored_mb: Annotated[int, "MB in all uploads"] = 2000
    participants: Annotated[int, "participants in a study"] = 1000


@dataclass(frozen=True)
class Config:
    root: Path
    workers: int | None = None
    address: str | None = None
    models: tuple[str, ...] = ()
    """Hub ids and absolute folders that a spec may name, besides the presets' models."""
    limits: Limits = Limits()
    studies: tuple[Path, ...] = ()
    """Folders that `trompe study` made."""
    plugins: tuple[Path, ...] = field(default_factory=lambda: tuple(plugin_files))
    """The plug-in files, which each build's process loads again."""

    @property
    def state(self) -> Path:
        return self.root / ".service"

    @property
    def uploads(self) -> Path:
        return self.state / "uploads"
