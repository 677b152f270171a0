"""Measures of naming shapes and scenes. Each is defined in report/glossary.toml."""

import math
from typing import Any

import pandas as pd

from trompe.evaluation.scoring.names import paper_says
from trompe.evaluation.statistics.intervals import Estimate, mean, share

FACTORS = ("subset", "shape", "scene", "scene_group", "difficulty", "scale", "signal", "visibility")
COMPARED = BROKEN_DOWN = ("shape_recall", "scene_recall")


def outcomes(trials: pd.DataFrame) -> pd.DataFrame:
    """Adds what each trial contributes to each measure."""
    frame = trials.copy()
    for kind in ("shape", "scene"):
        frame[f"said_{kind}"] = [_named(answer, kind) for answer in trials["answer"]]
        if kind not in trials:
            frame[f"{kind}_recall"] = math.nan
            continue
        frame[f"{kind}_recall"] = (frame[f"said_{kind}"] == trials[kind]).astype(float)
        replies = zip(trials["reply"], trials[kind], strict=True)
        frame[f"paper_{kind}"] = [float(paper_says(reply, label)) for reply, label in replies]
    if "signal" in trials:  # a control has no shape to recall
        frame.loc[trials["signal"] == 0, ["shape_recall", "paper_shape"]] = math.nan
    if "shown" in trials:
        kind = asked_for(trials["task"].iloc[0])
        shown = [[_named(answer, kind) for answer in answers] for answers in trials["shown"]]
        rows = list(zip(frame[f"said_{kind}"], trials[kind], shown, strict=True))
        frame["copy_rate"] = [float(said in labels) for said, _, labels in rows]
        frame["copier"] = [labels.count(truth) / len(labels) for _, truth, labels in rows]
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
    known = (name for name in names if name in frame and frame[name].notna().any())
    measures: dict[str, Any] = {name: measure(name, frame) for name in known}
    return measures | ({"copier": float(frame["copier"].mean())} if "copier" in frame else {})


def details(frame: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    return {}


def _named(answer: Any, kind: str) -> Any:
    return answer[kind] if isinstance(answer, dict) else answer
