"""The rows of an illusion subset, masks × the recipe's own factors, and their columns."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from trompe.dataset.balancing import spread_order
from trompe.dataset.columns import ID, KEY, Column, Row
from trompe.errors import InputError
from trompe.generators.illusion.settings import IllusionSettings
from trompe.generators.plan import Plan
from trompe.io.hashing import derive_seed, digest


def columns(settings: IllusionSettings) -> list[Column]:
    def column(name: str, type: Any, meaning: str, **more: Any) -> Column:
        return Column(name=name, type=type, meaning=meaning, **more)

    labels, recipe = list(settings.labels()), settings.recipe
    shapes = [column("shape", "class", "The hidden shape.", classes=labels)]
    if 0 in settings.signal:
        meaning = "The hidden shape, or null for a control."
        shapes = [column("shape", "class", meaning, classes=labels, optional=True)]
    if settings.shapes != [1]:
        shapes = [column("shapes", "classes", "The hidden shapes, if any.", classes=labels)]
    corners = "For each shape: left, top, right and bottom, in pixels from the top left."
    shapes.append(column("boxes", "boxes", corners, drawn=True))
    if settings.tone != ["dark"]:
        shapes.append(column("tone", "string", "Whether the shapes are dark or light."))
    return [
        ID,
        column("image", "image", f"{settings.size} × {settings.size} px.", drawn=True),
        *shapes,
        *recipe.columns(settings),
        column("recipe", "string", "How the image was made."),
        column("mask", "image", "The control image. It gives away the answer.", drawn=True),
        column("mask_id", "string", "The label and name of the mask."),
        column("visibility", "float64", recipe.visibility_meaning, drawn=True),
        *recipe.name_columns(),
        column("attempt", "int64", "How many pictures were rejected before this one.", drawn=True),
        column("redrawn_for", "string", "Why they were.", drawn=True, tallied=True),
        column("seed", "int64", "The seed of this picture's noise.", drawn=True),
        KEY,
    ]


def plan(
    settings: IllusionSettings, look: str, seed: int, split: str, repeats: int, limit: int | None
) -> Plan:
    """The rows of one split. `look` is a hash of the settings that affect every row's pixels."""
    masks, labels, recipe = settings.masks, _masks_of_split(settings, split), settings.recipe
    rank = {n: at for numbers in settings.labels().values() for at, n in enumerate(numbers, 1)}
    rejections = Counter(settings.reject)

    def trial(levels: Sequence[Any], repeat: int) -> list[Row]:
        lead, count, tone, *own_levels = levels
        cell = recipe.cell(*own_levels)
        identity = [split, repeat, masks[lead].label, masks[lead].name, *cell.identity]
        if (count, tone) != (1, "dark"):
            identity += [count, tone]
        row_seed, row_id = derive_seed(seed, identity), digest("id", seed, identity)[:20]
        count *= cell.has_shape
        figures = _masks_of_row(lead, masks[lead].label, count, labels, row_seed)
        row = {
            "id": row_id,
            "seed": row_seed,
            "shape": masks[lead].label if figures else None,
            "shapes": [masks[number].label for number in figures],
            "tone": tone,
            **cell.labels,
            "recipe": recipe.kind,
            "mask_id": " + ".join(masks[number].id for number in figures),
            "mask_number": rank[lead] if settings.numbered else None,
            "figures": figures,
            "spots": tuple(settings.placement.spots(row_seed, count)),
            "rejections": rejections[row_id],
        }
        material, more = recipe.material(row, *own_levels)
        content = [masks[number].digest for number in figures]
        key = digest(look, row_seed, content, row["spots"], material, row["rejections"])
        return [row | more | {"key": key}]

    leads = [number for numbers in labels.values() for number in numbers]
    factors: list[Sequence[Any]] = [leads, settings.shapes, settings.tone]
    factors += recipe.factors(settings).values()
    # A limit takes one mask of every class before it takes a second of any.
    position = {number: at for at, number in enumerate(leads)}
    rounds = list(itertools.zip_longest(*labels.values()))
    if recipe.rotates_classes:
        rounds = [one[at % len(one) :] + one[: at % len(one)] for at, one in enumerate(rounds)]
    turns = [[position[number] for one in rounds for number in one if number is not None]]
    turns += [spread_order(len(factor), axis) for axis, factor in enumerate(factors[1:])]
    return Plan(factors, trial, repeats=repeats, limit=limit, turns=turns)


def _masks_of_split(settings: IllusionSettings, split: str) -> dict[str, list[int]]:
    """Each class's masks for a split. A stream gets the train masks, less copies of test masks."""
    if not settings.train:
        return settings.labels()
    masks, train = settings.masks, settings.train_masks()
    test = set(range(len(masks))) - train
    if (own := {"train": train, "test": test}.get(split)) is None:
        held_out = {masks[number].digest for number in test}
        own = {number for number in train if masks[number].digest not in held_out}
    chosen = {label: [n for n in some if n in own] for label, some in settings.labels().items()}
    if lacking := [label for label, numbers in chosen.items() if not numbers]:
        raise InputError(f"Every mask of {lacking[0]!r} is a copy of a test mask; add another.")
    return chosen


def _masks_of_row(
    lead: int, label: str, count: int, labels: dict[str, list[int]], seed: int
) -> tuple[int, ...]:
    """The `count` masks of a row: the lead mask, then random ones, each from a different class."""
    figures = [lead]
    others = [other for other in labels if other != label] if count > 1 else []
    while len(figures) < count:
        numbers = labels[others.pop(derive_seed(seed, "class", len(figures)) % len(others))]
        figures.append(numbers[derive_seed(seed, "mask", len(figures)) % len(numbers)])
    return tuple(figures[:count])
