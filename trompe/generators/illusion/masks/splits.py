"""Which masks are for training, and which are held out for the test."""

from collections.abc import Sequence
from typing import Literal

from trompe.generators.illusion.masks import Mask
from trompe.io.hashing import derive_seed


def train_masks(
    masks: Sequence[Mask],
    labels: dict[str, list[int]],
    share: float,
    seed: int,
    by: Literal["content", "name"],
) -> set[int]:
    """The positions of about that share of each class's masks, leaving one or more on each side.

    Args:
        masks: All of a subset's masks.
        labels: The positions of each class's masks.
        share: From 0 to 1.
        seed: Chooses them.
        by: What makes two masks the same. The same masks share a split, even across classes.

    Raises:
        ValueError: If a class can't have masks on both sides.
    """
    names = [mask.digest if by == "content" else mask.id for mask in masks]
    is_train: dict[str, bool] = {}
    for label, numbers in labels.items():
        order = sorted(numbers, key=lambda number: derive_seed(seed, "split", masks[number].id))
        unlike = list(dict.fromkeys(names[number] for number in order))
        wanted = min(max(round(share * len(unlike)), 1), len(unlike) - 1)
        wanted -= sum(is_train.get(name, False) for name in unlike)
        for place, name in enumerate([name for name in unlike if name not in is_train]):
            is_train[name] = place < wanted
        if len({is_train[name] for name in unlike}) < 2:
            has = "one" if len(unlike) == 1 else "only copies of other classes' masks"
            raise ValueError(f"train needs two masks of every class, and {label!r} has {has}")
    return {number for number, name in enumerate(names) if is_train[name]}
