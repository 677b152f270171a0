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
from trompe.spec.sources import subset_specs
from trompe.spec.subset_spec import SubsetSpec, located

Spec = dict[str, Any]

MAX_SUBSETS = 16
# One value can be a mask to decode, so their number bounds the time that reading takes.
MAX_VALUES = 12_000
MAX_DEPTH = 8


class SpecValidator:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.models = AllowedModels(config.models)

    def read(
        self, spec: Spec, random: int | None = None, overrides: Mapping[str, Any] = {}
    ) -> list[Subset]:
        """The spec's subsets. Paths can name only uploads, and models keep their public names."""
        if any(draft.exclude for draft in self.drafts(spec)):
            # Looking for ids walks the whole plan, so its size is checked first.
            self._read(spec, random, {**overrides, "exclude": []})
        return self._read(spec, random, overrides)

    def drafts(self, spec: Spec) -> list[SubsetSpec]:
        """Each subset's table laid over its preset. No value is checked, and no file is read."""
        if _count(spec) > MAX_VALUES:
            raise HttpError(413, f"The spec has over {MAX_VALUES:,} values; split it into builds.")
        if isinstance(tables := spec.get("subsets"), dict) and len(tables) > MAX_SUBSETS:
            raise HttpError(413, f"The spec has over {MAX_SUBSETS} subsets; split it into builds.")
        return subset_specs(self._confined(spec))

    def _read(self, spec: Spec, random: int | None, overrides: Mapping[str, Any]) -> list[Subset]:
        try:
            subsets = read_spec([self._confined(spec)], self._confined(overrides), random)
        except OSError as error:
            raise InputError(f"The spec names no upload ({error.strerror}); check it.") from None
        for subset in subsets:
            self.models.resolved(subset)
        self._check_limits(subsets)
        return subsets

    def _confined(self, table: Mapping[str, Any]) -> Spec:
        return dict(located(table, self._config.uploads, confined=True))

    def _check_limits(self, subsets: Sequence[Subset]) -> None:
        limits = self._config.limits
        for subset in subsets:
            if (size := subset.generator.size) > limits.size:
                raise InputError(
                    f"{subset.name} has size {size}, and this server's limit is {limits.size} px."
                )
        if (rows := sum(subset.size() for subset in subsets)) > limits.rows:
            raise InputError(
                f"The spec plans {rows:,} rows, and this server's limit is {limits.rows:,}; "
                "give fewer levels, or a limit."
            )


def id_of(subsets: Sequence[Subset]) -> str:
    """The same for all specs that mean the same rows, however they are written."""
    return digest({s.name: s.provenance().model_dump(mode="json") for s in subsets})[:16]


def _count(value: Any, depth: int = 0) -> int:
    """Also refuses what JSON can say and TOML can't, since the rest of trompe never meets it."""
    if depth > MAX_DEPTH:
        raise InputError(f"The spec nests over {MAX_DEPTH} levels; flatten it.")
    if isinstance(value, dict):
        return sum(_count(key) * _count(item, depth + 1) for key, item in value.items())
    if isinstance(value, list):
        return 1 + sum(_count(item, depth + 1) for item in value)
    if isinstance(value, str) and value.encode(errors="replace").decode() != value:
        raise InputError("The spec has text that is not valid Unicode; remove it.")
    return 1
