"""What the benchmarks of one hidden shape and of several have in common."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import (
    Benchmark,
    Correction,
    Tables,
)
from trompe.evaluation.benchmarks.shapes.false_scenes import without_false_scenes
from trompe.evaluation.benchmarks.shapes.labels import (
    SCENELESS,
    Vocabulary,
    hidden_in,
    is_control,
    without_scene,
)
from trompe.evaluation.benchmarks.shapes.parser import names_in
from trompe.evaluation.trials import PREFIX, Condition, Trial

if TYPE_CHECKING:
    import pandas as pd
    from datasets import Features

    from trompe.evaluation.questions.prompts import Prompts
    from trompe.evaluation.shortcuts import Shortcuts

LISTS = ("options", "shapes", "scenes")
"""The blanks of the prompts: all shapes and scenes in one list, as published, and each alone."""
PRIORITY = ("signal", "count", "shape", "scene", "textures", "scale", "tone", "mask")
"""Where `--limit` can't balance all factors, these come first."""
# These follow from another column, or were measured afterwards. Equal shares of their levels
# would pull the design's own factors out of balance.
DERIVED = {
    "scene": ("scene_group",),
    "scale": ("difficulty",),
    "recipe": ("visibility", "attempt", "redrawn_for"),
}


class ShapesInScenes(Benchmark):
    factors = (
        *("subset", "count", "shape", "tone", "scene", "textures", "scene_group", "difficulty"),
        *("scale", "signal", "photo", "visibility"),
    )
    not_factors = ("masks", "mask_id", "shapes", "boxes")
    reserved: ClassVar[tuple[str, ...]] = ("shape", "shapes", "count", "masks", "control_alarms")
    cluster_name = "mask"
    examples_from_train = False
    has_controls = False

    @property
    def has_scenes(self) -> bool:
        return any(classes.scenes for classes in self.classes.values())

    def read_row(self, cells: Row, others: Row) -> Row:
        if others.get("recipe") in SCENELESS:
            return without_scene(super().read_row(cells, others), others["recipe"])
        if cells.get("scene", "absent") in (None, ""):
            raise InputError(f"Row {cells['id']} of {cells['subset']} has no scene; add it.")
        return super().read_row(cells, others)

    def prepare(self, rows: list[Row], features: Features) -> list[Row]:
        vocabulary = Vocabulary(rows, features)
        self.classes, self.has_controls = vocabulary.classes, vocabulary.has_controls
        return [vocabulary.respelled(row) for row in rows]

    def has_one_mask(self, row: Row) -> bool:
        return len(hidden_in(row)) == 1

    def repeats(self, row: Row) -> object:
        """The data repeats a silhouette for every scene and scale."""
        return (row["subset"], *hidden_in(row)) if row.get("recipe") == "silhouette" else None

    def is_control(self, row: Row) -> bool:
        return is_control(row)

    def subject(self, trial: Trial) -> list[object]:
        return [*super().subject(trial), trial.get("scene")]

    def factors_in(self, fields: Collection[str]) -> list[str]:
        # The prompt that a recipe drew from is the scene in other words.
        repeated = f"{PREFIX}prompt" if "recipe" in fields else None
        return [name for name in super().factors_in(fields) if name != repeated]

    def limit_factors(self, rows: pd.DataFrame, firsts: pd.DataFrame) -> list[pd.Series]:
        derived = {name for source in DERIVED.keys() & {*rows} for name in DERIVED[source]}
        found = {n: firsts[n] for n in self.factors_in(rows.columns) if n not in derived}
        if firsts["cluster"].duplicated().any():
            found["mask"] = firsts["cluster"]
        return [found[name] for name in dict.fromkeys([*PRIORITY, *found]) if name in found]

    def wording(self) -> Tables:
        tables = dict(self.prompts)
        for task, styles in () if self.has_scenes else tables.get("no_scene", {}).items():
            tables[task] = tables[task] | styles
        return tables

    def check(self, conditions: Sequence[Condition], prompts: Prompts, subset: str) -> None:
        for condition in () if self.has_scenes else conditions:
            if condition.task in ("scene", "both"):
                fix = f"--task {condition.task} has nothing to ask; use --task shape"
            elif condition.context in ("icl3", "icl4"):
                fix = f"--context {condition.context} has none to share; use icl1 or icl2"
            elif "scenes" in prompts.blanks(condition):
                fix = f"--style {condition.style} has none to list; use a style without {{scenes}}"
            else:
                continue
            raise InputError(f"The images of {subset} have no scene, so {fix}.")

    def blanks(self, row: Row, random: Random) -> dict[str, Any]:
        shapes, scenes = self.classes[row["subset"]]
        options = random.sample(sorted(shapes + scenes), len(shapes + scenes))
        return {
            "options": ", ".join(options),
            "shapes": ", ".join(filter(set(shapes).__contains__, options)),
            "scenes": ", ".join(filter(set(scenes).__contains__, options)),
        }

    def options(
        self, subset: str | None, condition: Condition, prompts: Prompts, for_encoder: bool
    ) -> dict[str, str]:
        """Only an encoder sees these, but they are in the keys of all stored trials."""
        shapes, scenes = self.classes[subset or ""]
        usual = prompts.tables["captions"]["illusion"]
        return {name: usual.replace("{name}", name.replace("_", " ")) for name in shapes + scenes}

    def parse(self, reply: str, trial: Trial) -> Any:
        return names_in(reply, trial, self.classes[trial["subset"]])

    @cached_property
    def shortcuts(self) -> Shortcuts:
        from trompe.evaluation.benchmarks.shapes.shortcuts import ShapeShortcuts

        return ShapeShortcuts(self)

    def corrected(self, trials: list[Trial]) -> Correction | None:
        return without_false_scenes(trials, self.classes)
