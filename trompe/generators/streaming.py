"""Rows without end, for training."""

import itertools
import math
import os
import sys
from collections.abc import Collection, Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from trompe.dataset.columns import Column, Row
from trompe.errors import InputError
from trompe.generators.abilities import ReusesInputs
from trompe.generators.base import Reject
from trompe.generators.subset import Subset
from trompe.io.hashing import derive_seed

if TYPE_CHECKING or find_spec("torch"):
    from torch.utils.data import IterableDataset
else:
    from collections.abc import Iterable as IterableDataset


class Stream(IterableDataset[Row]):
    """A dataset's columns, ready to collate: images are uint8 arrays and classes are numbers.

    Each worker of each rank draws a split of its own, which no dataset has. Every pass over the
    design is shuffled. Iterating again repeats the rows, unless `set_epoch` was called.
    A control among images of one shape has the class -1, and one empty box.
    """

    def __init__(self, subset: Subset) -> None:
        if subset.generator.requirements().gpu == "whole":
            raise InputError(
                f"{subset.name} can't be streamed: its model needs a whole GPU, and every worker "
                "would load it onto the one that you train on. Draw the rows first with "
                "`trompe.load` or `trompe build`, or stream a preset with no model, like IN_photo."
            )
        self._subset = subset.pinned()
        self._epoch = 0
        # Asked now, since a spawned worker is no member of its parent's process group.
        self._rank = _rank()

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __iter__(self) -> Iterator[Row]:
        columns = self._subset.generator.columns()
        optional = [column.name for column in columns if column.optional]
        boxes = [column.name for column in columns if column.type == "boxes"]
        for row in self.rows():
            if any(row[name] is None for name in optional):
                row |= {name: [[0, 0, 0, 0]] for name in boxes}
            yield {column.name: _collatable(column, row[column.name]) for column in columns}

    def rows(self, name: str = "stream") -> Iterator[Row]:
        """As they are drawn, with the names of classes. Each `name` gives other rows."""
        # The GPU is the trainer's.
        renderer = self._subset.generator.renderer(gpu=False, rows=1)
        for planned in self._trials(name):
            for row, drawn in zip(planned, renderer.draw(planned), strict=True):
                if not isinstance(drawn, Reject):
                    yield row | drawn

    def _trials(self, name: str) -> Iterator[list[Row]]:
        data = sys.modules.get("torch.utils.data")
        worker = data and data.get_worker_info()
        name = f"{name} {self._epoch} {self._rank} {worker.id if worker else 0}"
        rng = np.random.default_rng(derive_seed(self._subset.seed, name))
        for lap in itertools.count():
            plan = self._subset.plan(f"{name} {lap}", repeats=1)
            yield from (plan.trial(int(number)) for number in rng.permutation(plan.trials))


def for_training(subset: Subset, given: Collection[str]) -> Subset:
    """The subset without the inputs of its test split. `given` has the keys that the user set."""
    if isinstance(subset.generator, ReusesInputs):
        return replace(subset, generator=subset.generator.for_training(given))
    return subset


def _collatable(column: Column, value: Any) -> Any:
    """None doesn't collate, so a missing class is -1, as in `datasets`, and a number is NaN."""
    if value is None:
        return -1 if column.classes else math.nan
    return column.number(value)


def _rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    return int(os.environ.get("RANK", 0))
