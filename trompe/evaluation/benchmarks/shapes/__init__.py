"""One shape, hidden in a scene or a texture. Runs know this benchmark as "illusion"."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import (
    BENCHMARKS,
    Baseline,
    PickExamples,
    PixelBaseline,
    Tables,
    Task,
)
from trompe.evaluation.benchmarks.shapes import published
from trompe.evaluation.benchmarks.shapes.examples import Examples
from trompe.evaluation.benchmarks.shapes.labels import ShapeLabels
from trompe.evaluation.benchmarks.shapes.scenes import LISTS, ShapesInScenes
from trompe.evaluation.psychophysics.glossary import with_thresholds
from trompe.evaluation.trials import NO_SHAPE, Condition, Trial
from trompe.io.files import read_toml
from trompe.registry import register

if TYPE_CHECKING:
    from trompe.evaluation.benchmarks.briefing import Briefing
    from trompe.evaluation.questions.prompts import Prompts
    from trompe.evaluation.statistics.measures import Measures

GLOSSARY = read_toml(Path(__file__).with_name("glossary.toml"))


@register
class Shapes(ShapesInScenes):
    kind = "illusion"
    truth_column = "shape"
    prompts = read_toml(Path(__file__).with_name("prompts.toml"))
    glossary = with_thresholds(GLOSSARY)
    tasks: ClassVar[Mapping[str, Task]] = {
        "shape": Task(LISTS),
        "scene": Task(LISTS),
        "both": Task(LISTS, is_choice=False),
    }
    labels = ShapeLabels
    reserved = (
        *ShapesInScenes.reserved,
        *(GLOSSARY["columns"].keys() - {"threshold"}),
        "copy_rate",
        "said_shape",
        "said_scene",
    )
    contexts = ("icl1", "icl2", "icl3", "icl4")
    study_responses = ("choice",)

    @classmethod
    def claims(cls, columns: Collection[str]) -> bool:
        """The published data has its labels in `image_name`, which other data may have too."""
        others = (getattr(other, "truth_column", None) for other in BENCHMARKS.values())
        return "shape" in columns or ("image_name" in columns and {*others}.isdisjoint(columns))

    def read_row(self, cells: Row, others: Row) -> Row:
        if "image_name" in cells and not {"shape", "scene"} <= cells.keys():
            cells = cells | published.labels_in(cells["image_name"])
        if re.fullmatch(r"0+([.,]0*)?", str(cells.get("signal"))):
            cells = cells | {"shape": NO_SHAPE}
        return super().read_row(cells, others)

    def sources(self, row: Row) -> list[str]:
        # Where masks are not named, any two images of a class may share one.
        return [row["id"] if self.is_control(row) else row.get("mask_id") or row["shape"]]

    def wording(self) -> Tables:
        """With controls, the prompts allow the answer "none"."""
        tables = super().wording()
        if self.has_controls:
            more, tasks = f" {tables['controls']['sentence']}", ("shape", "both")
            follow_ups = tables["follow_up"]
            tables["follow_up"] = follow_ups | {task: follow_ups[task] + more for task in tasks}
            for task in tasks:
                tables[task] = {style: text + more for style, text in tables[task].items()}
        return tables

    def truth(self, row: Row, task: str) -> Any:
        return {"shape": row["shape"], "scene": row["scene"]} if task == "both" else row[task]

    def as_reply(self, answer: Any) -> str:
        if isinstance(answer, dict):
            return f"Shape: {answer['shape']}\nScene: {answer['scene']}"
        return str(answer)

    def choices(self) -> list[str]:
        return super().choices() + [NO_SHAPE] * self.has_controls

    def options(
        self, subset: str | None, condition: Condition, prompts: Prompts, for_encoder: bool
    ) -> dict[str, str]:
        if not for_encoder:
            return super().options(subset, condition, prompts, for_encoder)
        (shapes, scenes), blanks = self.classes[subset or ""], prompts.blanks(condition)
        names = shapes * bool(blanks - {"scenes"}) + scenes * bool(blanks - {"shapes"})
        if not names:
            raise InputError(
                f"An encoder only picks one caption, and --style {condition.style} lists none; "
                "use a style with {options}, {shapes} or {scenes}."
            )
        captions = {n: prompts.caption("illusion", name=n.replace("_", " ")) for n in names}
        if self._may_be_none(condition.task):
            captions[NO_SHAPE] = prompts.caption("control")
        return captions

    def examples(self, rows: Sequence[Row]) -> PickExamples:
        return Examples(rows).pick

    def trial_fields(self, row: Row, task: str, examples: Sequence[Row], blanks: Row) -> Trial:
        fields = {
            "may_be_none": self._may_be_none(task),
            "shown": [self.truth(example, task) for example in examples],
            "examples": [example["id"] for example in examples],
            "same_mask": any(example["cluster"] == row["cluster"] for example in examples),
        }
        return {name: value for name, value in fields.items() if value}

    def baselines(self) -> dict[str, Baseline | PixelBaseline]:
        def guess(trial: Trial, random: Random) -> object:
            shapes, scenes = self.classes[trial["subset"]]
            lists = {"shape": shapes + (NO_SHAPE,) * ("may_be_none" in trial), "scene": scenes}
            guesses = {kind: random.choice(names) for kind, names in lists.items() if names}
            return guesses.get(trial["task"]) or self.as_reply(guesses)

        def every_option(trial: Trial, _: Random) -> str:
            shapes, scenes = self.classes[trial["subset"]]
            return ", ".join(shapes + scenes)

        scene = Baseline("always the scene", lambda trial, _: trial["scene"])
        return {
            "random": Baseline("a random class", guess),
            **({"scene": scene} if self.has_scenes else {}),
            "list": Baseline("lists every option", every_option),
            "copy": self.copier(),
            "truth": super().baselines()["truth"],
        }

    @cached_property
    def measures(self) -> Measures:
        from trompe.evaluation.benchmarks.shapes.measures import ShapeMeasures

        return ShapeMeasures(self)

    def probe_targets(self, row: Row) -> Row:
        return {name: str(row[name]) for name in ("shape", "scene", "textures") if name in row}

    def probe_replies(self, predicted: Row) -> dict[str, str]:
        return {task: predicted[task] for task in ("shape", "scene") if task in predicted}

    def domain(self, row: Row) -> str | None:
        return row.get("scene", row.get("textures"))

    @cached_property
    def briefing(self) -> Briefing:
        from trompe.evaluation.benchmarks.shapes.briefing import ShapeBriefing

        return ShapeBriefing(self)

    def check_study(self, subset: str) -> None:
        if len(self.classes) > 1:
            raise InputError(
                f"The data has several subsets; name one of {', '.join(self.classes)}."
            )
        if any(len(classes.shapes) < 2 for classes in self.classes.values()):
            raise InputError(f"{subset} has one shape, and a choice needs two; add another.")

    def stratum(self, row: Row) -> tuple[object, ...]:
        return row["shape"], row["cluster"]

    def _may_be_none(self, task: str) -> bool:
        return self.has_controls and task != "scene"
