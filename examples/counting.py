"""A benchmark for the data of numerosity.py: `trompe eval DATA --plugin examples/counting.py`."""

import re
from typing import ClassVar

import trompe


@trompe.register
class Counting(trompe.Benchmark):
    """How many discs are there?"""

    kind = "counting"
    truth_column = "count"
    prompts: ClassVar = {
        "count": {"plain": "How many discs are in this picture? Reply with one whole number."},
        "follow_up": {"count": "Give your final answer alone, in figures."},
    }
    glossary: ClassVar = {
        "columns": {
            "miscount": {"title": "Miscount", "unit": "number", "means": "Mean absolute error."}
        }
    }

    def parse(self, reply, trial):
        numbers = set(re.findall(r"\d+", reply))
        return int(numbers.pop()) if len(numbers) == 1 else None

    def scores(self, answer, truth):
        miscount = None if answer is None else abs(answer - truth)
        return super().scores(answer, truth) | {"miscount": miscount}

    def baselines(self):
        return super().baselines() | {"four": trompe.Baseline("always 4", lambda trial, random: 4)}
