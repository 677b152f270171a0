"""Masks to train on in place of those that a preset is tested with."""

from collections.abc import Sequence

from trompe.generators.illusion.masks import SHIPPED, Mask, gather_masks


def spares_for(masks: Sequence[Mask]) -> list[Mask]:
    """The spare masks of the same classes. Empty unless all of `masks` are from one preset set."""
    labels, shown = {mask.label for mask in masks}, {mask.digest for mask in masks}
    for spare in sorted(SHIPPED.glob("*_spare")):
        folders = spare, SHIPPED / spare.name.removesuffix("_spare")
        if all(any((one / f"{mask.id}.png").is_file() for one in folders) for mask in masks):
            found = map(Mask.model_validate, gather_masks(f"preset:{spare.name}", "auto", False))
            return [mask for mask in found if mask.label in labels and mask.digest not in shown]
    return []
