"""Which rows are shown, with their answers, before a query."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data.labels import is_control
from trompe.evaluation.trials import Condition

Cell = tuple[str, str | None]
"""A shape, and a scene if the data has any."""

ATTEMPTS = 20


class SlantExamples:
    """As many concave as convex, in a random order, and never the query's own pattern."""

    def __init__(self, rows: Sequence[Row]) -> None:
        concave, convex = array("q"), array("q")
        for place, row in enumerate(rows):
            (concave if row["signed_slant"] < 0 else convex).append(place)
        self._rows, self._signs = rows, [places for places in (concave, convex) if places]

    def pick(self, query: Row, condition: Condition, random: Random) -> list[Row] | None:
        signs = random.sample(self._signs, len(self._signs))
        chosen = []
        for turn, places in enumerate(signs):
            count = len(range(turn, condition.shots, len(signs)))
            drawn = [self._rows[n] for n in random.sample(places, min(len(places), count + 1))]
            chosen += [row for row in drawn if not _twins(row, query)][:count]
        return random.sample(chosen, len(chosen)) if len(chosen) == condition.shots else None


def _twins(row: Row, query: Row) -> bool:
    return all(row.get(name) == query.get(name) for name in ("cluster", "fov", "optical_slant"))


class IllusionExamples:
    """The paper's four contexts. No two examples share a shape or a scene; none is a control."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._cells: dict[str, dict[Cell, array[int]]] = defaultdict(dict)
        ids, masks = array("q"), array("q")
        for place, row in enumerate(rows):
            if not is_control(row):
                cells = self._cells[row["subset"]]
                cells.setdefault((row["shape"], row.get("scene")), array("q")).append(place)
            ids.append(hash(row["id"]))
            masks.append(hash(row["cluster"]))
        self._ids, self._masks = np.asarray(ids), np.asarray(masks)

    def pick(self, query: Row, condition: Condition, random: Random) -> list[Row] | None:
        """None if the data has no rows that meet the context's constraints."""
        cells = self._cells[query["subset"]]
        by_relation: dict[tuple[bool, bool], list[Cell]] = defaultdict(list)
        for shape, scene in cells:
            by_relation[shape == query["shape"], _shows(query, scene)].append((shape, scene))
        candidates = [
            self._related([cells[cell] for cell in by_relation[relation]], query)
            for relation in _shared(condition)
        ]
        if not all(map(len, candidates)):
            return None
        unrelated = by_relation[False, False]
        # Taking cells greedily can run out where few of them are filled.
        for _ in range(ATTEMPTS):
            chosen = [self._rows[places[random.randrange(len(places))]] for places in candidates]
            for shape, scene in random.sample(unrelated, len(unrelated)):
                if len(chosen) == condition.shots:
                    break
                if all(shape != row["shape"] and not _shows(row, scene) for row in chosen):
                    chosen.append(self._rows[random.choice(cells[shape, scene])])
            if len(chosen) == condition.shots:
                return random.sample(chosen, len(chosen))
        return None

    def _related(self, cells: Sequence[Sequence[int]], query: Row) -> NDArray[np.int64]:
        """The places of the rows with another mask, or else of all but the query."""
        places: NDArray[np.int64] = np.concatenate([np.empty(0, np.int64), *cells])
        others: NDArray[np.int64] = places[self._masks[places] != hash(query["cluster"])]
        return others if len(others) else places[self._ids[places] != hash(query["id"])]


def _shows(row: Row, scene: str | None) -> bool:
    return scene is not None and row["scene"] == scene


def _shared(condition: Condition) -> list[tuple[bool, bool]]:
    """For each related example, whether it has the query's shape, and its scene."""
    shape, scene, both = (True, False), (False, True), (True, True)
    each = [both] if condition.shots == 1 else [shape, scene]
    return {"icl1": [], "icl2": [shape], "icl3": [scene], "icl4": each}[condition.context]


def too_few(condition: Condition) -> InputError:
    return InputError(
        f"The data has too few rows or classes to find examples for '{condition}'; "
        "use fewer --shots, or more data."
    )
