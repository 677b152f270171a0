"""Chooses a form control for each setting, from the setting's JSON schema."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError
from pydantic._internal._docs_extraction import extract_docstrings_from_cls
from pydantic.json_schema import GenerateJsonSchema

from trompe.generators.settings import Asset, Part, as_list, as_table
from trompe.generators.sources import Named, Source
from trompe.registry import REGISTRIES

Schema = dict[str, Any]
Table = dict[str, Any]
Control = Literal[
    "switch", "choice", "choices", "text", "value", "file", "sources", "table", "kinds"
]

NOUNS = {"integer": "whole number", "number": "number"}
BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
    "multipleOf": "in steps of",
}
# Larger bounds only guard against overflow, and tell the user nothing.
MAX_BOUND = 10**6


class Setting(BaseModel):
    key: str
    control: Control = "value"
    value: Any = Field(default=None, description="Its value if the spec leaves it out.")
    hint: str = ""
    syntax: str = Field(default="", description="What can be typed.")
    in_preset: bool = False
    many: bool = Field(default=False, description="Whether it takes a list.")
    optional: bool = False
    pictures: bool = Field(default=False, description="Whether its files can only be pictures.")
    typed_as: str | None = Field(default=None, description="The key for a typed source, as `word`.")
    choices: list[str] = []
    settings: list["Setting"] = []
    kinds: dict[str, list["Setting"]] = {}


class FormSchema(GenerateJsonSchema):
    """Adds docstrings to a schema, and marks the fields that name a file, a model or a kind."""

    def model_schema(self, schema: Any) -> Schema:
        model, json = schema["cls"], super().model_schema(schema)
        # `use_attribute_docstrings` would do the same, but would slow every command's start.
        for base in model.__mro__[: model.__mro__.index(BaseModel)]:
            for key, text in extract_docstrings_from_cls(base, use_inspect=True).items():
                json["properties"].get(key, {}).setdefault("description", text)
        return json | {"family": model.registry.family} if issubclass(model, Part) else json

    def dataclass_schema(self, schema: Any) -> Schema:
        return {"format": "file"} if schema["cls"] is Asset else super().dataclass_schema(schema)

    def function_plain_schema(self, schema: Any) -> Schema:
        names_a_model = schema["function"]["function"] is get_args(Named)[1].func
        return {"format": "model"} if names_a_model else super().function_plain_schema(schema)

    def encode_default(self, dft: Any) -> Any:
        return str(dft) if isinstance(dft, Source) else super().encode_default(dft)

    def get_default_value(self, schema: Any) -> Any:
        make = None if schema.get("default_factory_takes_data") else schema.get("default_factory")
        return make() if make else super().get_default_value(schema)

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        """A plug-in's field whose type has no schema gets a plain text box."""
        return {}


@cache
def schema_of(model: Any) -> Schema:
    return dict(model.model_json_schema(schema_generator=FormSchema))


@dataclass(frozen=True)
class Controls:
    models: list[str]
    """The choices for a field that names a model."""
    within: tuple[str, ...] = ()
    """The families of the enclosing tables, so that a texture of textures doesn't nest for ever."""

    def of(self, schema: Schema, values: Table) -> list[Setting]:
        """A setting for each field. `values` replace the fields' own defaults."""
        return [
            self._setting(key, field, schema.get("$defs", {}), values)
            for key, field in schema["properties"].items()
            if key != "kind"
        ]

    def _setting(self, key: str, field: Schema, defs: Schema, values: Table) -> Setting:
        nodes = list(_nodes(field, defs))
        types = [node.get("type") for node in nodes]
        first, *others = leaves = [n for n in nodes if n.get("type") not in ("array", "null")]
        depth, value = types.count("array"), values.get(key, field.get("default"))
        hint = field.get("description") or first.get("description", "")
        setting = Setting(key=key, value=value, hint=first_paragraph(hint))
        setting.many, setting.optional = depth > 0, "null" in types
        words = [word for leaf in leaves for word in leaf.get("enum", [leaf.get("const")])]
        setting.choices = [word for word in words if isinstance(word, str)]
        if first.get("format") == "model":
            setting.control, setting.choices = "choice", self.models
        elif first.get("format") == "file":
            setting.control = "file"
        elif "family" in first:
            if depth <= 1 and first["family"] not in self.within and value:
                setting.control, setting.value = "kinds", [as_table(v) for v in as_list(value)]
                # A single table is merged with the preset's, but a list replaces the preset's.
                setting.kinds = self._kinds(first["family"], {} if depth else setting.value[0])
        elif "properties" in first and not others and depth == 1:
            setting.control, setting.pictures = "sources", "file" in first["properties"]
            setting.typed_as = field.get("typed_as")
        elif "properties" in first and len(nodes) == 1:
            setting.control, setting.value = "table", None
            setting.settings = self.of(first | {"$defs": defs}, value or {})
        elif setting.choices and not {"integer", "number"} & set(types) and depth <= 1:
            setting.control = "choices" if depth else "choice"
        elif types == ["boolean"]:
            setting.control = "switch"
        elif first.get("type") == "string" and not others and depth <= 1:
            setting.control = "text"
        else:
            setting.syntax = _syntax(leaves, depth)
        return setting

    def _kinds(self, family: str, under: Table) -> dict[str, list[Setting]]:
        registry: Mapping[str, Any] = REGISTRIES[family]
        inner, kinds = replace(self, within=(*self.within, family)), {}
        for kind, model in registry.items():
            values = {}
            # One class can have several kinds, each with its own defaults.
            with suppress(ValidationError):
                values = model.model_validate({"kind": kind}).model_dump(mode="json")
            values |= under if under.get("kind") == kind else {}
            kinds[kind] = inner.of(schema_of(model), values)
        return kinds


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


def _syntax(leaves: list[Schema], depth: int) -> str:
    """A hint that says which numbers the field takes, and how to type them."""
    number = next((leaf for leaf in leaves if leaf.get("type") in NOUNS), {})
    tables = (leaf.get("properties", {}) for leaf in leaves)
    ends: Schema = next((table for table in tables if "min" in table), {})
    forms = []
    if number and depth <= 1:
        noun = NOUNS[number["type"]]
        forms.append(f"{noun}s separated by commas" if depth else f"a {noun}")
    if ends:
        forms.append("a range as MIN to MAX")
    if not forms:
        return ""
    limits = number or ends["min"]
    bounds = [
        f"{words} {limits[name]:g}"
        for name, words in BOUNDS.items()
        if abs(limits.get(name, MAX_BOUND)) < MAX_BOUND
    ]
    text = ", or ".join(forms) + (f" ({', '.join(bounds)})" if bounds else "")
    return f"{text[0].upper()}{text[1:]}."


def first_paragraph(docstring: str) -> str:
    return " ".join(docstring.partition("\n\n")[0].replace("`", "").split())
