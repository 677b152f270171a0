"""A study's key, which holds the right answers and so is kept outside the public folder."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from trompe.errors import InputError
from trompe.evaluation.folder import About
from trompe.study.records import Study, problem_in


class Key(BaseModel):
    study: Study
    about: About
    rows: dict[str, dict[str, Any]]
    """For each trial image's name, its row's labels and the digest of its file."""
    catches: dict[str, float | str]
    """For each catch image's name, the answer that it asks for."""
    diagrams: list[str] = []
    """The catch trials that show a diagram. For these, only the sign or side must be right."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else problem_in(error)
            raise InputError(
                f"{path} is not a study's key ({cause}). Name the .key.json file that "
                "`trompe study` wrote."
            ) from None
