"""The few trials that a report shows with their pictures."""

from bisect import insort
from collections.abc import Iterable
from operator import itemgetter

from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.pictures import View, encoded
from trompe.evaluation.trials import Condition, Trial
from trompe.io.files import data_url

MAX_EXAMPLES = 12
OF_A_KIND = 3
SIDE = 224


def thumbnails(trials: Iterable[Trial], stimuli: Stimuli) -> dict[str, str]:
    """Right, wrong and unparsed replies, from as many conditions as fit."""
    kinds: dict[tuple[Condition, str], list[Trial]] = {}
    for trial in trials:
        if trial["status"] != "error":
            kind = kinds.setdefault((Condition.of(trial), verdict(trial, stimuli.benchmark)), [])
            insort(kind, trial, key=itemgetter("key"))
            del kind[OF_A_KIND:]
    ranked = sorted(kinds.values(), key=lambda kind: kind[0]["key"])
    in_turn = [kind[turn] for turn in range(OF_A_KIND) for kind in ranked if kind[turn:]]
    return {trial["key"]: _thumbnail(trial, stimuli) for trial in in_turn[:MAX_EXAMPLES]}


def verdict(trial: Trial, benchmark: Benchmark) -> str:
    if trial["answer"] is None:
        return str(trial["status"])
    return benchmark.verdict(trial["answer"], trial["truth"])


def _thumbnail(trial: Trial, stimuli: Stimuli) -> str:
    image = stimuli.picture(trial).seen(View.named(trial["view"])).open()
    image.thumbnail((SIDE, SIDE))
    return data_url(encoded(image, "JPEG"), "image/jpeg")
