"""Questions about large digits, which show whether images reach a model.

Some servers drop images without a word, or the oldest turns of a long conversation, and the model
then answers from what is left.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.pictures import digit_picture
from trompe.evaluation.trials import Classes, Condition, Question, Request, Trial, Turn

DIGITS = "73825"
ENOUGH_DIGITS = 0.8


class Digits(Benchmark):
    """Reads the replies to these questions. No dataset is for it, so it is not registered."""

    truth_column = "digit"

    def truth(self, row: Trial, task: str) -> Any:
        return row["truth"]


DIGIT_CHECK = Digits({"": Classes(tuple("0123456789"))})


def single_digits(text: str, like: Request) -> Iterator[Question]:
    """One picture in each request, which takes its options and decoding from `like`."""
    for index, digit in enumerate(DIGITS):
        request = replace(like, turns=(Turn(text, digit_picture(digit)),))
        yield _question(f"digit-{index}", Condition("digit", "plain"), text, digit, request)


def digits_among(text: str, real: Sequence[Turn], like: Request) -> Iterator[Question]:
    """Requests as long as the `real` turns, each with a digit in one place and blanks elsewhere.

    The last one lacks the first picture, so that token counts show whether that picture is used.
    """
    sizes = {place: turn.picture.open().size for place, turn in enumerate(real) if turn.picture}
    condition = Condition("digit", "among", shots=len(sizes) - 1)
    # The examples' answers hold digits of their own.
    texts = ["OK." if place % 2 else turn.text for place, turn in enumerate(real)]
    texts[-1] += f"\n\n{text}"
    for index, shown in enumerate(sizes):
        digit = DIGITS[index % len(DIGITS)]
        pictures = {p: digit_picture(digit if p == shown else "", s) for p, s in sizes.items()}
        turns = tuple(Turn(said, pictures.get(place)) for place, said in enumerate(texts))
        yield _question(f"picture-{index}", condition, text, digit, replace(like, turns=turns))
    fewer = replace(like, turns=(Turn(texts[0]), *turns[1:]))
    yield _question("without-first", condition, text, digit, fewer)


def _question(id: str, condition: Condition, text: str, digit: str, request: Request) -> Question:
    return Question(request, {"id": id, **condition._asdict(), "prompt": text, "truth": digit})


def digits_read(checks: Iterable[Trial]) -> int:
    return sum(trial["answer"] == trial["truth"] for trial in checks)


def is_blind(checks: Iterable[Trial]) -> bool:
    """Whether the model read too few of the single digits."""
    single = [trial for trial in checks if not trial["shots"] and trial["status"] != "error"]
    return digits_read(single) < ENOUGH_DIGITS * len(single)


class FewShotCheck(NamedTuple):
    shots: int
    read: int
    """Of the `shots + 1` places."""
    counted: bool
    """The server counted more tokens with the first picture than without it."""

    @property
    def passed(self) -> bool:
        """A weak model may miss a digit that it was given."""
        return self.read > self.shots or self.counted

    def __str__(self) -> str:
        return (
            f"in requests as long as those with {self.shots} examples, it found a large digit in "
            f"only {self.read} of the {self.shots + 1} pictures"
        )


def few_shot_checks(checks: Iterable[Trial]) -> list[FewShotCheck]:
    by_shots: dict[int, dict[str, Trial]] = defaultdict(dict)
    for trial in checks:
        if trial["shots"]:
            by_shots[trial["shots"]][trial["id"]] = trial
    found = []
    for shots, trials in sorted(by_shots.items()):
        fewer = trials.pop("without-first", {}).get("prompt_tokens")
        whole = trials.get(f"picture-{shots}", {}).get("prompt_tokens")
        counted = bool(fewer and whole and whole > fewer)
        found.append(FewShotCheck(shots, digits_read(trials.values()), counted))
    return found
