"""Writes a dataset's card (README.md) from its manifest alone."""

import hashlib
import json
import re
import shlex
from functools import cache
from typing import Any

import jinja2
import yaml

from trompe.dataset.manifest import Manifest, SubsetRecord
from trompe.generators.base import GENERATORS
from trompe.io.words import counted, size_of
from trompe.registry import REGISTRIES

SIGNATURE = (
    "<!-- Written by trompe from manifest.json ({}). Edits are moved aside by the next build. -->\n"
)


def card(manifest: Manifest) -> str:
    """The card's text: a YAML header for `load_dataset`, the description, and a digest of both."""
    subsets = dict(sorted(manifest.subsets.items()))
    header = {
        "pretty_name": f"trompe: {', '.join(subsets)}",
        "task_categories": ["image-classification", "visual-question-answering"],
        "tags": ["trompe", "perception", "synthetic"],
        # We list no features or sizes: `datasets` would trust them over the files, and would then
        # refuse to load a filtered split.
        "configs": [
            {
                "config_name": name,
                "data_files": [
                    {"split": split, "path": [shard.path for shard in shards]}
                    for split, shards in record.splits.items()
                ],
            }
            for name, record in subsets.items()
        ],
    }
    body = _templates().get_template("cards/card.md").render(subsets=subsets, manifest=manifest)
    body = re.sub(r"\n{3,}", "\n\n", body)
    return _signed(f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n{body}\n")


def edited(content: bytes) -> bool:
    """Whether someone has changed a card since it was written."""
    text = content.decode(errors="replace").replace("\r\n", "\n")
    return text != _signed(text[: text.rfind("\n", 0, -1) + 1])


def _signed(text: str) -> str:
    return text + SIGNATURE.format(hashlib.sha256(text.encode()).hexdigest()[:8])


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("trompe", "."),
        undefined=jinja2.ChainableUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(text=_text, size=size_of, levels=_levels, command=_command)
    templates.filters.update(thousands="{:,}".format, python=repr, part=_part, template=_template)
    templates.filters.update(counted=counted)
    return templates


def _text(value: object) -> str:
    """A user's text on one line, escaped so that Markdown shows it as it is."""
    words = " ".join(str(value).split())
    return re.sub(
        r"[\\`*\[\]<>|&~$@]|:(?=//)|(?<=www)\.|\b_|_\b", lambda m: f"&#{ord(m[0])};", words
    )


def _part(record: SubsetRecord, family: str, kind: str) -> Any:
    """A recipe's or generator's class, or for a plug-in, what the manifest says about it."""
    for plugin in record.recipe.plugins:
        if (plugin.family, plugin.kind) == (family, kind):
            return {"about": _text(plugin.about)}
    return REGISTRIES[family].get(kind)


def _template(record: SubsetRecord) -> str:
    """The path of the template that describes the subset's generator."""
    kind = record.recipe.generator
    is_ours = _part(record, "generator", kind) is GENERATORS.get(kind, False)
    return f"generators/{kind}/card.md" if is_ours else "cards/plugin.md"


def _levels(levels: list[float] | dict[str, float]) -> str:
    if isinstance(levels, dict):
        return f"uniform from {levels['min']:g} to {levels['max']:g}"
    if len(levels) > 14:
        return f"{len(levels)} levels from {levels[0]:.4g} to {levels[-1]:.4g}"
    return ", ".join(f"{level:.4g}" for level in levels)


def _command(record: SubsetRecord, name: str) -> str | None:
    """The command that builds the subset from its preset, or None if it needs more than that."""
    settings = record.recipe.settings
    needs = (record.inputs, record.recipe.models, record.recipe.plugins, record.recipe.exclude)
    if any(needs) or name != record.preset:
        return None
    words = ["trompe", "build", record.preset, "--seed", str(record.recipe.seed)]
    if record.recipe.limit:
        words += ["--limit", str(record.recipe.limit)]
    for key in record.departures:
        if key in settings:
            value = settings[key]
            # In a list, a table of some kind replaces the preset's instead of merging with it.
            value = [value] if isinstance(value, dict) and "kind" in value else value
            words += ["--set", f"{key}={_toml(value)}"]
    # A texture's name is the user's text, which must not close the card's block of code.
    return None if "`" in (command := shlex.join(words)) else command


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
