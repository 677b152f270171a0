"""A form for each preset, from its table, its comments and the types of its generator."""

import ast
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache
from itertools import pairwise
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from trompe import presets
from trompe.generators.base import GENERATORS
from trompe.generators.settings import Asset, Part, Settings, as_list, as_table
from trompe.generators.sources import Source
from trompe.spec import read_subset

Control = Literal["switch", "choice", "text", "value", "file", "sources", "table", "kinds"]
COMMENTED = re.compile(r"^((?:#.*\n)*)(\w+)[\w.]* *=.*?(?:  # (.*))?$", re.MULTILINE)


class Setting(BaseModel):
    key: str
    control: Control
    value: Any = None
    hint: str = ""
    in_preset: bool = False
    many: bool = False
    """Whether it takes a list."""
    optional: bool = False
    pictures: bool = False
    """Whether its sources are pictures. Otherwise they are lines of text."""
    choices: list[str] = []
    settings: list["Setting"] = []
    kinds: dict[str, list["Setting"]] = {}


class Form(BaseModel):
    name: str
    title: str
    settings: list[Setting]


def form(preset: str, models: list[str]) -> Form:
    table = presets.table(preset)
    generator = GENERATORS[table.pop("generator")]
    unused = generator.rules.unused_keys(table)
    settings = [s for s in _settings(generator, table, models) if s.key not in unused]
    hints: dict[str, str] = {}
    for above, key, beside in COMMENTED.findall(presets.as_spec(preset)):
        hints.setdefault(key, " ".join(f"{above.replace('#', '')} {beside}".split()))
    validated = read_subset(preset, None, {}).generator
    for setting in settings:
        assets: list[Asset] = []
        validated.model_dump(mode="json", include={setting.key}, context=assets)
        setting.pictures = bool(assets)
        setting.hint, setting.in_preset = hints.get(setting.key, setting.hint), setting.key in table
    order = {key: at for at, key in enumerate(table)}
    settings.sort(key=lambda setting: order.get(setting.key, len(order)))
    return Form(name=preset, title=presets.title(preset), settings=settings)


def _settings(model: type[BaseModel], table: Mapping[str, Any], models: list[str]) -> list[Setting]:
    settings = []
    for key, field in model.model_fields.items():
        if key != "kind":
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            settings.append(_setting(key, field.annotation, table.get(key, default), models))
            settings[-1].hint = _docstrings(model).get(key, "")
    return settings


@cache
def _docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Those of its fields. pydantic can read them too, but at the start of every command."""
    ours = (kind for kind in reversed(model.__mro__) if kind.__module__.startswith("trompe."))
    classes: Iterator[Any] = (ast.parse(inspect.getsource(kind)).body[0] for kind in ours)
    return {
        ast.unparse(field.target): ast.literal_eval(text.value)
        for definition in classes
        for field, text in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _setting(key: str, annotation: Any, value: Any, models: list[str]) -> Setting:
    parts = list(_parts(annotation))
    depth, optional = parts.count(list), NoneType in parts
    parts = [part for part in parts if part not in (list, NoneType)]
    tables = [part for part in parts if isinstance(part, type) and issubclass(part, Settings)]
    words = [part for part in parts if isinstance(part, str)]
    if Source in parts:
        return Setting(key=key, control="choice", value=str(value), choices=models)
    setting = Setting(key=key, control="value", many=depth > 0, optional=optional)
    setting.value = to_jsonable_python(value)
    if Asset in parts:
        setting.control = "file"
    elif parts == tables and "kind" in tables[0].model_fields and depth <= 1:
        setting.control, setting.value = "kinds", [as_table(v) for v in as_list(setting.value)]
        setting.kinds = {
            kind: _settings(model, _defaults(model, kind), models)
            for model in tables
            for kind in _parts(model.model_fields["kind"].annotation)
        }
    elif parts == tables[:1] and depth == 1:
        setting.control = "sources"
    elif parts == tables[:1] and not depth and not optional:
        setting.control, setting.value = "table", None
        setting.settings = _settings(tables[0], dict(value or {}), models)
    elif parts == words:
        setting.control, setting.choices = "value" if depth else "choice", words
    elif parts in ([bool], [str]) and not depth:
        setting.control = "switch" if parts == [bool] else "text"
    elif words:
        setting.choices = list(dict.fromkeys(words))
    return setting


def _defaults(model: type[Settings], kind: str) -> dict[str, Any]:
    """A kind may be a name for other defaults than its fields have."""
    with suppress(ValidationError):
        return dict(model.model_validate({"kind": kind}))
    return {}


def _parts(annotation: Any) -> Iterator[Any]:
    """The types and words that an annotation is made of, with `list` for each list."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, type) and issubclass(annotation, Part):
        yield from dict.fromkeys(annotation.registry.values())
        return
    if origin is None:
        is_enum = isinstance(annotation, type) and issubclass(annotation, Enum)
        yield from [member.value for member in annotation] if is_enum else [annotation]
        return
    if hasattr(origin, "__value__"):  # a type alias
        yield from _parts(origin.__value__[arguments])
        return
    if origin is list:
        yield list
    for argument in arguments[:1] if origin is Annotated else arguments:
        yield from _parts(argument)
