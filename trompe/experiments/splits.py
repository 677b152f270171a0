"""Rows to fit on and rows to test on, which share no pattern and no mask."""

from collections import defaultdict
from collections.abc import Iterable

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data.sources import load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.trials import digest

HELD_OUT = 0.25


def without_controls(stimuli: Stimuli) -> Stimuli:
    """Leaves out the images with no shape, which a classifier of shapes can't answer."""
    return stimuli.with_rows(row for row in stimuli.rows if not stimuli.benchmark.is_control(row))


def train_and_test(
    data: str, subset: str | None, split: str | None, seed: int
) -> tuple[Stimuli, Stimuli]:
    """Without a `train` split, a quarter of the patterns or of each class's masks are the test.

    Controls are never among the training rows.
    """
    loaded = load_split(data, subset, split)
    test = Stimuli(loaded)
    if not test.benchmark.probe_targets(test.rows[0]):
        raise InputError(f"An experiment needs one shape an image; build {test.subset} with one.")
    if "train" in loaded.among and loaded.name != "train":
        train = Stimuli(load_split(data, subset, "train"))
    else:
        train, test = test, test.with_rows(_held_out(test, seed))
    # A row with no named pattern goes by its file's name, which another split may use too.
    named = (row for row in test.rows if train.split == test.split or row["cluster"] != row["id"])
    taken = {row["cluster"] for row in named}
    if train.split != test.split:
        taken |= train.clusters.shared_with(test.clusters)
    train = without_controls(train.with_rows(r for r in train.rows if r["cluster"] not in taken))
    if not train.rows or all(map(test.benchmark.is_control, test.rows)):
        raise InputError(
            f"{test.subset} can't be split so that training and test share no pattern or mask; "
            "it needs several values of pattern_id, or of mask_id in a class."
        )
    return train, test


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
