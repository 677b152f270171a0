"""Previews: a spec's size and time on this server, and a few rows drawn without any model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from trompe.builders.preview import samples
from trompe.errors import InputError
from trompe.generators.settings import as_list
from trompe.generators.subset import Subset
from trompe.io.files import data_url
from trompe.io.words import duration
from trompe.ray_jobs.executor import Executor
from trompe.service.jobs import SubsetSummary
from trompe.service.service import Service
from trompe.service.summaries import summaries
from trompe.service.validation import Spec, SpecValidator
from trompe.spec.subset_spec import SubsetSpec

NO_MODEL = "A preview runs no model or detector, so it shows only the shapes' silhouettes."
REJECTED = "Every row of the preview was rejected; lower min_visibility, or change the recipe."
UNREADABLE = "These pictures need a model, which a preview doesn't run. You can still build them."
NO_GPU = (
    "This server has no GPU, so with models of the usual size this build would take about {}. "
    "To save time, lower the size or the limit, or choose a preset that is not marked GPU."
)
OWN_ONLY = "This preview shows only what you added. The build also uses the preset's sources."


class Sample(BaseModel):
    subset: str
    caption: str
    image: str = Field(description="A PNG, as a data URL.")


class Forecast(BaseModel):
    seconds: float | None = Field(description="An estimate, without the wait in the queue.")
    warning: str | None = Field(description="Set if the build needs a GPU that the server lacks.")


class Preview(BaseModel):
    subsets: list[SubsetSummary]
    forecast: Forecast
    samples: list[Sample]
    note: str | None = Field(description="Set if the samples are not what a build would draw.")


def preview(service: Service, spec: Spec, count: int) -> Preview:
    """Checks the spec, and draws about `count` rows in all from its subsets."""
    validator = service.validator
    subsets = validator.read(spec)
    drawn, notes = _subsets_to_draw(validator, spec, subsets)
    shown = [
        Sample(subset=subset.name, caption=caption, image=data_url(png, "image/png"))
        for subset in drawn
        for png, caption in samples(subset, -(-count // len(drawn)), gpu=False)
    ]
    return Preview(
        subsets=summaries(subsets, validator.subset_specs(spec), service.uploads),
        forecast=_forecast(subsets, Executor(service.config.workers, service.config.address)),
        samples=shown,
        note=REJECTED if drawn and not shown else " ".join(notes) or None,
    )


def _subsets_to_draw(
    validator: SpecValidator, spec: Spec, subsets: list[Subset]
) -> tuple[list[Subset], list[str]]:
    """The subsets as a preview draws them, and notes on how they differ from the build's."""

    def changed(overrides: dict[str, Any]) -> list[Subset]:
        pairs = zip(validator.read_without_exclusions(spec, overrides), subsets, strict=True)
        return [replace(new, exclude=old.exclude) for new, old in pairs]

    stand_ins = {f"{s.name}.{key}": new for s in subsets for key, new in s.stand_ins().items()}
    notes = [NO_MODEL] if stand_ins else []
    if own := _own_sources(validator.subset_specs(spec)):
        with suppress(InputError):  # the user's own sources may be too few for the design
            return changed(stand_ins | own), [*notes, OWN_ONLY]
    try:
        return changed(stand_ins) if stand_ins else subsets, notes
    except InputError:  # the masks are photographs, which need a detector
        return [], [UNREADABLE]


def _own_sources(subset_specs: Sequence[SubsetSpec]) -> dict[str, Any]:
    """Overrides that drop the shipped masks or scenes, wherever the user has added their own."""
    overrides = {}
    for subset_spec in subset_specs:
        for key, value in subset_spec.table.items():
            own = [source for source in as_list(value) if not str(source).startswith("preset:")]
            if 0 < len(own) < len(as_list(value)):
                overrides[f"{subset_spec.name}.{key}"] = own
    return overrides


def _forecast(subsets: Sequence[Subset], executor: Executor) -> Forecast:
    jobs = [(subset.generator.requirements(), subset.size()) for subset in subsets]
    executor = executor.for_jobs(jobs)
    each = [executor.seconds(*job) for job in jobs]
    seconds = None if None in each else sum(filter(None, each))
    # The executor's own warning suggests flags, which a client can't give.
    is_slow = any(executor.warning(*job) for job in jobs)
    warning = NO_GPU.format(duration(seconds)) if seconds and is_slow else None
    return Forecast(seconds=seconds, warning=warning)
