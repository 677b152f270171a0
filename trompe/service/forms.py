"""A form for each preset, from the JSON schema of its generator's settings."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from pydantic._internal._docs_extraction import extract_docstrings_from_cls
from pydantic.json_schema import GenerateJsonSchema

from trompe import presets
from trompe.generators.settings import Asset, Part, as_list, as_table
from trompe.generators.sources import Source
from trompe.registry import REGISTRIES
from trompe.spec.sources import drafts_of

Schema = dict[str, Any]


class Setting(BaseModel):
    key: str
    control: Literal["switch", "choice", "text", "value", "file", "sources", "table", "kinds"]
    value: Any = None
    hint: str = ""
    in_preset: bool = False
    many: bool = False
    """Whether it takes a list."""
    optional: bool = False
    pictures: bool = False
    """Whether its sources can only be pictures."""
    choices: list[str] = []
    settings: list["Setting"] = []
    kinds: dict[str, list["Setting"]] = {}


class Form(BaseModel):
    name: str
    title: str
    settings: list[Setting]


class FormSchema(GenerateJsonSchema):
    """Adds docstrings, and marks the files, the models and the tables that a registry fills."""

    def model_schema(self, schema: Any) -> Schema:
        model, json = schema["cls"], super().model_schema(schema)
        # `use_attribute_docstrings` would do the same, but at the start of every command.
        for base in model.__mro__[: model.__mro__.index(BaseModel)]:
            for key, text in extract_docstrings_from_cls(base, use_inspect=True).items():
                json["properties"].get(key, {}).setdefault("description", text)
        return json | {"family": model.registry.family} if issubclass(model, Part) else json

    def dataclass_schema(self, schema: Any) -> Schema:
        return {"format": "file"} if schema["cls"] is Asset else super().dataclass_schema(schema)

    def default_schema(self, schema: Any) -> Schema:
        if isinstance(default := schema.get("default"), Source):
            return {"format": "model", "default": str(default)}
        return super().default_schema(schema)


def form(preset: str, models: list[str]) -> Form:
    (draft,) = drafts_of(preset)
    unused, keys = draft.generator.rules.unused_keys(draft.base), list(draft.base)
    schema = _schema(draft.generator)
    settings = [s for s in _settings(schema, draft.base, models) if s.key not in unused]
    settings.sort(key=lambda setting: [*keys, setting.key].index(setting.key))
    title = presets.title(preset) if preset in presets.names() else schema.get("description", "")
    return Form(name=preset, title=title.partition("\n\n")[0], settings=settings)


@cache
def _schema(model: Any) -> Schema:
    return dict(model.model_json_schema(schema_generator=FormSchema))


def _settings(schema: Schema, table: dict[str, Any], models: list[str]) -> list[Setting]:
    fields = {key: field for key, field in schema["properties"].items() if key != "kind"}
    return [_setting(key, f, schema.get("$defs", {}), table, models) for key, f in fields.items()]


def _setting(key: str, field: Schema, defs: Schema, table: Schema, models: list[str]) -> Setting:
    nodes = list(_nodes(field, defs))
    types = [node.get("type") for node in nodes]
    first, *others = leaves = [n for n in nodes if n.get("type") not in ("array", "null")]
    depth, value = types.count("array"), table.get(key, field.get("default"))
    setting = Setting(key=key, control="value", value=value, hint=field.get("description", ""))
    setting.in_preset, setting.many, setting.optional = key in table, depth > 0, "null" in types
    words = [leaf.get("enum", [leaf.get("const")]) for leaf in leaves]
    setting.choices = [word for some in words for word in some if isinstance(word, str)]
    if first.get("format") == "model":
        setting.control, setting.choices = "choice", models
    elif first.get("format") == "file":
        setting.control = "file"
    elif "family" in first and depth <= 1:
        setting.control, setting.value = "kinds", [as_table(v) for v in as_list(value)]
        registry: Mapping[str, Any] = REGISTRIES[first["family"]]
        for kind, model in registry.items():
            setting.kinds[kind] = _settings(_schema(model), _defaults(model, kind), models)
    elif "properties" in first and not others and depth == 1:
        setting.control, setting.pictures = "sources", "file" in first["properties"]
    elif "properties" in first and len(nodes) == 1:
        setting.control, setting.value = "table", None
        setting.settings = _settings(first | {"$defs": defs}, value or {}, models)
    elif len(setting.choices) == sum(map(len, words)) and not depth:
        setting.control = "choice"
    elif not (others or depth) and first.get("type") in ("boolean", "string"):
        setting.control = "switch" if first["type"] == "boolean" else "text"
    return setting


def _defaults(model: type[BaseModel], kind: str) -> dict[str, Any]:
    """A kind may be a name for other defaults than its fields have."""
    with suppress(ValidationError):
        return model.model_validate({"kind": kind}).model_dump(mode="json")
    return {}


def _nodes(schema: Schema, defs: Schema) -> Iterator[Schema]:
    """The alternatives of a schema, with each array followed by the alternatives of its items."""
    if "$ref" in schema:
        yield from _nodes(defs[schema["$ref"].rpartition("/")[2]], defs)
    elif options := schema.get("anyOf") or schema.get("oneOf"):
        yield from (node for option in options for node in _nodes(option, defs))
    else:
        yield schema
        if schema.get("type") == "array":
            yield from _nodes(schema.get("items", {}), defs)
