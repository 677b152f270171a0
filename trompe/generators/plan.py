"""The rows of a split, without their pixels."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trompe.dataset.balancing import balanced, spread_order
from trompe.dataset.columns import Row
from trompe.io.hashing import digest


class Plan:
    """Every combination of the factors' levels, `repeats` times over, made on demand.

    `trial(levels, repeat)` gives the `group` rows that belong together, such as a concave and
    convex pair. A limit keeps whole groups, and a larger limit keeps all that a smaller one does.
    `turns` lists, for each factor, the order in which a limit takes up its levels.
    """

    def __init__(
        self,
        factors: Sequence[Sequence[Any]],
        trial: Callable[[Sequence[Any], int], list[Row]],
        *,
        repeats: int = 1,
        group: int = 1,
        limit: int | None = None,
        turns: Sequence[Sequence[int]] | None = None,
    ) -> None:
        self._factors, self._trial, self._group, self._turns = factors, trial, group, turns
        self._cells = math.prod(map(len, factors))
        self.trials = self._cells * repeats
        if limit is not None:
            self.trials = min(self.trials, -(-limit // group))
        self.size = self.trials * group

    @cached_property
    def _last_cells(self) -> NDArray[np.int64]:
        """The cells of the repeat that the limit cuts short."""
        turns = self._turns or [spread_order(len(f), axis) for axis, f in enumerate(self._factors)]
        return np.sort(balanced(turns, self.trials % self._cells))

    def salted(self, salt: object) -> "Plan":
        """The same rows, with keys that also depend on `salt`."""
        plan = copy.copy(self)
        plan._trial = lambda levels, repeat: [
            row | {"key": digest(row["key"], salt)} for row in self._trial(levels, repeat)
        ]
        return plan

    def cached(self, trials: int) -> "Plan":
        """The same rows, of which the latest are kept for a second reader. None may change them."""
        plan = copy.copy(self)
        plan.trial = lru_cache(trials)(self.trial)  # type: ignore[method-assign]
        return plan

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Row:
        index = range(len(self))[index]
        return next(self.rows(index, index + 1))

    def __iter__(self) -> Iterator[Row]:
        return self.rows(0, len(self))

    def rows(self, start: int, stop: int) -> Iterator[Row]:
        for number in range(start // self._group, math.ceil(stop / self._group)):
            first = number * self._group
            yield from self.trial(number)[max(start - first, 0) : stop - first]

    def trial(self, number: int) -> list[Row]:
        repeat, cell = divmod(number, self._cells)
        if repeat == self.trials // self._cells:
            cell = int(self._last_cells[cell])
        levels = []
        for factor in reversed(self._factors):
            cell, level = divmod(cell, len(factor))
            levels.append(factor[level])
        return self._trial(levels[::-1], repeat)
