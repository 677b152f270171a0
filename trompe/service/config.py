"""What the operator decided, and where the service keeps its own files."""

from dataclasses import dataclass, field
from pathlib import Path

from trompe.registry import plugin_files

MAX_JSON_BYTES = 1_000_000
STUDY_NAME = "[A-Za-z0-9_-]+"


@dataclass(frozen=True)
class Limits:
    rows: int = 1_000_000
    """Of one build, over all its subsets and splits."""
    size: int = 2048
    """Pixels a side of a drawn image."""
    queue: int = 32
    """Builds that wait or run. Pushes have as many places of their own."""
    upload_mb: int = 20
    """Of one file."""
    upload_megapixels: int = 25
    stored_mb: int = 2000
    """Of all uploads together."""
    participants: int = 1000
    """Of one study."""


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
    """Files that each build's process loads."""

    @property
    def state(self) -> Path:
        return self.root / ".service"

    @property
    def uploads(self) -> Path:
        return self.state / "uploads"
