"""An endless stream of questions about freshly drawn rows."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Any

import datasets
import pyarrow as pa
from datasets.iterable_dataset import ExamplesIterable
from PIL import Image

from trompe.dataset import parquet
from trompe.dataset.columns import Column, Row
from trompe.evaluation.benchmarks.base import MAX_CHOICES, Benchmark, benchmark_for
from trompe.evaluation.data.sources import Split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.pictures import Picture
from trompe.evaluation.questions.options import QuestionOptions
from trompe.generators.base import Pixels
from trompe.generators.png import png
from trompe.generators.streaming import Stream
from trompe.generators.subset import Subset
from trompe.integrations.questions import FEATURES, QuestionSet

FIRST_BATCH, LARGEST_BATCH = 16, 512
"""The number of rows in a batch. Batches start small, so the first question comes soon."""


class EndlessQuestions:
    """Draws rows in batches, and asks about each batch as `trompe eval` asks about a split.

    Args:
        subset: What to draw.
        design: The conditions to ask in.
        kind: The benchmark, if several fit the subset's columns.
    """

    def __init__(self, subset: Subset, design: QuestionOptions, kind: str | None) -> None:
        self._subset, self._design, self._stream = subset, design, Stream(subset)
        columns = subset.generator.columns()
        self._columns = [column for column in columns if column.type != "image"]
        self._benchmark = benchmark_for([column.name for column in columns], subset.name, kind)
        # One batch may lack a class or a control, so the wording comes from the whole design.
        whole = self._whole_design()
        self._benchmark = QuestionSet(design, whole, lambda: whole).benchmark

    def dataset(self) -> datasets.IterableDataset:
        source = _Source(self._examples, {"name": "questions"})
        return datasets.IterableDataset(source, datasets.DatasetInfo(features=FEATURES))

    def _examples(self, name: str) -> Iterator[tuple[str, Row]]:
        rows, random = self._stream.rows(name), Random(f"{self._subset.seed} {name}")
        # Examples come from the query's own batch, so that must be large from the start.
        size = LARGEST_BATCH if any(self._design.shots) else FIRST_BATCH
        while True:
            question_set = self._about(list(itertools.islice(rows, size)))
            # Unshuffled, a concave surface would always be followed by its convex twin.
            for question in random.sample(question_set.questions, len(question_set.questions)):
                row = question_set.row(question, lambda picture: picture.open())
                yield row["id"], row
            size = min(2 * size, LARGEST_BATCH)

    def _about(self, rows: Sequence[Row]) -> QuestionSet:
        stimuli = _DrawnStimuli(self._subset.name, rows, self._columns, self._benchmark)
        stimuli.benchmark, stimuli.classes = self._benchmark, self._benchmark.classes
        return QuestionSet(self._design, stimuli, lambda: stimuli)

    def _whole_design(self) -> Stimuli:
        """Rows with every level of every factor. They are rendered only if the answer needs it."""
        columns = [column for column in self._columns if not column.drawn]
        if self._benchmark.truth_column in (column.name for column in columns):
            rows = list(self._subset.plan("design", repeats=1, limit=MAX_CHOICES))
        else:
            columns = self._columns
            rows = list(itertools.islice(self._stream.rows("design"), MAX_CHOICES))
        return _DrawnStimuli(self._subset.name, rows, columns, self._benchmark)


@dataclass(frozen=True)
class _DrawnPicture(Picture):
    """A picture held as pixels, since encoding a PNG would take longer than drawing it."""

    pixels: Pixels = field(compare=False, kw_only=True)

    def open(self) -> Image.Image:
        return self.view.of(Image.fromarray(self.pixels).convert("RGB"))


class _DrawnStimuli(Stimuli):
    """Rows whose images are in memory."""

    def __init__(
        self, subset: str, rows: Sequence[Row], columns: Sequence[Column], benchmark: Benchmark
    ) -> None:
        self._drawn = rows
        features = datasets.Features(parquet.features(columns), image=datasets.Image())
        arrays = [parquet.array(column, rows) for column in columns]
        no_images = pa.nulls(len(rows), datasets.Image.pa_type)
        table = pa.Table.from_arrays([*arrays, no_images], schema=features.arrow_schema)
        labels = datasets.Dataset(table, fingerprint=rows[0]["key"])
        super().__init__(Split(subset, "endless", labels), benchmark.kind)

    def picture(self, row: Row) -> Picture:
        drawn = self._drawn[self.place_of(row["id"])]
        pixels: Any = drawn.get("image")
        return _DrawnPicture(drawn["key"], partial(png, pixels), pixels=pixels)


class _Source(ExamplesIterable):  # type: ignore[misc]
    """A source for `datasets`, in which every shard and every shuffle draws different rows.

    It has one shard for each DataLoader worker, and only one outside a worker. With a shard for
    each rank, Accelerate would give every rank all of GRPO's repeats of a prompt.
    """

    is_typed = True  # so that `datasets` doesn't encode each image only to decode it again
    features = FEATURES

    @property
    def num_shards(self) -> int:
        data = sys.modules.get("torch.utils.data")
        worker = data and data.get_worker_info()
        return int(worker.num_workers) if worker else 1

    def shard_data_sources(self, num_shards: int, index: int, contiguous: bool = True) -> "_Source":
        return self._renamed(f"{index}/{num_shards}")

    def shuffle_data_sources(self, generator: Any) -> "_Source":
        return self._renamed(generator.bit_generator.state["state"])

    def reshard_data_sources(self) -> "_Source":
        return self

    def _renamed(self, suffix: object) -> "_Source":
        return _Source(self.generate_examples_fn, {"name": f"{self.kwargs['name']} {suffix}"})
