"""Which images each participant sees, and under what names."""

import math
from dataclasses import asdict, dataclass
from random import Random

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data.labels import VERSION, answer_labels
from trompe.evaluation.data.sources import Split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.folder import About
from trompe.evaluation.trials import NO_SHAPE, digest
from trompe.study import catches
from trompe.study.key import Key
from trompe.study.records import MAX_TRIALS, Response, Study

# An image without a field of view has no right size, and this one fits a laptop.
USUAL_ANGLE = 15.0
DISTANCES = (10, 300)


@dataclass(frozen=True)
class Design:
    limit: int
    trials: int
    """The most that one participant answers, catch trials aside."""
    catches: int
    response: Response | None = None
    distance_cm: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.trials + self.catches > MAX_TRIALS:
            raise InputError(f"A sitting takes {MAX_TRIALS:,} trials at most; lower --trials.")
        near, far = DISTANCES
        if self.distance_cm is not None and not near <= self.distance_cm <= far:
            raise InputError(f"--distance is {self.distance_cm:g}; give {near} to {far} cm.")


def askable(split: Split) -> Stimuli:
    stimuli = Stimuli(split)
    if stimuli.benchmark == "shapes":
        raise InputError(
            f"{split.subset} can have several shapes an image, or none, and a study asks for "
            "exactly one; build it without `shapes`."
        )
    if stimuli.slant_style() == "plane":
        raise InputError(
            f"{split.subset} has planes, and a study asks about a fold; "
            "build it with a dihedral or hyperbolic surface."
        )
    if len(stimuli.classes) > 1:
        raise InputError(f"The data has several subsets; name one of {', '.join(stimuli.classes)}.")
    if any(len(classes.shapes) < 2 for classes in stimuli.classes.values()):
        raise InputError(f"{split.subset} has one shape, and a choice needs two; add another.")
    return stimuli


def planned(stimuli: Stimuli, design: Design, consent: str) -> Key:
    slant, response = stimuli.benchmark == "slant", _response(stimuli, design)
    choices = sorted(name for classes in stimuli.classes.values() for name in classes.shapes)
    choices += [NO_SHAPE] * stimuli.has_controls
    chosen = [row | {"image": stimuli.picture(row).digest} for row in stimuli.spread(design.limit)]
    # Only someone who has the labels already can work out a name, or what a catch trial asks for.
    labels = [answer_labels(row) | {"image": row["image"]} for row in chosen]
    secret = digest(asdict(design), labels, choices)
    offered = {"may_be_none": True} if stimuli.has_controls else {}
    random, rows = Random(secret), {digest(secret, row["id"]): row | offered for row in chosen}
    lists, wanted = [], {}
    for number, names in enumerate(_dealt(rows, math.ceil(len(rows) / design.trials), random)):
        angles = {name: rows[name].get("fov") or USUAL_ANGLE if slant else None for name in names}
        for index, answer in enumerate(catches.asked(response, choices, design.catches, random)):
            name = digest(secret, number, index)
            wanted[name], angles[name] = answer, angles[random.choice(names)]
        lists.append(dict(sorted(angles.items())))
    study = Study(
        id=digest(secret),
        response=response,
        choices=choices,
        distance_cm=design.distance_cm or 57,
        consent=consent,
        lists=lists,
    )
    about = About(
        model=f"people:{study.id[:8]}",
        benchmark=stimuli.benchmark,
        subset=stimuli.subset,
        split=stimuli.split,
        labels=VERSION,
        classes=stimuli.classes,
    )
    return Key(study=study, about=about, rows=rows, catches=wanted)


def _response(stimuli: Stimuli, design: Design) -> Response:
    if stimuli.benchmark == "slant":
        return design.response or "adjust"
    if design.response or design.distance_cm:
        raise InputError("--response and --distance are for slant; leave them out for illusions.")
    return "choice"


def _dealt(rows: dict[str, Row], count: int, random: Random) -> list[list[str]]:
    """Lists with equal shares of each shape and mask, or of each sign and field of view."""

    def stratum(name: str) -> tuple[object, ...]:
        row = rows[name]
        if "shape" in row:
            return row["shape"], row["cluster"]
        return row["signed_slant"] < 0, row.get("fov", 0)

    deck = sorted(random.sample(list(rows), len(rows)), key=stratum)
    return [deck[first::count] for first in range(count)]
