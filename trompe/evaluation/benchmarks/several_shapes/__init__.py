"""Several shapes in one image, or none. Runs know this benchmark as "shapes"."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import (
    Baseline,
    PixelBaseline,
    Task,
)
from trompe.evaluation.benchmarks.shapes.labels import SceneLabels
from trompe.evaluation.benchmarks.shapes.scenes import LISTS, ShapesInScenes
from trompe.evaluation.trials import Condition, Trial
from trompe.io.files import read_toml
from trompe.registry import register

if TYPE_CHECKING:
    from trompe.evaluation.questions.prompts import Prompts
    from trompe.evaluation.statistics.measures import Measures


SEPARATOR = " + "
"""Between the names of an image's masks."""


class SeveralShapesLabels(SceneLabels):
    # A spreadsheet holds a list as JSON.
    shapes: Annotated[list[str], BeforeValidator(lambda c: json.loads(c) if type(c) is str else c)]


@register
class SeveralShapes(ShapesInScenes):
    kind = "shapes"
    truth_column = "shapes"
    prompts = read_toml(Path(__file__).with_name("prompts.toml"))
    glossary = read_toml(Path(__file__).with_name("glossary.toml"))
    tasks: ClassVar[Mapping[str, Task]] = {"shapes": Task(LISTS, is_choice=False)}
    labels = SeveralShapesLabels
    reserved = (*ShapesInScenes.reserved, *glossary["columns"])

    def sources(self, row: Row) -> list[str]:
        return str(row.get("mask_id", row["id"])).split(SEPARATOR)

    def with_clusters(self, row: Row, sources: list[str]) -> Row:
        """The first mask is the one that the design is built around."""
        return super().with_clusters(row, sources) | {"masks": sources, "count": len(row["shapes"])}

    def answer_labels(self, row: Row) -> Row:
        return super().answer_labels(row) | {name: row[name] for name in ("masks", "count")}

    def check(self, conditions: Sequence[Condition], prompts: Prompts, subset: str) -> None:
        if any(condition.shots for condition in conditions):
            raise InputError("Images with several shapes are asked without examples; drop --shots.")
        super().check(conditions, prompts, subset)

    def truth(self, row: Row, task: str) -> Any:
        return sorted(row["shapes"])

    def as_reply(self, answer: Any) -> str:
        """On lines of their own, since a name may hold a comma."""
        return "\n".join(answer) or "no shapes"

    def baselines(self) -> dict[str, Baseline | PixelBaseline]:
        def shapes(trial: Trial) -> tuple[str, ...]:
            return self.classes[trial["subset"]].shapes

        return {
            "random": Baseline("a random class", lambda t, random: random.choice(shapes(t))),
            "none": Baseline("never sees a shape", lambda *_: self.as_reply([])),
            "list": Baseline("lists every option", lambda t, _: self.as_reply(shapes(t))),
            "truth": super().baselines()["truth"],
        }

    def scores(self, answer: Any, truth: Any) -> dict[str, float | None]:
        said, there = set(answer or ()), set(truth)
        # A reply without an answer is no evidence of caution, so it is left out of the alarms.
        alarm = None if answer is None else bool(said - there)
        return {
            "set_recall": len(said & there) / len(there) if there else None,
            "false_alarms": alarm,
            "exact_set": answer is not None and said == there,
            "control_alarms": None if there else alarm,
        }

    @cached_property
    def measures(self) -> Measures:
        from trompe.evaluation.benchmarks.several_shapes.measures import SeveralShapesMeasures

        return SeveralShapesMeasures(self)

    def probe_targets(self, row: Row) -> Row:
        """A set of shapes is not one class."""
        return {}

    def check_study(self, subset: str) -> None:
        raise InputError(
            f"{subset} can have several shapes an image, or none, and a study asks for "
            "exactly one; build it without `shapes`."
        )
