"""Slant from texture: the signed angle of a folded surface, in degrees. Concave is negative."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import (
    Baseline,
    Benchmark,
    Labels,
    Number,
    PickExamples,
    PixelBaseline,
    Task,
)
from trompe.evaluation.benchmarks.slant.examples import Examples
from trompe.evaluation.benchmarks.slant.geometry import has_scaling_contrast, is_dihedral
from trompe.evaluation.benchmarks.slant.parser import angle_in, graded_angle, staged_angle
from trompe.evaluation.benchmarks.slant.rewards import angle_reward
from trompe.evaluation.psychophysics.glossary import with_thresholds
from trompe.evaluation.trials import CURVATURES, Condition, Reply, Trial, sign_of
from trompe.io.files import read_toml
from trompe.registry import register

if TYPE_CHECKING:
    import pandas as pd
    from datasets import Features

    from trompe.evaluation.benchmarks.briefing import Briefing
    from trompe.evaluation.questions.prompts import Prompts
    from trompe.evaluation.shortcuts import Shortcuts
    from trompe.evaluation.statistics.measures import Measures

ANGLES = range(-90, 91, 5)
EVERYDAY_WORDS = {-1: "valley", 0: "flat", 1: "ridge"}
# An image without a field of view has no right size, and this one fits a laptop.
USUAL_VISUAL_ANGLE = 15.0


class SlantLabels(Labels):
    signed_slant: Number = Field(ge=-90, le=90)
    fov: Number | None = None
    optical_slant: Number | None = None
    pattern_id: str | None = None
    surface: str | None = None
    texture: str | None = None
    jitter: Number | None = None
    tilt: Number | None = None
    offset: Number | None = None


@register
class Slant(Benchmark):
    kind = "slant"
    truth_column = "signed_slant"
    prompts = read_toml(Path(__file__).with_name("prompts.toml"))
    glossary = with_thresholds(read_toml(Path(__file__).with_name("glossary.toml")))
    tasks: ClassVar[Mapping[str, Task]] = {
        "slant": Task(("example",)),
        "reasoned": Task(("example",), is_choice=False, lengthy=True),
        "staged": Task(("example",), is_choice=False),
        "graded": Task(("example",), graded=True, prompts_of="slant"),
    }
    labels = SlantLabels
    factors = (
        *("subset", "curvature", "fov", "optical_slant", "physical_slant", "surface", "texture"),
        *("jitter", "tilt", "offset"),
    )
    not_factors = ("pattern_id", "signed_slant")
    reserved = ("magnitude", "sign_accuracy", "flips", "gain", "copy_rate", "copy_chance")
    cluster_name = "pattern"
    study_responses = ("adjust", "number")
    is_dihedral = has_scaling_contrast = False

    def is_reserved(self, column: str, values: Callable[[], Iterable[Any]]) -> bool:
        if column == "curvature":
            return not {*values()} <= {*CURVATURES.values()}
        return column in self.reserved

    def prepare(self, rows: list[Row], features: Features) -> list[Row]:
        self.is_dihedral = all(map(is_dihedral, rows))
        self.has_scaling_contrast = all(map(has_scaling_contrast, rows))
        if any(row.get("surface") == "plane" for row in rows):
            self.default_style = "plane"
        elif any(row.get("tilt") or row.get("offset") for row in rows):
            self.default_style = "turned"
        return rows

    def sources(self, row: Row) -> list[str]:
        return [row.get("pattern_id") or row["id"]]

    def subject(self, trial: Trial) -> list[object]:
        return [trial["id"], trial.get("image"), round(trial["signed_slant"], 6)]

    def limit_groups(self, rows: pd.DataFrame) -> pd.Series:
        from trompe.evaluation.benchmarks.slant.limits import pairs

        return pairs(rows)

    def limit_factors(self, rows: pd.DataFrame, firsts: pd.DataFrame) -> list[pd.Series]:
        from trompe.evaluation.benchmarks.slant.limits import factors

        return factors(self.factors_in(rows.columns), rows, firsts)

    def right_replies(self, row: Row, condition: Condition) -> Sequence[str]:
        angle = round(row["signed_slant"])
        if condition.task == "staged":
            words = EVERYDAY_WORDS if condition.style == "everyday" else CURVATURES
            return [words[sign_of(angle)], f"{abs(angle)} degrees"]
        return [f"{'Answer: ' if condition.task == 'reasoned' else ''}{angle} degrees"]

    def blanks(self, row: Row, random: Random) -> dict[str, Any]:
        return {"example": random.choice((-1, 1)) * random.randint(10, 80)}

    def options(
        self, subset: str | None, condition: Condition, prompts: Prompts, for_encoder: bool
    ) -> dict[str, str]:
        return {
            f"{a} degrees": prompts.caption("slant", curvature=CURVATURES[sign_of(a)], angle=abs(a))
            for a in ANGLES
        }

    def examples(self, rows: Sequence[Row]) -> PickExamples:
        return Examples(rows).pick

    def trial_fields(self, row: Row, task: str, examples: Sequence[Row], blanks: Row) -> Trial:
        shown = [*(round(example["signed_slant"]) for example in examples), *blanks.values()]
        return {"shown": shown, "examples": [one["id"] for one in examples]} if shown else {}

    def parse(self, reply: str, trial: Trial) -> Any:
        if "earlier_reply" in trial:
            return staged_angle(trial["earlier_reply"], reply)
        return angle_in(reply)

    def parse_follow_up(self, reply: str, trial: Trial) -> Any:
        return angle_in(reply, f"{trial.get('earlier_reply', '')}\n{Reply.of(trial).said}")

    def parse_weights(self, weights: Mapping[str, float], trial: Trial) -> Trial:
        return graded_angle(weights)

    def is_truth(self, cell: str, row: Row, task: str) -> bool:
        angle = angle_in(cell)
        return angle is not None and abs(angle - row["signed_slant"]) <= 0.5

    def baselines(self) -> dict[str, Baseline | PixelBaseline]:
        from trompe.evaluation.benchmarks.slant.observers import ideal_reply, scaling_reply

        # On a plane or a curved surface, it could take the dots for those of a fold.
        ideal = PixelBaseline("the ideal observer", ideal_reply)
        scaling = Baseline("the scaling-contrast model", scaling_reply, in_reports=False)
        return {
            "zero": Baseline("always 0°", lambda *_: 0),
            "sign": Baseline("right sign, always 45°", lambda t, _: -45 if t["truth"] < 0 else 45),
            "random": Baseline("a random angle", lambda _, random: random.randint(-90, 90)),
            **({"ideal": ideal} if self.is_dihedral else {}),
            **({"scaling": scaling} if self.has_scaling_contrast else {}),
            "copy": self.copier(),
            "truth": super().baselines()["truth"],
        }

    def reward(self, answer: Any, truth: Any, reply: str) -> float:
        return angle_reward(answer, truth, reply)

    def verdict(self, answer: Any, truth: Any) -> str:
        return "within 10°" if abs(answer - truth) <= 10 else "off by over 10°"

    @cached_property
    def measures(self) -> Measures:
        from trompe.evaluation.benchmarks.slant.measures import SlantMeasures

        return SlantMeasures(self)

    @cached_property
    def shortcuts(self) -> Shortcuts:
        from trompe.evaluation.benchmarks.slant.shortcuts import SlantShortcuts

        return SlantShortcuts(self)

    def probe_targets(self, row: Row) -> Row:
        slant = row["signed_slant"]
        angles = {name: row[name] for name in ("optical_slant", "fov") if name in row}
        return angles | {"physical_slant": abs(slant), "curvature": CURVATURES[sign_of(slant)]}

    def probe_replies(self, predicted: Row) -> dict[str, str]:
        [sign] = [sign for sign, name in CURVATURES.items() if name == predicted["curvature"]]
        return {"slant": f"{sign * min(max(predicted['physical_slant'], 0), 90):.2f}"}

    @cached_property
    def briefing(self) -> Briefing:
        from trompe.evaluation.benchmarks.slant.briefing import SlantBriefing

        return SlantBriefing(self)

    def check_study(self, subset: str) -> None:
        if self.default_style == "plane":
            raise InputError(
                f"{subset} has planes, and a study asks about a fold; "
                "build it with a dihedral or hyperbolic surface."
            )

    def visual_angle(self, row: Row) -> float | None:
        return float(row.get("fov") or USUAL_VISUAL_ANGLE)

    def stratum(self, row: Row) -> tuple[object, ...]:
        return row["signed_slant"] < 0, row.get("fov", 0)
