"""Fills in a trial's `answer` and `status` from its replies."""

from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from functools import lru_cache
from typing import Any

from trompe.evaluation.scoring.angles import angle_in, staged_angle
from trompe.evaluation.scoring.names import NameReader
from trompe.evaluation.trials import NO_SHAPE, Classes, Reply, Trial, sign_of

PARSER = 2
"""Raise it whenever a reply may be read differently, and stored trials are then read again."""

_reader = lru_cache(NameReader)


def scored(trial: Trial, classes: Mapping[str, Classes]) -> Trial:
    """Only a trial whose status is `ok` has an answer. `classes` are those of each subset."""
    trial = trial | {"parser": PARSER}
    if trial.get("error"):
        return trial | {"answer": None, "status": "error"}
    if trial.get("truncated"):  # "4" may be the start of "45"
        return trial | {"answer": None, "status": "truncated"}
    found = _graded(trial["weights"]) if "weights" in trial else {"answer": _answer(trial, classes)}
    return trial | found | {"status": "unparsed" if found["answer"] is None else "ok"}


def up_to_date(trial: Trial, classes: Mapping[str, Classes]) -> Trial:
    """A stored trial as today's parser reads it. People's answers were never text."""
    is_current = trial.get("parser") == PARSER or "participant" in trial
    return trial if is_current else scored(trial, classes)


def needs_follow_up(trial: Trial) -> bool:
    """Whether a scored trial has a whole reply that lacks an answer, and no follow-up so far."""
    if trial["status"] not in ("ok", "unparsed") or "weights" in trial or "follow_up" in trial:
        return False
    return bool(trial["reply"].strip()) and not _is_whole(trial["answer"])


def _answer(trial: Trial, classes: Mapping[str, Classes]) -> Any:
    reply = Reply.of(trial).said
    first: Any
    if "earlier_reply" in trial:
        first = staged_angle(trial["earlier_reply"], reply)
    else:
        first = _read(reply, trial, classes)
    second = trial.get("follow_up")
    if _is_whole(first) or not second or second.get("truncated"):
        return first
    earlier = f"{trial.get('earlier_reply', '')}\n{reply}"
    answer = _read(Reply.of(second).said, trial, classes, earlier)
    if first and answer:  # each holds a shape, a scene or both
        return {kind: name or answer[kind] for kind, name in first.items()}
    return first or answer


def _read(reply: str, trial: Trial, classes: Mapping[str, Classes], earlier: str = "") -> Any:
    task = trial["task"]
    if task == "digit":
        return _reader(Classes(tuple("0123456789"))).one(reply, "shape")
    if task not in ("shape", "scene", "both", "shapes"):
        return angle_in(reply, earlier)
    offered, synonyms = classes[trial["subset"]], tuple(trial.get("synonyms", {}).items())
    reader = _reader(offered, synonyms)
    if not trial.get("may_be_none"):
        return copy(_names(reader, reply, task))
    with_none = _reader(offered._replace(shapes=(*offered.shapes, NO_SHAPE)), synonyms)
    answer = copy(_names(with_none, reply, task))
    is_denial = answer is None and task == "shape" and reader.denies(reply)
    return NO_SHAPE if is_denial else answer


@lru_cache(maxsize=100_000)
def _names(reader: NameReader, reply: str, task: str) -> Any:
    if task == "both":
        both = {kind: reader.under_heading(reply, kind) for kind in ("shape", "scene")}
        return both if any(both.values()) else None
    return reader.several(reply) if task == "shapes" else reader.one(reply, task)


def _is_whole(answer: Any) -> bool:
    return all(answer.values()) if isinstance(answer, dict) else answer is not None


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
