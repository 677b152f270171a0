"""manifest.json, which lists a dataset's files and everything needed to regenerate it."""

import json
import operator
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from trompe import __version__
from trompe.dataset.columns import Column
from trompe.errors import InputError
from trompe.io.locations import REPO, VERSION

FORMAT = 1
MANIFEST = "manifest.json"
CARD = "README.md"

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
# Each stored file's name ends with the start of its digest, so new content gets a new name.
# `load_dataset` caches by name, and would otherwise return the rows of an earlier build.
HASHED = r"([a-z0-9_]+-)*[0-9a-f]{16}\.(parquet|png|jpg|csv|txt)"

Name = Annotated[str, Field(pattern=f"^{NAME}$")]


class StoredFile(BaseModel):
    path: str = Field(pattern=f"^{NAME}/(inputs/)?{HASHED}$")
    bytes: int
    sha256: str


class Shard(StoredFile):
    rows: int


class Plugin(BaseModel, frozen=True):
    """A texture, recipe or generator that is not trompe's own. Its path is not recorded."""

    family: Name
    kind: str
    code: str
    """A hash of its code."""
    about: str
    """The first paragraph of its docstring, for the card."""


class Provenance(BaseModel):
    """Everything that decides a subset's rows."""

    generator: Name
    drawing_version: int
    seed: int
    limit: int | None
    settings: dict[str, Any]
    """All settings, including defaults. Paths are relative to the subset's folder."""
    models: dict[str, str]
    columns: list[Column]
    plugins: list[Plugin] = Field([], exclude_if=operator.not_)
    exclude: list[str] = Field([], exclude_if=operator.not_)
    """The ids of rows to leave out. Some may lie beyond the limit."""


class AuditLine(BaseModel):
    group: Literal["shortcut", "cue", "check"]
    subject: str
    result: str
    flagged: bool


class SubsetRecord(BaseModel):
    """A finished subset: how it was made, and which files hold it."""

    preset: Name
    departures: list[str]
    """The keys whose values differ from the preset's."""
    recipe: Provenance
    drawn_by: list[dict[str, str]] = Field(min_length=1)
    """Each combination of software and device that drew some of the rows."""
    splits: dict[Name, list[Shard]]
    dropped: dict[str, str]
    """The reason for each row that was drawn and failed a check, by id."""
    excluded: int = Field(0, exclude_if=operator.not_)
    """How many planned rows `exclude` leaves out."""
    tallies: dict[str, int]
    """How often each reason for redrawing an image occurred."""
    inputs: list[StoredFile]
    sheet: StoredFile
    audit: list[AuditLine] = []

    def shards(self) -> list[Shard]:
        return [shard for shards in self.splits.values() for shard in shards]

    def rows(self) -> int:
        return sum(shard.rows for shard in self.shards())

    def missing_rows(self) -> int:
        """How many planned rows the shards lack, whether dropped or excluded."""
        return len(self.dropped) + self.excluded

    def release(self) -> str:
        """A release of trompe that can regenerate these rows."""
        return self.drawn_by[0].get("trompe", "unknown")

    def files(self) -> list[StoredFile]:
        return [*self.shards(), *self.inputs, self.sheet]


class Version(BaseModel):
    """One push to the Hub, for the history on the card."""

    number: str = Field(pattern=f"^{VERSION}$")
    rows: dict[Name, int]
    """The number of rows in each subset of this version."""
    changed: list[Name]
    """The subsets that it added or replaced."""
    changes: dict[Name, str] = Field({}, exclude_if=operator.not_)
    """What changed in each of those since the version before, in words."""
    notes: str = Field("", exclude_if=operator.not_)
    """The text of `--notes`."""


class Published(BaseModel):
    repo: str = Field(pattern=f"^{REPO}$")
    versions: list[Version] = Field(min_length=1)
    """In the order of their pushes. The last is this one."""


class Manifest(BaseModel):
    trompe_format: int = FORMAT
    subsets: dict[Name, SubsetRecord] = {}
    published: Published | None = None
    """Set on the Hub, and in downloaded copies that no build has changed."""

    @model_validator(mode="after")
    def _files_stay_in_their_subset(self) -> Self:
        for name, record in self.subsets.items():
            for file in record.files():
                if not file.path.startswith(f"{name}/"):
                    raise ValueError(f"{file.path} is not in the folder of {name}")
        return self

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        try:
            table = json.loads(path.read_bytes())
            version = table["trompe_format"]
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is not a manifest that trompe wrote, or is damaged. Check the folder's "
                "name, or restore the file."
            ) from None
        if version != FORMAT:
            raise InputError(
                f"{path} has format {version!r}, and trompe {__version__} reads format {FORMAT}; "
                "upgrade trompe."
            )
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise InputError(
                f"{path} is damaged at {where or 'its top'}: {first['msg']}."
            ) from None

    def text(self) -> str:
        unset = None if self.published else {"published"}
        return self.model_dump_json(indent=1, exclude=unset) + "\n"

    def versions(self) -> list[Version]:
        return self.published.versions if self.published else []

    def files(self) -> Iterator[StoredFile]:
        for record in self.subsets.values():
            yield from record.files()


def bytes_of(files: Iterable[StoredFile]) -> int:
    return sum(file.bytes for file in files)
