"""A few rows of a spec, drawn in the server with no model."""

from pydantic import BaseModel, Field

from trompe.builders.preview import samples
from trompe.errors import InputError
from trompe.generators.subset import Subset
from trompe.io.files import data_url
from trompe.service.jobs import SubsetSummary
from trompe.service.validation import Spec, SpecValidator

NO_MODEL = "A preview loads no model and runs no detector, so it shows only bare silhouettes."
REJECTED = "Every row of the preview was rejected; lower min_visibility, or change the recipe."
UNREADABLE = "A preview loads no model, and can't show these pictures without one."


class Sample(BaseModel):
    subset: str
    caption: str
    image: str = Field(description="A PNG, as a data URL.")


class Preview(BaseModel):
    subsets: list[SubsetSummary]
    samples: list[Sample]
    note: str | None = Field(description="Set if the samples are not what a build would draw.")


def summary_of(subset: Subset) -> SubsetSummary:
    splits = {split: len(plan) for split, plan in subset.plans().items()}
    return SubsetSummary(
        name=subset.name,
        preset=subset.preset,
        departures=list(subset.departures),
        splits=splits,
        bytes=sum(splits.values()) * subset.generator.row_bytes(),
    )


def preview(validator: SpecValidator, spec: Spec, count: int) -> Preview:
    """About `count` rows, shared between the subsets."""
    subsets = validator.read(spec)
    plans, note = [summary_of(subset) for subset in subsets], None
    if changes := {f"{s.name}.{key}": new for s in subsets for key, new in s.stand_ins().items()}:
        try:
            subsets, note = validator.read(spec, overrides=changes), NO_MODEL
        except InputError:  # photos that were meant for a detector
            subsets, note = [], UNREADABLE
    shown = [
        Sample(subset=subset.name, caption=caption, image=data_url(png, "image/png"))
        for subset in subsets
        for png, caption in samples(subset, -(-count // len(subsets)), gpu=False)
    ]
    return Preview(subsets=plans, samples=shown, note=REJECTED if subsets and not shown else note)
