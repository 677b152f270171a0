"""The shape, the scene or both that a reply names."""

from copy import copy
from functools import lru_cache
from typing import Any

from trompe.evaluation.scoring.names import NameReader, name_reader
from trompe.evaluation.trials import NO_SHAPE, Classes, Trial


def names_in(reply: str, trial: Trial, offered: Classes) -> Any:
    """A name, or for the task `both` a dict of two, either of which may be None."""
    task, synonyms = trial["task"], tuple(trial.get("synonyms", {}).items())
    reader = name_reader(offered, synonyms)
    if not trial.get("may_be_none"):
        return copy(_read(reader, reply, task))
    with_none = name_reader(offered._replace(shapes=(*offered.shapes, NO_SHAPE)), synonyms)
    answer = copy(_read(with_none, reply, task))
    is_denial = answer is None and task == "shape" and reader.denies(reply)
    return NO_SHAPE if is_denial else answer


def asked_for(task: str) -> str:
    return "scene" if task == "scene" else "shape"


def paper_says(reply: str, label: str) -> bool:
    """The published test, under which "cartoon" is a car and "paper clip" is no paper_clip."""
    return label.lower() in reply.lower()


@lru_cache(maxsize=100_000)
def _read(reader: NameReader, reply: str, task: str) -> Any:
    if task == "both":
        both = {kind: reader.under_heading(reply, kind) for kind in ("shape", "scene")}
        return both if any(both.values()) else None
    return reader.several(reply) if task == "shapes" else reader.one(reply, task)
