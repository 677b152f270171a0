"""What a spec would cost on this server, and a few of its rows, drawn with no model."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field

from trompe.builders.preview import samples
from trompe.errors import InputError
from trompe.generators.settings import as_list
from trompe.generators.subset import Subset
from trompe.io.files import data_url
from trompe.io.words import duration
from trompe.ray_jobs.executor import Executor
from trompe.service.forms import form
from trompe.service.jobs import SubsetSummary
from trompe.service.service import Service
from trompe.service.summaries import summaries
from trompe.service.validation import Spec
from trompe.spec.subset_spec import SubsetSpec

NO_MODEL = "A preview loads no model and runs no detector, so it shows only bare silhouettes."
REJECTED = "Every row of the preview was rejected; lower min_visibility, or change the recipe."
UNREADABLE = "A preview loads no model, and can't show these pictures without one."
NO_GPU = (
    "This server has no GPU, so with models of the usual size this build would take about {}. "
    "A lower size or limit costs less, and the presets that are not marked GPU need none."
)
OWN_ONLY = "This preview shows only what you added. The build has the preset's too."


class Sample(BaseModel):
    subset: str
    caption: str
    image: str = Field(description="A PNG, as a data URL.")


class Forecast(BaseModel):
    seconds: float | None = Field(description="Roughly, and without the wait in the queue.")
    warning: str | None = Field(description="Set if this server is a poor place for the build.")


class Preview(BaseModel):
    subsets: list[SubsetSummary]
    forecast: Forecast
    samples: list[Sample]
    note: str | None = Field(description="Set if the samples are not what a build would draw.")


def preview(service: Service, spec: Spec, count: int) -> Preview:
    """About `count` rows, shared between the subsets."""
    validator = service.validator
    subsets, drafts = validator.read(spec), validator.drafts(spec)
    drawn, notes = subsets, []
    changes = {f"{s.name}.{key}": new for s in subsets for key, new in s.stand_ins().items()}
    if changes:
        try:
            drawn, notes = validator.read(spec, overrides=changes), [NO_MODEL]
        except InputError:  # photos that were meant for a detector
            drawn, notes = [], [UNREADABLE]
    if drawn and (own := _own_sources(drafts)):
        with suppress(InputError):  # they may be too few for the design
            drawn = validator.read(spec, overrides=changes | own | {"exclude": []})
            notes.append(OWN_ONLY)
    shown = [
        Sample(subset=subset.name, caption=caption, image=data_url(png, "image/png"))
        for subset in drawn
        for png, caption in samples(subset, -(-count // len(drawn)), gpu=False)
    ]
    return Preview(
        subsets=summaries(subsets, drafts, service.uploads),
        forecast=_forecast(subsets, Executor(service.config.workers, service.config.address)),
        samples=shown,
        note=REJECTED if drawn and not shown else " ".join(notes) or None,
    )


def _own_sources(drafts: Sequence[SubsetSpec]) -> dict[str, Any]:
    """Overrides that drop the shipped masks or scenes, wherever the user has added their own."""
    overrides = {}
    for draft in drafts:
        for key in (s.key for s in form(draft, []).settings if s.control == "sources"):
            sources = as_list(draft.table.get(key))
            own = [source for source in sources if not str(source).startswith("preset:")]
            if 0 < len(own) < len(sources):
                overrides[f"{draft.name}.{key}"] = own
    return overrides


def _forecast(subsets: Sequence[Subset], executor: Executor) -> Forecast:
    jobs = [(subset.generator.requirements(), subset.size()) for subset in subsets]
    executor = executor.for_jobs(jobs)
    each = [executor.seconds(*job) for job in jobs]
    seconds = None if None in each else sum(filter(None, each))
    # The executor's own words are for the command line.
    is_slow = any(executor.warning(*job) for job in jobs)
    warning = NO_GPU.format(duration(seconds)) if seconds and is_slow else None
    return Forecast(seconds=seconds, warning=warning)
