"""Rows to fit on and rows to test on, which share no pattern and no mask."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data.clusters import Clusters
from trompe.evaluation.data.sources import FIRST, load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.trials import digest

HELD_OUT = 0.25


def without_controls(stimuli: Stimuli) -> Stimuli:
    """Leaves out the images with no shape, which a classifier of shapes can't answer."""
    return stimuli.with_rows(row for row in stimuli.rows if not stimuli.benchmark.is_control(row))


def train_and_test(
    data: str,
    subset: str | None,
    split: str | None,
    seed: int,
    train_subset: str | None = None,
    kind: str | None = None,
) -> tuple[Stimuli, Stimuli]:
    """The rows to train on, without controls, and the rows to test on.

    Training uses the split `train`, or else the only split, without the test's patterns or masks.
    If that leaves no rows, the test keeps only a quarter of its patterns, or of each class's masks.

    Args:
        data: A folder or a repo.
        subset: The subset to test on.
        split: The split to test on. By default `test`, or the only one.
        seed: Chooses that quarter.
        train_subset: The subset to train on. By default, the one to test on.
        kind: The benchmark, if the data fits several.
    """
    tested = load_split(data, subset, split)
    trained = load_split(data, train_subset, FIRST) if train_subset else tested
    if "train" in trained.among:
        trained = load_split(data, train_subset or subset, "train")
    test = Stimuli(tested, kind)
    train = without_controls(test if trained is tested else Stimuli(trained, kind))
    if not test.benchmark.probe_targets(test.rows[0]):
        raise InputError(
            f"An experiment needs one shape in each image, but {test.subset} can have several; "
            "build it without `shapes`."
        )
    if train.benchmark.kind != test.benchmark.kind:
        raise InputError(
            f"{train.subset} is for the benchmark {train.benchmark.kind}, and {test.subset} for "
            f"{test.benchmark.kind}; give a --train-subset that is asked the same question."
        )
    rows = _disjoint_from_test(train, test, test.clusters)
    if not rows:
        test = test.with_rows(_held_out(test, seed))
        if places := [test.place_of(row["id"]) for row in test.rows]:
            # The clusters of `test` are still those of its whole split.
            held = Stimuli(replace(tested, rows=tested.rows.select(places)), kind)
            rows = _disjoint_from_test(train, test, held.clusters)
    if not rows or all(map(test.benchmark.is_control, test.rows)):
        raise InputError(
            f"{test.subset} can't be split so that training and test share no pattern or mask; "
            "it needs several values of pattern_id, or of mask_id in a class."
        )
    return train.with_rows(rows), test


def _disjoint_from_test(train: Stimuli, test: Stimuli, clusters: Clusters) -> list[Row]:
    """The training rows that share no pattern or mask with the test, by name or by content."""
    is_one_split = (train.subset, train.split) == (test.subset, test.split)
    # A row with no named pattern goes by its file's name, which another split may use too.
    taken = {row["cluster"] for row in test.rows if is_one_split or row["cluster"] != row["id"]}
    taken |= train.clusters.shared_with(clusters)
    return [row for row in train.rows if row["cluster"] not in taken]


def _held_out(stimuli: Stimuli, seed: int) -> list[Row]:
    benchmark, rows, classes = stimuli.benchmark, stimuli.rows, defaultdict(set)
    task, choices = next(iter(benchmark.tasks)), set(benchmark.choices())
    for row in rows:
        answer = benchmark.as_reply(benchmark.truth(row, task))
        classes[answer if answer in choices else None].add(row["cluster"])
    held = {
        cluster
        for clusters in classes.values()
        for cluster in random_share(clusters, HELD_OUT, seed)
    }
    return [row for row in rows if row["cluster"] in held]


def random_share(names: Iterable[str], share: float, seed: int) -> list[str]:
    """A random share of the names: at least one, unless that would leave none."""
    order = sorted(names, key=lambda name: digest(seed, name))
    return order[: min(max(round(share * len(order)), 1), len(order) - 1)]


def content_digest(stimuli: Stimuli) -> str:
    """A hash that changes with any answer or pixel."""
    labels = stimuli.benchmark.answer_labels
    return digest([(labels(row), stimuli.picture(row).digest) for row in stimuli.rows])
