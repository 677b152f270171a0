"""Which rows are shown, with their answers, before a query."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from trompe.dataset.columns import Row
from trompe.evaluation.benchmarks.shapes.labels import is_control
from trompe.evaluation.trials import Condition

Cell = tuple[str, str | None]
"""A shape, and a scene if the data has any."""

ATTEMPTS = 20


class Examples:
    """The paper's four contexts. No two examples share a shape or a scene; none is a control."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._cells: dict[str, dict[Cell, list[Row]]] = defaultdict(dict)
        for row in rows:
            if not is_control(row):
                cells = self._cells[row["subset"]]
                cells.setdefault((row["shape"], row.get("scene")), []).append(row)

    def pick(self, query: Row, condition: Condition, random: Random) -> list[Row] | None:
        """None if the data has no rows that meet the context's constraints."""
        cells = self._cells[query["subset"]]
        by_relation: dict[tuple[bool, bool], list[Cell]] = defaultdict(list)
        for shape, scene in cells:
            by_relation[shape == query["shape"], _shows(query, scene)].append((shape, scene))
        candidates = [
            _related([row for cell in by_relation[relation] for row in cells[cell]], query)
            for relation in _shared(condition)
        ]
        if not all(map(len, candidates)):
            return None
        unrelated = by_relation[False, False]
        # Taking cells greedily can run out where few of them are filled.
        for _ in range(ATTEMPTS):
            chosen = [random.choice(rows) for rows in candidates]
            for shape, scene in random.sample(unrelated, len(unrelated)):
                if len(chosen) == condition.shots:
                    break
                if all(shape != row["shape"] and not _shows(row, scene) for row in chosen):
                    chosen.append(random.choice(cells[shape, scene]))
            if len(chosen) == condition.shots:
                return random.sample(chosen, len(chosen))
        return None


def _related(rows: list[Row], query: Row) -> list[Row]:
    """The rows with another mask, or else all but the query."""
    others = [row for row in rows if row["cluster"] != query["cluster"]]
    return others or [row for row in rows if row["id"] != query["id"]]


def _shows(row: Row, scene: str | None) -> bool:
    return scene is not None and row["scene"] == scene


def _shared(condition: Condition) -> list[tuple[bool, bool]]:
    """For each related example, whether it has the query's shape, and its scene."""
    shape, scene, both = (True, False), (False, True), (True, True)
    each = [both] if condition.shots == 1 else [shape, scene]
    return {"icl1": [], "icl2": [shape], "icl3": [scene], "icl4": each}[condition.context]
