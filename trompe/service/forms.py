"""The form for a subset of a spec, which need not be valid yet."""

from typing import Any

from pydantic import BaseModel

from trompe import presets
from trompe.service.controls import Controls, Setting, Table, first_paragraph, schema_of
from trompe.spec.subset_spec import SubsetSpec

COMMON = [
    Setting(
        key="seed",
        value=0,
        in_preset=True,
        hint="A whole number, or the word random for a private test set.",
    ),
    Setting(
        key="limit",
        optional=True,
        in_preset=True,
        hint="The maximum number of rows in each split. They are spread over all conditions.",
    ),
    Setting(key="exclude", control="text", value=[], many=True, hint="Ids of rows to leave out."),
]


class Form(BaseModel):
    name: str
    title: str
    settings: list[Setting]


def form(subset_spec: SubsetSpec, models: list[str]) -> Form:
    """A form with only the settings that have an effect, which depends on the chosen recipe."""
    base, table, preset = subset_spec.base, subset_spec.table, subset_spec.preset
    rules, schema = subset_spec.generator.rules, schema_of(subset_spec.generator)
    outdated, defaults = rules.outdated_keys(base, table), rules.defaults(table)
    kept = {key: base[key] for key in base.keys() & table.keys() - outdated}
    settings = _in_use(Controls(models).of(schema, defaults | kept), rules.unused_keys(table))
    main = [*base, *(key for key in defaults if key in outdated)]
    if not base:  # a plug-in's generator, whose defaults are its preset
        main = [setting.key for setting in settings]
    for setting in settings:
        setting.in_preset = setting.key in main
    settings.sort(key=lambda setting: [*main, setting.key].index(setting.key))
    title = presets.title(preset) if preset in presets.names() else schema.get("description", "")
    return Form(name=preset, title=first_paragraph(title), settings=settings + COMMON)


def shown_in(table: Table, settings: list[Setting]) -> Table:
    """The part of a table that these settings show."""
    return {
        setting.key: shown_in(value, setting.settings)
        if setting.control == "table" and isinstance(value, dict)
        else value
        for setting in settings
        for key, value in table.items()
        if key == setting.key
    }


def _in_use(settings: list[Setting], unused: dict[str, Any], prefix: str = "") -> list[Setting]:
    for setting in settings:
        setting.settings = _in_use(setting.settings, unused, f"{prefix}{setting.key}.")
    return [setting for setting in settings if prefix + setting.key not in unused]
