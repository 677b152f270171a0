"""Measures of naming shapes and scenes. Each is defined in glossary.toml."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from trompe.evaluation.benchmarks.shapes.figures import figures_of
from trompe.evaluation.benchmarks.shapes.parser import asked_for, paper_says
from trompe.evaluation.figures import CaptionedFigure
from trompe.evaluation.psychophysics.axis import Axis
from trompe.evaluation.psychophysics.measures import ThresholdMeasures
from trompe.evaluation.statistics.series import Series
from trompe.evaluation.trials import Classes


class ShapeMeasures(ThresholdMeasures):
    compared = ("shape_recall", "control_alarms", "any_scene", "scene_recall")
    of_people = ("shape_recall", "control_alarms")

    def main(self, task: str) -> str:
        return f"{asked_for(task)}_recall"

    def outcomes(self, trials: pd.DataFrame) -> pd.DataFrame:
        frame, task = trials.copy(), trials["task"].iloc[0]
        for kind in trials.columns.intersection(["shape", "scene"]):
            frame[f"said_{kind}"] = [_named(answer, kind) for answer in trials["answer"]]
            frame[f"{kind}_recall"] = (frame[f"said_{kind}"] == trials[kind]).astype(float)
            replies = zip(trials["reply"], trials[kind], strict=True)
            frame[f"paper_{kind}"] = [float(paper_says(reply, label)) for reply, label in replies]
        offered = [self.benchmark.classes.get(subset, Classes()) for subset in trials["subset"]]
        named = list(zip(frame["said_shape"], offered, strict=True))
        if task == "shape" and "scene" in trials:
            frame["any_scene"] = [float(n in c.scenes and n not in c.shapes) for n, c in named]
        if "shown" in trials:
            kind = asked_for(task)
            shown = [[_named(answer, kind) for answer in answers] for answers in trials["shown"]]
            rows = list(zip(frame[f"said_{kind}"], trials[kind], shown, strict=True))
            frame["copy_rate"] = [float(said in labels) for said, _, labels in rows]
            frame["copier"] = [labels.count(truth) / len(labels) for _, truth, labels in rows]
        if "signal" in trials and (controls := (trials["signal"] == 0)).any():
            # A control has no shape to recall, and none that a scene could be named instead of.
            lacking = ["shape_recall", "paper_shape"]
            lacking += ["any_scene", "scene_recall", "paper_scene"] * (task == "shape")
            if task != "scene":
                lacking.append("copier")
                # A reply without an answer is no evidence of caution, so it is left out.
                alarms = pd.Series([n in c.shapes for n, c in named], dtype=float)
                frame["control_alarms"] = alarms.where(controls & frame["said_shape"].notna())
            frame.loc[controls, frame.columns.intersection(lacking)] = math.nan
        if "participant" in trials:  # people are offered no scenes
            return frame.drop(columns=["any_scene", "scene_recall", "paper_scene"], errors="ignore")
        return frame

    def headline(self, frame: pd.DataFrame) -> dict[str, Any]:
        found = self.measured([*self.compared, "paper_shape", "paper_scene", "copy_rate"], frame)
        return found | ({"copier": float(frame["copier"].mean())} if "copier" in frame else {})

    def factor(self, name: str, frame: pd.DataFrame) -> pd.Series:
        if name == "photo" and "scene" in frame and "recipe" in frame:
            # Two scenes may each have a photograph of one name.
            return frame["scene"] + "/" + frame[name].fillna("(blank)").map(str)
        return frame[name]

    def axis(self, rows: pd.DataFrame, task: str) -> Axis | None:
        name = next((name for name in ("signal", "visibility") if name in rows), None)
        counts = {len(self._shapes_of(subset)) for subset in rows["subset"].unique()}
        # Each recipe gives signal its own meaning, and a curve has one chance level.
        is_mixed = len(counts) > 1 or ("recipe" in rows and rows["recipe"].nunique() > 1)
        if not name or task == "scene" or is_mixed or (count := counts.pop()) < 2:
            return None
        # Between two textures, the shape's may be the lighter one, and its visibility negative.
        return Axis(name, rows[name].astype(float).abs(), rows["shape"], chance=1 / count)

    def is_right(self, frame: pd.DataFrame) -> pd.Series:
        named = zip(frame["said_shape"], frame["subset"], strict=True)
        return frame["shape_recall"].where([name in self._shapes_of(one) for name, one in named])

    def _shapes_of(self, subset: str) -> tuple[str, ...]:
        return self.benchmark.classes.get(subset, Classes()).shapes

    def figures(self, series: Sequence[Series]) -> Iterator[CaptionedFigure]:
        yield from figures_of([one for one in series if not one.adaptive])
        yield from super().figures(series)


def _named(answer: Any, kind: str) -> Any:
    return answer[kind] if isinstance(answer, dict) else answer
