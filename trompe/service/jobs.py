"""Builds and pushes as clients see them."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from trompe.io.locations import REPO, VERSION

State = Literal["queued", "running", "done", "failed", "cancelled", "missing"]
"""A build is missing if it was done, and files of it have since been deleted."""


class QueuedJob(BaseModel, frozen=True):
    id: str = Field(description="The build's id, which is also the name of its folder.")
    state: State = "queued"
    error: str | None = None
    submitted: datetime = Field(default_factory=lambda: datetime.now(UTC))
    ahead: int | None = Field(default=None, description="The number of jobs before a queued one.")

    @property
    def unfinished(self) -> bool:
        return self.state in ("queued", "running")

    def on_start(self) -> dict[str, Any]:
        """The fields that change when its process starts."""
        return {"state": "running"}


class Progress(BaseModel, frozen=True):
    done: int = 0
    total: int = Field(description="The number of rows in the build.")
    seconds_left: float | None = None


class SubsetSummary(BaseModel, frozen=True):
    name: str
    preset: str
    seed: int | Literal["random"] | None = Field(default=None, description="Null if not recorded.")
    limit: int | None = None
    excluded: int = Field(default=0, description="How many rows `exclude` leaves out.")
    departures: list[str] = Field(description="The keys whose values are not the preset's.")
    changes: dict[str, str] = Field(default={}, description="Those values, as short text.")
    splits: dict[str, int] = Field(description="The number of rows in each split.")
    bytes: int = Field(description="The estimated size on disk.")


class Build(QueuedJob, frozen=True):
    subsets: list[SubsetSummary]
    progress: Progress

    def on_start(self) -> dict[str, Any]:
        return super().on_start() | {"progress": Progress(total=self.progress.total)}


class Destination(BaseModel, frozen=True, extra="forbid"):
    repo: str = Field(pattern=f"^{REPO}$", max_length=200, examples=["lab/perception"])
    version: str = Field(pattern=f"^v?{VERSION}$", max_length=50, examples=["1.0.0"])
    public: bool = False


class Push(QueuedJob, frozen=True):
    to: Destination
    tag: str | None = None
    summary: str | None = None
