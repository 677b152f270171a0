"""Source scenes to train and validate on, and target scenes with shared and with unseen masks.

For the recipe `textured`, pairs of textures take the place of scenes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.experiments.experiment import Experiment
from trompe.experiments.splits import random_share, without_controls
from trompe.io.words import unknown

VALIDATION = 0.2
PARTS = ("train", "validation", "shared", "unseen")


@dataclass(frozen=True)
class Domains:
    """`shared` and `unseen` are in the target scenes, with the masks of `train` and with others."""

    sources: list[str]
    train: Stimuli
    validation: Stimuli
    shared: Stimuli
    unseen: Stimuli

    @classmethod
    def of(cls, experiment: Experiment, names: Sequence[str]) -> Self:
        """Splits an experiment's data. `names` are the source scenes, or empty for the default."""
        seed, limit = experiment.design.seed, experiment.design.limit
        known, other = experiment.all_stimuli()
        if (domain := known.benchmark.domain)(known.rows[0]) is None:
            raise InputError(
                f"{known.subset} has no scenes to generalise over; use a subset whose shapes are "
                "hidden in scenes, photographs or pairs of textures."
            )
        other = without_controls(other)
        sources = _sources(known, names)

        def part(stimuli: Stimuli, rows: list[Row], most: int | None, what: str) -> Stimuli:
            if not rows:
                raise InputError(f"{known.subset} has no rows for {what}; build more rows.")
            return stimuli.with_rows(stimuli.with_rows(rows).spread(most))

        source = [row for row in known.rows if domain(row) in sources]
        checked = set(random_share((row["id"] for row in source), VALIDATION, seed))
        rest = [row for row in source if row["id"] not in checked]
        train = part(known, rest, experiment.train_limit, "training")
        masks = {row["cluster"] for row in train.rows}
        shared = [r for r in known.rows if domain(r) not in sources and r["cluster"] in masks]
        unseen = [row for row in other.rows if domain(row) not in sources]
        return cls(
            sources,
            train,
            part(known, [row for row in source if row["id"] in checked], limit, "validation"),
            part(known, shared, limit, "the target scenes with shared masks"),
            part(other, unseen, limit, "the target scenes with unseen masks"),
        )

    def scenes(self) -> list[list[int]]:
        """The training rows of each source scene that has any."""
        rows, domain = self.train.rows, self.train.benchmark.domain
        groups = ([i for i, row in enumerate(rows) if domain(row) == s] for s in self.sources)
        return [group for group in groups if group]


def _sources(stimuli: Stimuli, names: Sequence[str]) -> list[str]:
    """Those named; or else the simple ones, as published; or else the first half."""
    rows, domain = stimuli.rows, stimuli.benchmark.domain
    scenes = list(dict.fromkeys(str(domain(row)) for row in rows))
    for name in names:
        if name not in scenes:
            raise InputError(f"--source: {unknown('scene', name, sorted(scenes))}")
    simple = {str(domain(row)) for row in rows if row.get("scene_group") == "simple"}
    sources = sorted(set(names) or simple or sorted(scenes)[: len(scenes) // 2])
    if not 0 < len(sources) < len(scenes):
        raise InputError(
            f"Of the scenes {', '.join(sorted(scenes))}, some must be sources and some targets; "
            "name fewer with --source, or build more scenes."
        )
    return sources
