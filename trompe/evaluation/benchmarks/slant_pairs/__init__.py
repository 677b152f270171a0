"""Two slanted planes side by side: which one is steeper?"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import (
    Baseline,
    Benchmark,
    Labels,
    Number,
    PickExamples,
    PixelBaseline,
)
from trompe.evaluation.benchmarks.slant_pairs.parser import SIDES, steeper_in
from trompe.evaluation.psychophysics.glossary import with_thresholds
from trompe.evaluation.scoring.text import spelling
from trompe.evaluation.trials import DECIMALS, Classes, Condition, Trial
from trompe.io.files import read_toml
from trompe.registry import register

if TYPE_CHECKING:
    import pandas as pd
    from datasets import Features
    from PIL import Image

    from trompe.evaluation.benchmarks.briefing import Briefing
    from trompe.evaluation.questions.prompts import Prompts
    from trompe.evaluation.shortcuts import Shortcuts
    from trompe.evaluation.statistics.measures import Measures

SLANTS = ("left_slant", "right_slant")
MAX_ROUNDING = 1
"""In degrees. Two slants that were rounded to whole degrees may be this far off a `difference`."""


class PairLabels(Labels):
    steeper: Annotated[Literal["left", "right"], BeforeValidator(lambda cell: spelling(str(cell)))]
    left_slant: Number | None = Field(None, ge=0, le=90)
    right_slant: Number | None = Field(None, ge=0, le=90)
    reference_slant: Number | None = None
    difference: Number | None = Field(None, gt=0)
    fov: Number | None = None
    pattern_id: str | None = None


@register
class SlantPairs(Benchmark):
    kind = "slant_pairs"
    truth_column = "steeper"
    prompts = read_toml(Path(__file__).with_name("prompts.toml"))
    glossary = with_thresholds(read_toml(Path(__file__).with_name("glossary.toml")))
    labels = PairLabels
    factors = ("subset", "difference", "reference_slant", "steeper", "fov")
    not_factors = ("pattern_id", *SLANTS)
    reserved = ("accuracy",)
    cluster_name = "pattern"
    study_responses = ("side",)
    probe_regions = ((0, 0, 0.5, 1), (0.5, 0, 1, 1))

    def read_row(self, cells: Row, others: Row) -> Row:
        row = super().read_row(cells, others)
        if not row.keys() >= {*SLANTS}:
            return row
        left, right = (row[name] for name in SLANTS)
        if (left - right if row["steeper"] == "left" else right - left) <= 0:
            raise InputError(
                f"Row {row['id']} says that {row['steeper']} is steeper, but has left_slant "
                f"{left:g} and right_slant {right:g}; correct it."
            )
        difference = round(abs(left - right), DECIMALS)
        if abs(row.get("difference", difference) - difference) > MAX_ROUNDING:
            raise InputError(
                f"Row {row['id']} has a difference of {row['difference']:g}°, but its slants "
                f"differ by {difference:g}°; correct it, or remove the column difference."
            )
        return row | {"difference": row.get("difference", difference)}

    def prepare(self, rows: list[Row], features: Features) -> list[Row]:
        self.classes = {"": Classes(SIDES)}
        return rows

    def sources(self, row: Row) -> list[str]:
        return [row.get("pattern_id") or row["id"]]

    def limit_groups(self, rows: pd.DataFrame) -> pd.Series:
        """The two rows that swap a pattern's slants."""
        turn = rows.groupby(["cluster", "steeper"]).cumcount()
        return rows.groupby([rows["cluster"], turn]).ngroup()

    def limit_factors(self, rows: pd.DataFrame, firsts: pd.DataFrame) -> list[pd.Series]:
        names = [name for name in self.factors_in(rows.columns) if name != "steeper"]
        is_paired = len(rows) >= 1.5 * len(firsts)
        return [firsts[name] for name in (names if is_paired else ["steeper", *names])]

    def options(
        self, subset: str | None, condition: Condition, prompts: Prompts, for_encoder: bool
    ) -> dict[str, str]:
        return {side: prompts.caption("compare", name=side) for side in SIDES}

    def examples(self, rows: Sequence[Row]) -> PickExamples:
        """Picks equally many examples of each answer, never from the query's own pattern."""
        by_side = [[row for row in rows if row["steeper"] == side] for side in SIDES]

        def pick(query: Row, condition: Condition, random: Random) -> list[Row] | None:
            shots, chosen = condition.shots, list[Row]()
            counts = random.sample([shots // 2, shots - shots // 2], 2)
            for own, count in zip(by_side, counts, strict=True):
                drawn = random.sample(own, min(len(own), count + 1))
                chosen += [row for row in drawn if row["cluster"] != query["cluster"]][:count]
            return random.sample(chosen, shots) if len(chosen) == shots else None

        return pick

    def trial_fields(self, row: Row, task: str, examples: Sequence[Row], blanks: Row) -> Trial:
        columns = {"shown": "steeper", "examples": "id"} if examples else {}
        return {field: [one[name] for one in examples] for field, name in columns.items()}

    def parse(self, reply: str, trial: Trial) -> Any:
        return steeper_in(reply, tuple(trial.get("synonyms", {}).items()))

    def baselines(self) -> dict[str, Baseline | PixelBaseline]:
        return {
            "random": Baseline("a random side", lambda _, random: random.choice(SIDES)),
            "left": Baseline("always left", lambda *_: "left"),
            "ideal": PixelBaseline("the ideal observer", _ideal_reply),
            "copy": self.copier(),
            "truth": super().baselines()["truth"],
        }

    @cached_property
    def measures(self) -> Measures:
        from trompe.evaluation.benchmarks.slant_pairs.measures import PairMeasures

        return PairMeasures(self)

    @cached_property
    def shortcuts(self) -> Shortcuts:
        from trompe.evaluation.benchmarks.slant_pairs.shortcuts import PairShortcuts

        return PairShortcuts(self)

    def probe_targets(self, row: Row) -> Row:
        return {name: row[name] for name in (*SLANTS, "steeper") if name in row}

    def probe_replies(self, predicted: Row) -> dict[str, str]:
        # A probe learns more from the slants than from the side, above all at small differences.
        if predicted.keys() >= {*SLANTS}:
            return {"compare": max(SIDES, key=lambda side: predicted[f"{side}_slant"])}
        return super().probe_replies(predicted)

    @cached_property
    def briefing(self) -> Briefing:
        from trompe.evaluation.benchmarks.slant_pairs.briefing import PairBriefing

        return PairBriefing(self)

    def visual_angle(self, row: Row) -> float | None:
        return row.get("fov") or None

    def stratum(self, row: Row) -> tuple[object, ...]:
        return row.get("difference", 0), row["steeper"], row.get("reference_slant", 0)


def _ideal_reply(image: Image.Image) -> str:
    from trompe.evaluation.psychophysics.ideal import pair_slants

    slants = pair_slants(image)
    if not slants or slants[0] == slants[1]:
        return "I can't tell"
    return "left" if slants[0] > slants[1] else "right"
