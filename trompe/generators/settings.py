"""The parts from which generators declare their settings."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainSerializer,
    SerializationInfo,
    Tag,
    model_validator,
)
from typing_extensions import TypeAliasType

from trompe.io.files import read_file, user_path
from trompe.io.hashing import unit_draw
from trompe.io.words import unknown
from trompe.registry import Registry

T = TypeVar("T")

_named: ContextVar[list[Path]] = ContextVar("named")


class Settings(BaseModel):
    """A table of a spec."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, table: Any) -> Any:
        if isinstance(table, dict):
            for key in table.keys() - cls.model_fields.keys():
                raise ValueError(unknown("key", key, cls.model_fields))
        return table


class Part(Settings):
    """Settings whose class comes from a registry, and so may be a plug-in's."""

    registry: ClassVar[Registry[Any]]

    @classmethod
    def by_kind(cls, value: Any) -> Any:
        """Validates a table, or a bare word, as the registered subclass that its `kind` names."""
        table = as_table(value)
        if not isinstance(table, dict):
            return value
        if "kind" not in table:
            raise ValueError(f"it needs a kind; choose from {', '.join(cls.registry)}")
        return cls.registry.find(str(table["kind"])).model_validate(table)


def parts_in(value: Any) -> Iterator[Part]:
    """The value itself if it is a part, and all parts among its settings."""
    if isinstance(value, Part):
        yield value
        value = [getattr(value, key) for key in type(value).model_fields]
    for item in value if isinstance(value, list) else ():
        yield from parts_in(item)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def as_table(value: Any) -> Any:
    """A bare word is short for a table of that kind."""
    return {"kind": value} if isinstance(value, str) else value


def _in_order(levels: list[Any]) -> list[Any]:
    if len(set(levels)) < len(levels):
        raise ValueError("a level is listed twice; list each once")
    return sorted(levels)


Levels = Annotated[
    list[T],
    Field(min_length=1, max_length=10_000),
    BeforeValidator(as_list),
    AfterValidator(_in_order),
]
"""One value or several. Their order in the spec means nothing."""


class Range(Settings, Generic[T]):
    """Values sampled uniformly."""

    min: T
    max: T

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.min >= self.max:  # type: ignore[operator]
            raise ValueError("min must be below max")
        return self


def _form(value: Any) -> str:
    return "range" if isinstance(value, dict | Range) else "given"


# Without TypeAliasType, T would not reach Range, whose ends would go unchecked.
LevelsOrRange = TypeAliasType(
    "LevelsOrRange",
    Annotated[
        Annotated[Levels[T], Tag("given")] | Annotated[Range[T], Tag("range")], Discriminator(_form)
    ],
    type_params=(T,),
)
ValueOrRange = TypeAliasType(
    "ValueOrRange",
    Annotated[Annotated[T, Tag("given")] | Annotated[Range[T], Tag("range")], Discriminator(_form)],
    type_params=(T,),
)


def ends(levels: list[float] | Range[float]) -> tuple[float, float]:
    return (levels.min, levels.max) if isinstance(levels, Range) else (levels[0], levels[-1])


def drawn_from(value: float | Range[float], *identity: object) -> float:
    """The value, or this identity's own draw from the range."""
    if isinstance(value, Range):
        return value.min + (value.max - value.min) * unit_draw(*identity)
    return value


class Located(str):
    """Text from a spec that knows, should it be a path, which folder it is relative to."""

    folder: Path
    confined: bool
    """Whether it comes from someone else, and so may name nothing outside that folder."""

    def __new__(cls, text: str, folder: Path = Path(), confined: bool = False) -> "Located":
        self = super().__new__(cls, text)
        self.folder, self.confined = folder, confined
        return self


@contextmanager
def paths_named() -> Iterator[list[Path]]:
    """Collects each file or folder that settings name while the block validates them."""
    token = _named.set([])
    try:
        yield _named.get()
    finally:
        _named.reset(token)


def path_of(text: object) -> Path:
    """The file or folder that a value of a spec names."""
    if not isinstance(text, str):
        raise ValueError("give a path, as text")
    if not text.strip():  # as from a shell variable that isn't set
        raise ValueError('the path is empty; write "." for the whole folder')
    located = text if isinstance(text, Located) else Located(text)
    if not located.confined:
        _named.get([]).append(path := located.folder / user_path(text))
        return path
    path = located.folder / text
    if not path.resolve().is_relative_to(located.folder.resolve()):
        raise ValueError(f"{text!r} lies outside the dataset's folder")
    return path


@dataclass(frozen=True)
class Asset:
    """A normalised input that the dataset stores, so that it can be regenerated anywhere."""

    content: bytes
    suffix: str

    FOLDER: ClassVar[str] = "inputs"

    @property
    def name(self) -> str:
        return f"{self.FOLDER}/{hashlib.sha256(self.content).hexdigest()[:16]}{self.suffix}"

    @classmethod
    def is_name(cls, text: str) -> bool:
        return bool(re.fullmatch(rf"{cls.FOLDER}/[0-9a-f]{{16}}\.\w+", text))


def stored(value: object) -> Asset:
    """The asset that a dataset holds under this name."""
    if isinstance(value, Asset):
        return value
    path = path_of(value)
    asset = Asset(read_file(path, 50_000_000), path.suffix)
    if asset.name != value:
        raise ValueError(f"{path} is not the file that the dataset stored under that name")
    return asset


def _by_name(asset: Asset, info: SerializationInfo) -> str:
    if info.context is not None:
        info.context.append(asset)
    return asset.name


StoredAsset = Annotated[Asset, PlainSerializer(_by_name)]
"""Dumps as its name, and adds itself to the list passed as the dump's context."""
