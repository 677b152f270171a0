"""Which images each participant sees, and under what names."""

import math
from dataclasses import asdict, dataclass
from random import Random
from typing import cast

from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.data.labels import VERSION
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.folder import About
from trompe.evaluation.trials import digest
from trompe.study import catches
from trompe.study.key import Key
from trompe.study.records import MAX_TRIALS, Response, Study

DISTANCES = (10, 300)


@dataclass(frozen=True)
class StudyOptions:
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


def assign_images(stimuli: Stimuli, options: StudyOptions, consent: str) -> Key:
    """Chooses the images, gives them names that hide their answers, and deals them into lists."""
    benchmark = stimuli.benchmark
    benchmark.check_study(stimuli.subset)
    response, choices = _response(benchmark, options), benchmark.choices()
    chosen = [row | {"image": stimuli.picture(row).digest} for row in stimuli.spread(options.limit)]
    # Only someone who has the labels already can work out a name, or what a catch trial asks for.
    labels = [benchmark.answer_labels(row) | {"image": row["image"]} for row in chosen]
    secret = digest(asdict(options), labels, choices)
    task = next(iter(benchmark.tasks))
    chosen = [row | benchmark.trial_fields(row, task, [], {}) for row in chosen]
    random, rows = Random(secret), {digest(secret, row["id"]): row for row in chosen}
    lists, wanted = [], {}
    # Dealt like cards, so that the lists have equal shares of each stratum.
    deck = sorted(random.sample(list(rows), len(rows)), key=lambda n: benchmark.stratum(rows[n]))
    count = math.ceil(len(rows) / options.trials)
    for number, names in enumerate(deck[first::count] for first in range(count)):
        angles = {name: benchmark.visual_angle(rows[name]) for name in names}
        for index, answer in enumerate(catches.asked(response, choices, options.catches, random)):
            name = digest(secret, number, index)
            wanted[name], angles[name] = answer, angles[random.choice(names)]
        lists.append(dict(sorted(angles.items())))
    if options.distance_cm and not any(angle for angles in lists for angle in angles.values()):
        raise InputError(
            "--distance is for images that have a true size, as slant's do; leave it out."
        )
    study = Study(
        id=digest(secret),
        response=response,
        choices=choices,
        distance_cm=options.distance_cm or 57,
        consent=consent,
        lists=lists,
    )
    about = About(
        model=f"people:{study.id[:8]}",
        benchmark=benchmark.kind,
        subset=stimuli.subset,
        split=stimuli.split,
        labels=VERSION,
        classes=stimuli.classes,
    )
    return Key(study=study, about=about, rows=rows, catches=wanted)


def _response(benchmark: Benchmark, options: StudyOptions) -> Response:
    response = options.response or benchmark.study_responses[0]
    if response not in benchmark.study_responses:
        raise InputError(
            f"--response {response} is not for the {benchmark.kind} benchmark; leave it out."
        )
    return cast(Response, response)
