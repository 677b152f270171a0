"""Measures of naming shapes and scenes. Each is defined in report/glossary.toml."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from trompe.evaluation.scoring.names import paper_says
from trompe.evaluation.statistics.intervals import Estimate, mean, share
from trompe.evaluation.trials import Classes

COMPARED = BROKEN_DOWN = ("shape_recall", "control_alarms", "any_scene", "scene_recall")


def outcomes(trials: pd.DataFrame, classes: Mapping[str, Classes]) -> pd.DataFrame:
    """Adds what each trial contributes to each measure that the data and the task have."""
    frame, task = trials.copy(), trials["task"].iloc[0]
    for kind in trials.columns.intersection(["shape", "scene"]):
        frame[f"said_{kind}"] = [_named(answer, kind) for answer in trials["answer"]]
        frame[f"{kind}_recall"] = (frame[f"said_{kind}"] == trials[kind]).astype(float)
        replies = zip(trials["reply"], trials[kind], strict=True)
        frame[f"paper_{kind}"] = [float(paper_says(reply, label)) for reply, label in replies]
    offered = [classes.get(subset, Classes()) for subset in trials["subset"]]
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
    return frame


def asked_for(task: str) -> str:
    return "scene" if task == "scene" else "shape"


def measure(name: str, frame: pd.DataFrame) -> Estimate:
    return share(frame[name], frame["cluster"])


def difference(name: str, first: pd.DataFrame, second: pd.DataFrame) -> Estimate:
    """The frames hold the same images in the same order."""
    return mean(second[name] - first[name], first["cluster"])


def headline(frame: pd.DataFrame) -> dict[str, Any]:
    names = [*COMPARED, "paper_shape", "paper_scene", "copy_rate"]
    measures: dict[str, Any] = {name: measure(name, frame) for name in names if name in frame}
    return measures | ({"copier": float(frame["copier"].mean())} if "copier" in frame else {})


def details(frame: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    return {}


def _named(answer: Any, kind: str) -> Any:
    return answer[kind] if isinstance(answer, dict) else answer
