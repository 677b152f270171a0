"""Checks a client's spec against this server's limits and allowed models."""

from collections.abc import Mapping, Sequence
from typing import Any

from trompe.errors import InputError
from trompe.generators.subset import Subset
from trompe.io.hashing import digest
from trompe.service.config import Config
from trompe.service.errors import HttpError
from trompe.service.models import AllowedModels
from trompe.spec import read_spec
from trompe.spec.exclusions import with_exclusions
from trompe.spec.sources import subset_specs
from trompe.spec.subset_spec import SubsetSpec, located

Spec = dict[str, Any]

MAX_SUBSETS = 16
# Any value may be a mask to decode, so this limit bounds the time to read a spec.
MAX_VALUES = 12_000
MAX_DEPTH = 8


class SpecValidator:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.models = AllowedModels(config.models)

    def read(self, spec: Spec, random: int | None = None) -> list[Subset]:
        """The spec's subsets. Paths can name only uploads, and models keep their public names."""
        # The limits are checked first, because the search for excluded ids walks the whole plan.
        subsets = self.read_without_exclusions(spec, {}, random)
        return with_exclusions(subsets, [each.exclude for each in self.subset_specs(spec)])

    def read_without_exclusions(
        self, spec: Spec, overrides: Mapping[str, Any], random: int | None = None
    ) -> list[Subset]:
        """Like `read`, but it applies the overrides and ignores `exclude`."""
        _check_size(spec)
        overrides = self._confined({**overrides, "exclude": []})
        try:
            subsets = read_spec([self._confined(spec)], overrides, random)
        except OSError as error:
            raise InputError(
                f"The spec names a file that can't be read ({error.strerror}). Where a path would "
                "go, give the `source` of an upload."
            ) from None
        for subset in subsets:
            self.models.resolved(subset)
        self._check_limits(subsets)
        return subsets

    def subset_specs(self, spec: Spec) -> list[SubsetSpec]:
        """Each subset's settings merged with its preset's. It checks no value and reads no file."""
        _check_size(spec)
        return subset_specs(self._confined(spec))

    def _confined(self, table: Mapping[str, Any]) -> Spec:
        return dict(located(table, self._config.uploads, confined=True))

    def _check_limits(self, subsets: Sequence[Subset]) -> None:
        limits = self._config.limits
        for subset in subsets:
            if (size := subset.generator.size) > limits.size:
                raise InputError(
                    f"{subset.name} has size {size}, and this server's limit is {limits.size} px; "
                    "lower the size."
                )
        if (rows := sum(subset.size() for subset in subsets)) > limits.rows:
            raise InputError(
                f"The spec plans {rows:,} rows, and this server's limit is {limits.rows:,}; "
                "give fewer levels, or set `limit`."
            )


def id_of(subsets: Sequence[Subset]) -> str:
    """A build's id. Specs that give the same rows have the same id, however they are written."""
    return digest({s.name: s.provenance().model_dump(mode="json") for s in subsets})[:16]


def _check_size(spec: Spec) -> None:
    advice = "Split it into several builds."
    if _count(spec) > MAX_VALUES:
        raise HttpError(413, f"The spec has over {MAX_VALUES:,} values. {advice}")
    if isinstance(tables := spec.get("subsets"), dict) and len(tables) > MAX_SUBSETS:
        raise HttpError(413, f"The spec has over {MAX_SUBSETS} subsets. {advice}")


def _count(value: Any, depth: int = 0) -> int:
    """The number of values. It also refuses deep nesting and invalid Unicode."""
    if depth > MAX_DEPTH:
        raise InputError(f"The spec nests over {MAX_DEPTH} levels; flatten it.")
    if isinstance(value, dict):
        return sum(_count(key) * _count(item, depth + 1) for key, item in value.items())
    if isinstance(value, list):
        return 1 + sum(_count(item, depth + 1) for item in value)
    if isinstance(value, str) and value.encode(errors="replace").decode() != value:
        raise InputError("The spec has text that is not valid Unicode; remove it.")
    return 1
