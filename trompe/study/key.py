"""All that scoring needs. It holds the answers, so it is kept outside the study's folder."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from trompe.errors import InputError
from trompe.evaluation.folder import About
from trompe.study.records import Study


class Key(BaseModel):
    study: Study
    about: About
    rows: dict[str, dict[str, Any]]
    """By the name of the image in the study: the row's labels, and the digest of its file."""
    catches: dict[str, float | str]
    """By name too: what the picture asks for."""
    diagrams: list[str] = []
    """The catch trials that show a diagram, of which only the direction must be right."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            raise InputError(
                f"{path} is not a study's key; name the .key.json file that `trompe study` wrote."
            ) from None
