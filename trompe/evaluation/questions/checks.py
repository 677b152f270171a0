"""The digit check: questions about large printed digits, which show whether images reach a model.

Some servers silently drop all images, all but one, or the oldest turns of a long conversation.
The model then answers from what is left.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.pictures import Picture, View, digit_picture
from trompe.evaluation.trials import Classes, Condition, Question, Request, Trial, Turn
from trompe.io.words import counted

DIGITS = "73825"
MIN_SHARE_READ = 0.8


class Digits(Benchmark):
    """Parses the replies to these questions. No dataset uses it, so it is not registered."""

    truth_column = "digit"

    def truth(self, row: Trial, task: str) -> Any:
        return row["truth"]


DIGIT_CHECK = Digits({"": Classes(tuple("0123456789"))})


class ImageLayout(NamedTuple):
    """The parts of a condition that decide how many images its requests hold, and in what turns."""

    shots: int
    view: str
    """Every view that sends a single image counts as "plain"."""

    @classmethod
    def of(cls, condition: Condition) -> Self:
        has_parts = len(View.named(condition.view).parts()) > 1
        return cls(condition.shots, condition.view if has_parts else "plain")

    @property
    def images(self) -> int:
        return (self.shots + 1) * len(View.named(self.view).parts())

    def __str__(self) -> str:
        examples = [counted(self.shots, "example")] if self.shots else []
        return " and ".join(examples + [f"the view {self.view}"] * (self.view != "plain"))


def single_digits(text: str, like: Request) -> Iterator[Question]:
    """Requests with one digit each. Their options and decoding are copied from `like`."""
    for index, digit in enumerate(DIGITS):
        request = replace(like, turns=(Turn(text, digit_picture(digit)),))
        yield _question(f"digit-{index}", Condition("digit", "plain"), text, digit, request)


def digits_among(
    text: str, layout: ImageLayout, real: Sequence[Turn], like: Request
) -> Iterator[Question]:
    """Copies of the `real` turns in which one image is a digit and the others are blank.

    Each image takes its turn as the digit. A last request lacks the first image, so that the
    server's token counts show whether it uses that image.
    """
    condition = Condition("digit", "among", shots=layout.shots, view=layout.view)
    slots = [(place, one.open().size) for place, turn in enumerate(real) for one in turn.images()]
    # The examples' answers hold digits of their own.
    texts = ["OK." if place % 2 else turn.text for place, turn in enumerate(real)]
    texts[-1] += f"\n\n{text}"

    def request_with(images: Sequence[tuple[int, Picture]]) -> Request:
        by_turn = ([one for at, one in images if at == place] for place in range(len(texts)))
        return replace(like, turns=tuple(map(Turn, texts, map(Picture.joined, by_turn))))

    for index in range(len(slots)):
        digit = DIGITS[index % len(DIGITS)]
        images = [
            (place, digit_picture(digit if slot == index else "", size))
            for slot, (place, size) in enumerate(slots)
        ]
        yield _question(f"picture-{index}", condition, text, digit, request_with(images))
    yield _question("without-first", condition, text, digit, request_with(images[1:]))


def _question(id: str, condition: Condition, text: str, digit: str, request: Request) -> Question:
    return Question(request, {"id": id, **condition._asdict(), "prompt": text, "truth": digit})


def layout_of(check: Trial) -> ImageLayout:
    return ImageLayout.of(Condition.of(check))


def digits_read(checks: Iterable[Trial]) -> int:
    return sum(trial["answer"] == trial["truth"] for trial in checks)


def single_image_checks(checks: Iterable[Trial]) -> list[Trial]:
    """The checks that showed one image and got a reply."""
    return [one for one in checks if layout_of(one).images == 1 and one["status"] != "error"]


def is_blind(checks: Iterable[Trial]) -> bool:
    """Whether the model read too few of the single digits."""
    single = single_image_checks(checks)
    return digits_read(single) < MIN_SHARE_READ * len(single)


class MultiImageCheck(NamedTuple):
    """The result of `digits_among` for one layout."""

    layout: ImageLayout
    read: int
    """In how many of the images' places the model found the digit."""
    counted: bool
    """The server counted more tokens with the first image than without it."""

    @property
    def read_all(self) -> bool:
        return self.read == self.layout.images

    @property
    def passed(self) -> bool:
        """A weak model may miss a digit that did reach it."""
        return self.read_all or self.counted

    def __str__(self) -> str:
        return (
            f"in requests like those with {self.layout}, it found a large digit in only "
            f"{self.read} of the {self.layout.images} images"
        )


def multi_image_checks(checks: Iterable[Trial]) -> list[MultiImageCheck]:
    by_layout: dict[ImageLayout, dict[str, Trial]] = defaultdict(dict)
    for trial in checks:
        if (layout := layout_of(trial)).images > 1:
            by_layout[layout][trial["id"]] = trial
    found = []
    for layout, trials in sorted(by_layout.items()):
        fewer = trials.pop("without-first", {}).get("prompt_tokens")
        whole = trials.get(f"picture-{layout.images - 1}", {}).get("prompt_tokens")
        has_grown = bool(fewer and whole and whole > fewer)
        found.append(MultiImageCheck(layout, digits_read(trials.values()), has_grown))
    return found
