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
    """Chooses about `share` of each class's masks for training, with at least one in each split.

    Args:
        masks: All of a subset's masks.
        labels: The positions of each class's masks.
        share: The fraction to train on, from 0 to 1.
        seed: Decides which masks are chosen.
        by: What makes two masks the same. Copies share a split, even across classes.

    Returns:
        The positions of the train split's masks.

    Raises:
        ValueError: If a class can't have masks in both splits.
    """
    names = [mask.digest if by == "content" else mask.id for mask in masks]
    is_train: dict[str, bool] = {}
    for label, numbers in labels.items():
        order = sorted(numbers, key=lambda number: derive_seed(seed, "split", masks[number].id))
        distinct = list(dict.fromkeys(names[number] for number in order))
        wanted = min(max(round(share * len(distinct)), 1), len(distinct) - 1)
        wanted -= sum(is_train.get(name, False) for name in distinct)
        for place, name in enumerate([name for name in distinct if name not in is_train]):
            is_train[name] = place < wanted
        if len({is_train[name] for name in distinct}) < 2:
            has = "one" if len(distinct) == 1 else "only copies of other classes' masks"
            raise ValueError(
                f"train needs two different masks of every class, and {label!r} has {has}; "
                "add a mask, or remove train"
            )
    return {number for number, name in enumerate(names) if is_train[name]}
