"""A dataset's rows and columns."""

import operator
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, Field

Row = dict[str, Any]
"""Values by the names of their columns."""


class Column(BaseModel, frozen=True):
    name: str
    type: Literal["string", "int64", "float64", "class", "classes", "boxes", "image"]
    meaning: str
    classes: list[str] = []
    drawn: bool = False
    """Whether the renderer gives it. Other columns come from the plan."""
    tallied: bool = False
    """Whether it holds phrases, joined by "; ", that the manifest counts."""
    optional: bool = Field(False, exclude_if=operator.not_)
    """Whether a row may have no class."""

    def number(self, value: Any) -> Any:
        """A planned value as it is stored, with numbers for the names of classes."""
        if self.type == "class":
            return None if value is None else self._numbers[value]
        return [self._numbers[name] for name in value] if self.type == "classes" else value

    def named(self, value: Any) -> Any:
        """A stored value as it was planned, with names for the numbers of classes."""
        if self.type == "class":
            return None if value is None else self.classes[value]
        return [self.classes[number] for number in value] if self.type == "classes" else value

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.classes)}


ID = Column(name="id", type="string", meaning="Unique and stable. It says nothing of the answer.")
KEY = Column(name="key", type="string", meaning="A hash of all that decides the pixels.")
