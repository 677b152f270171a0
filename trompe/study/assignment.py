"""Which images each participant sees, and under what names."""

import math
import re
from dataclasses import dataclass
from functools import partial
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
from trompe.study.lessons import Lessons, Pictures
from trompe.study.records import MAX_TRIALS, SIDES, Response, Study

DISTANCES = (10, 300)
NEAREST_CM = 20
"""Many adults can't keep a nearer screen in focus."""
WEB_URL = r"https?://[^\s/]\S*"


@dataclass(frozen=True)
class StudyOptions:
    limit: int
    trials: int
    """The maximum number of images for one participant, not counting catch trials."""
    catches: int
    response: Response | None = None
    distance_cm: float | None = None
    seed: int = 0
    practice: int = 4
    id_parameter: str | None = None
    """The parameter of the link whose value is stored with a participant's answers."""
    completion_url: str | None = None
    """Where participants are sent once their answers are saved or downloaded."""

    def __post_init__(self) -> None:
        if self.trials + self.catches > MAX_TRIALS:
            raise InputError(
                f"--trials and --catch add up to over {MAX_TRIALS:,}, which is the limit for one "
                "participant; lower one of them."
            )
        near, far = DISTANCES
        if self.distance_cm is not None and not near <= self.distance_cm <= far:
            raise InputError(f"--distance is {self.distance_cm:g}; give {near} to {far} cm.")
        if self.id_parameter is not None and not re.fullmatch(r"[\w-]+", self.id_parameter):
            raise InputError(
                f"--id-parameter is {self.id_parameter!r}; give only the parameter's name, such as "
                "PROLIFIC_PID."
            )
        if self.completion_url is not None and not re.fullmatch(WEB_URL, self.completion_url):
            raise InputError(
                f"--completion-url is {self.completion_url!r}; give the whole address, which "
                "starts with https://."
            )


def assign_images(
    stimuli: Stimuli, spare: Stimuli, options: StudyOptions, consent: str
) -> tuple[Key, Pictures]:
    """Chooses the images, gives them names that hide their answers, and splits them into lists.

    Practice pictures come from `spare`, which may be `stimuli` itself.
    """
    benchmark = stimuli.benchmark
    benchmark.check_study(stimuli.subset)
    response, briefing = _response(benchmark, options), benchmark.briefing
    choices = {"choice": benchmark.choices(), "side": SIDES}.get(response, [])
    chosen = [row | {"image": stimuli.picture(row).digest} for row in stimuli.spread(options.limit)]
    # The secret hashes the labels, so nobody without them can work out names or catch trials.
    labels = [benchmark.answer_labels(row) | {"image": row["image"]} for row in chosen]
    # It omits the two recruiting options, so that they can be added to a running study.
    secret = digest(vars(options) | {"id_parameter": None, "completion_url": None}, labels, choices)
    task = next(iter(benchmark.tasks))
    chosen = [row | benchmark.trial_fields(row, task, [], {}) for row in chosen]
    random, rows = Random(secret), {digest(secret, row["id"]): row for row in chosen}
    pictures: Pictures = {name: stimuli.picture(row).open for name, row in rows.items()}
    lists, wanted, diagrams = [], {}, []
    # Dealt like cards, so that the lists have equal shares of each stratum.
    deck = sorted(random.sample(list(rows), len(rows)), key=lambda n: benchmark.stratum(rows[n]))
    count = math.ceil(len(rows) / options.trials)
    for number, names in enumerate(deck[first::count] for first in range(count)):
        angles = {name: benchmark.visual_angle(rows[name]) for name in names}
        for index, answer in enumerate(catches.random_answers(choices, options.catches, random)):
            name = digest(secret, number, index)
            wanted[name], angles[name] = answer, angles[random.choice(names)]
            if briefing.examples and index % 4 < 2:
                diagrams.append(name)
                draw = partial(catches.diagram, briefing, answer)
            else:
                draw = partial(catches.instruction, response, answer, "Attention check")
            pictures[name] = partial(catches.sized_like, pictures[names[0]], draw)
        lists.append(dict(sorted(angles.items())))
    lessons = Lessons(benchmark, response, choices, secret)
    study = Study(
        id=digest(secret),
        response=response,
        choices=choices,
        distance_cm=options.distance_cm or 57,
        consent=consent,
        lists=lists,
        nearest_cm=min(options.distance_cm or NEAREST_CM, NEAREST_CM),
        instructions=briefing.instructions(),
        question=briefing.question(response),
        examples=lessons.examples(),
        practice=lessons.practice(options.practice, spare, chosen),
        id_parameter=options.id_parameter,
        completion_url=options.completion_url,
    )
    if options.distance_cm and not study.widest:
        raise InputError(
            "--distance applies only to images with a field of view, such as slant's; leave it out."
        )
    if study.widest:
        sizes = (pictures[name]().size for name in rows)
        study.aspect = max(1, *(height / width for width, height in sizes))
    about = About(
        model=f"people:{study.id[:8]}",
        benchmark=benchmark.kind,
        subset=stimuli.subset,
        split=stimuli.split,
        labels=VERSION,
        classes=stimuli.classes,
    )
    key = Key(study=study, about=about, rows=rows, catches=wanted, diagrams=diagrams)
    return key, pictures | lessons.pictures


def _response(benchmark: Benchmark, options: StudyOptions) -> Response:
    response = options.response or benchmark.study_responses[0]
    if response not in benchmark.study_responses:
        raise InputError(
            f"--response {response} doesn't apply to the {benchmark.kind} benchmark; leave it out."
        )
    return cast(Response, response)
