"""Reads one case of replies.jsonl."""

from trompe.evaluation.data import published
from trompe.evaluation.scoring.trials import scored
from trompe.evaluation.trials import Classes


def read_case(case):
    """The classes are the case's own, or else those of a published subset."""
    usual = Classes(tuple(published.shapes_of(case.get("subset", "IN"))), tuple(published.scenes()))
    classes = Classes(tuple(case["classes"])) if "classes" in case else usual
    trial = {"task": case["task"], "reply": case["reply"], "subset": ""}
    return scored(trial, {"": classes})["answer"]
