"""Measures of comparisons. Each is defined in glossary.toml."""

import pandas as pd

from trompe.evaluation.benchmarks.slant_pairs.parser import SIDES
from trompe.evaluation.psychophysics.axis import Axis
from trompe.evaluation.psychophysics.measures import ThresholdMeasures


class PairMeasures(ThresholdMeasures):
    compared = ("accuracy",)

    def axis(self, rows: pd.DataFrame, task: str) -> Axis | None:
        if "difference" not in rows:
            return None
        level = rows["difference"].where(rows["steeper"] == "right", -rows["difference"])
        reference = rows.get("reference_slant", rows["cluster"])
        return Axis("difference in slant (°)", level, reference, sides=SIDES)

    def is_right(self, frame: pd.DataFrame) -> pd.Series:
        return frame["accuracy"].where(frame["answer"].notna())
