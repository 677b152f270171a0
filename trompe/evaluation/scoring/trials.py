"""Fills in a trial's `answer` and `status` from its reply."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from trompe.evaluation.scoring.angles import angle_in, digit_in, staged_angle
from trompe.evaluation.scoring.names import names_by_heading, names_in, shapes_in
from trompe.evaluation.trials import Classes, Trial, sign_of


def scored(trial: Trial, classes: Mapping[str, Classes]) -> Trial:
    """Only a trial whose status is `ok` has an answer."""
    if trial.get("error"):
        return trial | {"answer": None, "status": "error"}
    if trial.get("truncated"):  # "4" may be the start of "45"
        return trial | {"answer": None, "status": "truncated"}
    found = _graded(trial["weights"]) if "weights" in trial else {"answer": _answer(trial, classes)}
    return trial | found | {"status": "unparsed" if found["answer"] is None else "ok"}


def _answer(trial: Trial, classes: Mapping[str, Classes]) -> Any:
    task, reply = trial["task"], trial["reply"]
    if task == "digit":
        return digit_in(reply)
    if "earlier_reply" in trial:
        return staged_angle(trial["earlier_reply"], reply)
    if task == "shapes":
        return shapes_in(reply, classes[trial["subset"]])
    if "shape" not in trial:
        return angle_in(reply)
    offered = classes[trial["subset"]]
    if task == "both":
        shapes, scenes = names_by_heading(reply, offered)
        both = {"shape": _only(shapes), "scene": _only(scenes)}
        return both if any(both.values()) else None
    shapes, scenes = names_in(reply, offered)
    # Naming the scene when asked for the shape is an answer, and the benchmark's typical one.
    return _only((shapes or scenes) if task == "shape" else (scenes or shapes))


def _only(names: frozenset[str]) -> str | None:
    return next(iter(names)) if len(names) == 1 else None


def _graded(weights: Mapping[str, float]) -> dict[str, Any]:
    """The mean magnitude, with the likelier sign.

    The mean of signed angles would shrink with doubt about the sign, and so look graded even if
    only the sign were seen.
    """
    angles: dict[float, float] = defaultdict(float)
    for reply, weight in weights.items():
        if (angle := angle_in(reply)) is not None:
            angles[angle] += weight
    if not (total := sum(angles.values())):
        return {"answer": None}
    size = sum(abs(angle) * weight for angle, weight in angles.items()) / total
    lean = sum(sign_of(angle) * weight for angle, weight in angles.items()) / total
    mode = max(angles, key=angles.__getitem__)
    return {"answer": -size if (lean or mode) < 0 else size, "convexity": lean, "mode": mode}
