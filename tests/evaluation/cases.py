"""Reads one case of replies.jsonl."""

from trompe.evaluation.benchmarks.shapes import Shapes, published
from trompe.evaluation.benchmarks.slant import Slant
from trompe.evaluation.questions.checks import DIGIT_CHECK
from trompe.evaluation.scoring.trials import scored
from trompe.evaluation.trials import Classes


def read_case(case):
    """The classes are the case's own, or else those of a published subset."""
    usual = Classes(tuple(published.shapes_of(case.get("subset", "IN"))), tuple(published.scenes()))
    classes = Classes(tuple(case["classes"])) if "classes" in case else usual
    benchmark = Shapes({"": classes}) if case["task"] in (*Shapes.tasks, "shapes") else Slant()
    trial = {"task": case["task"], "reply": case["reply"], "subset": ""}
    benchmark = DIGIT_CHECK if case["task"] == "digit" else benchmark
    return scored(trial, benchmark)["answer"]
