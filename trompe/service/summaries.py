"""Short descriptions of subsets, for previews and for the list of builds."""

import textwrap
from collections.abc import Sequence
from typing import Any

from trompe.generators.subset import Subset
from trompe.service.jobs import SubsetSummary
from trompe.service.uploads import Uploads
from trompe.spec.subset_spec import SubsetSpec

MAX_CHARACTERS = 70


def summaries(
    subsets: Sequence[Subset], subset_specs: Sequence[SubsetSpec], uploads: Uploads
) -> list[SubsetSummary]:
    return [_summary(*pair, uploads) for pair in zip(subsets, subset_specs, strict=True)]


def _summary(subset: Subset, subset_spec: SubsetSpec, uploads: Uploads) -> SubsetSummary:
    splits = {
        split: len(plan) - len(subset.excluded.get(split, ()))
        for split, plan in subset.plans().items()
    }
    changes = {
        key: _changed(subset_spec.table[key], subset_spec.base.get(key))
        for key in subset.departures
    }
    return SubsetSummary(
        name=subset.name,
        preset=subset.preset,
        seed="random" if subset.random_seed else subset.seed,
        limit=subset.limit,
        excluded=subset.excluded_rows(),
        departures=list(subset.departures),
        changes={
            key: textwrap.shorten(_in_words(value, uploads), MAX_CHARACTERS, placeholder="…")
            for key, value in changes.items()
        },
        splits=splits,
        bytes=sum(splits.values()) * subset.generator.row_bytes(),
    )


def _changed(value: Any, preset: Any) -> Any:
    if not (isinstance(value, dict) and isinstance(preset, dict)) or "min" in value:
        return value
    return {key: item for key, item in value.items() if item != preset.get(key)}


def _in_words(value: Any, uploads: Uploads) -> str:
    match value:
        case None | []:
            return "none"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:g}"
        case str():
            return uploads.name_of(value) or value
        case list():
            return ", ".join(_in_words(item, uploads) for item in value[:MAX_CHARACTERS])
        case {"min": low, "max": high}:
            return f"{low:g} to {high:g}"
        case dict():
            words = (f"{key} {_in_words(item, uploads)}" for key, item in value.items())
            return " ".join(word.removeprefix("kind ") for word in words)
    return str(value)
