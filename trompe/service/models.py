"""The models that the operator allows, under names that show no path."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from trompe import presets
from trompe.errors import InputError
from trompe.generators.sources import OWN_PART, Named, Source
from trompe.generators.subset import Subset
from trompe.service.errors import HttpError
from trompe.spec import read_spec

Table = TypeVar("Table", bound=BaseModel)


class AllowedModels:
    """A folder is offered as local/NAME, so that a client's spec can name it like a Hub id."""

    def __init__(self, extra: Sequence[str]) -> None:
        self._by_name = {OWN_PART: Source(OWN_PART)}
        subsets = read_spec(presets.names(), {})
        self.presets_with_models = [subset.name for subset in subsets if subset.stand_ins()]
        for subset in subsets:
            _map_models(subset.generator, lambda s: self._by_name.setdefault(str(s), s))
        for text in extra:
            source = _parse_model(text)
            name = str(source)
            if source.folder:
                name = "local/" + re.sub(r"^\W|[^\w.-]", "_", source.folder.name, flags=re.ASCII)
            if self._by_name.setdefault(name, source) != source:
                raise InputError(f"Two models would be offered as {name}; rename a folder.")

    def names(self) -> list[str]:
        return list(self._by_name)

    def resolved(self, subset: Subset) -> Subset:
        """Replaces each local/NAME with its folder. Refuses a model that is not allowed."""
        return replace(subset, generator=_map_models(subset.generator, self._allowed))

    def _allowed(self, source: Source) -> Source:
        if str(source) not in self._by_name:
            raise HttpError(
                403,
                f"This server doesn't allow the model {source}; choose from "
                f"{', '.join(self._by_name)}, or ask its operator to add it with --model.",
            )
        return self._by_name[str(source)]


def _parse_model(text: str) -> Source:
    try:
        return TypeAdapter[Source](Named).validate_python(text)
    except ValidationError:
        raise InputError(f"--model {text} is neither a folder nor a Hub id; check it.") from None


def _map_models(table: Table, change: Callable[[Source], Source]) -> Table:
    """A copy in which every model, at any depth, has gone through `change`."""

    def visit(value: Any) -> Any:
        if isinstance(value, Source):
            return change(value)
        if isinstance(value, list):
            return [visit(item) for item in value]
        return _map_models(value, change) if isinstance(value, BaseModel) else value

    fields = type(table).model_fields
    return table.model_copy(update={key: visit(getattr(table, key)) for key in fields})
