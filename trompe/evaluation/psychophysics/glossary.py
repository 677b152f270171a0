"""The definitions that the reports of all thresholds share. This stays quick to import."""

from pathlib import Path
from typing import Any

from trompe.io.files import read_toml

_SHARED = read_toml(Path(__file__).with_name("glossary.toml"))


def with_thresholds(own: dict[str, Any]) -> dict[str, Any]:
    """A benchmark's glossary, with the tables and columns that `ThresholdMeasures` adds."""
    return {part: own.get(part, {}) | shared for part, shared in _SHARED.items()}
