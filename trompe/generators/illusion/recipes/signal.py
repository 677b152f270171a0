"""The design of the recipes that need no model, and whose difficulty is a level of `signal`."""

from collections.abc import Sequence
from typing import Any, ClassVar

from trompe.dataset.columns import Column, Row
from trompe.generators.illusion.recipes.base import Condition, Recipe, Setup


class SignalDesign(Recipe):
    signal_meaning: ClassVar[str]

    def factors(self, setup: Setup) -> dict[str, Sequence[Any]]:
        return {"signal": setup.signal}

    def condition(self, *levels: Any) -> Condition:
        signal, *_ = levels
        return Condition([self.kind, signal], {"signal": signal}, has_shape=signal > 0)

    def columns(self, setup: Setup) -> list[Column]:
        meaning = f"{self.signal_meaning} At 0 the image is a control, and has no shape."
        return [Column(name="signal", type="float64", meaning=meaning)]

    def caption(self, row: Row) -> str:
        return f"signal {row['signal']:g}"
