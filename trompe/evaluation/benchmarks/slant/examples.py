"""Which rows are shown, with their answers, before a query."""

from collections.abc import Sequence
from random import Random

from trompe.dataset.columns import Row
from trompe.evaluation.trials import Condition


class Examples:
    """Picks equally many concave and convex examples, never the query or its other curvature."""

    def __init__(self, rows: Sequence[Row]) -> None:
        concave = [row for row in rows if row["signed_slant"] < 0]
        convex = [row for row in rows if row["signed_slant"] >= 0]
        self._signs = [some for some in (concave, convex) if some]

    def pick(self, query: Row, condition: Condition, random: Random) -> list[Row] | None:
        signs = random.sample(self._signs, len(self._signs))
        chosen = []
        for turn, rows in enumerate(signs):
            count = len(range(turn, condition.shots, len(signs)))
            drawn = random.sample(rows, min(len(rows), count + 1))
            chosen += [row for row in drawn if not _same_pattern(row, query)][:count]
        return random.sample(chosen, len(chosen)) if len(chosen) == condition.shots else None


def _same_pattern(row: Row, query: Row) -> bool:
    return all(row.get(name) == query.get(name) for name in ("cluster", "fov", "optical_slant"))
