"""What only some generators do: load pretrained models, and draw a bad picture again.

Other code reaches these through `Subset`, which answers for the generators that do neither.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self


class LoadsModels(ABC):
    @abstractmethod
    def remembering(self, models: dict[str, str]) -> Self:
        """With the revisions of an earlier `models()`, wherever it has none of its own."""

    @abstractmethod
    def pinned(self, hub: bool = True) -> Self:
        """With its models resolved to exact weights, which keys and renderers need."""

    @abstractmethod
    def models(self) -> dict[str, str]:
        """The revision of each model, once pinned."""

    @abstractmethod
    def fetch(self) -> None:
        """Downloads what this machine lacks of the pinned models."""

    def cached_models(self) -> dict[str, bool]:
        """Whether this machine has all that it needs of each model, by name. Uses no network."""
        return {}

    @abstractmethod
    def stand_ins(self) -> dict[str, Any]:
        """The changes of settings under which it draws with no model, for a quick preview."""


class ReusesInputs(ABC):
    """Its rows show inputs, such as masks, that a new seed does not change."""

    @abstractmethod
    def for_training(self, given: Collection[str]) -> Self:
        """With none of its test split's inputs, unless the keys that the user gave name them."""


@dataclass(frozen=True)
class RetryPolicy:
    """Settings that are not in a row's key, but decide whether a stored row still counts."""

    max_values: Mapping[str, int] = field(default_factory=dict)
    """The most that a drawn column can be, such as the number of attempts."""
    rejected_ids: frozenset[str] = frozenset()
    """The rows whose pictures the user has rejected."""
    drop_rule: str | None = None
    """When a row is left out, if ever. Rows dropped under another rule are tried again."""


class RetriesRows(ABC):
    @abstractmethod
    def retry_policy(self) -> RetryPolicy: ...
