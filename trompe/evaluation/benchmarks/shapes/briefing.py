"""What people are told about hidden shapes."""

from trompe.dataset.columns import Row
from trompe.evaluation.benchmarks.briefing import Briefing
from trompe.evaluation.trials import NO_SHAPE


class ShapeBriefing(Briefing):
    def instructions(self) -> list[str]:
        # People who are told to guess would raise a false alarm on every control.
        if NO_SHAPE in self.benchmark.choices():
            unsure = f"Some pictures hold no shape; for those, choose “{NO_SHAPE}”."
        else:
            unsure = "If you can't see one, guess."
        return [
            "The parts of each picture are arranged so that together they form a larger shape. "
            f"Choose the name of that shape. {unsure}"
        ]

    def question(self, response: str) -> str:
        return "Which shape does the picture form?"

    def ease(self, row: Row) -> float:
        strength = row.get("signal", row.get("visibility"))
        return strength if isinstance(strength, int | float) else 0
