"""The worked examples and the practice that come before a study's trials."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from random import Random

from PIL import Image

from trompe.dataset.columns import Row
from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.trials import digest
from trompe.study import catches
from trompe.study.records import Lesson, Response, direction

Pictures = dict[str, Callable[[], Image.Image]]
"""For each image's name, the function that draws or opens it."""


class Lessons:
    """Makes worked examples and practice trials, and collects their images in `pictures`."""

    def __init__(
        self, benchmark: Benchmark, response: Response, choices: list[str], secret: str
    ) -> None:
        self._benchmark, self._briefing = benchmark, benchmark.briefing
        self._response, self._choices, self._secret = response, choices, secret
        self._random = Random(digest(secret, "practice"))
        self.pictures: Pictures = {}

    def examples(self) -> list[Lesson]:
        return [self._drawn(answer) for answer in self._briefing.examples]

    def practice(self, count: int, spare: Stimuli, trials: Sequence[Row]) -> list[Lesson]:
        """Practice on easy rows of `spare` that are not trials, or on drawings if too few exist."""
        clusters = {row["cluster"] for row in trials}
        rows = islice(self._candidates(spare, {row["image"] for row in trials}, clusters), count)
        lessons = []
        for row, answer in rows:
            # Feedback would give away the answer to a trial with the same mask or pattern.
            told = None if row["cluster"] in clusters else answer
            lessons.append(lesson := self._lesson(spare.picture(row).open, told))
            lesson.degrees = self._benchmark.visual_angle(row)
        lessons += map(
            self._drawn, catches.random_answers(self._choices, count - len(lessons), self._random)
        )
        return self._random.sample(lessons, count)

    def _candidates(
        self, spare: Stimuli, images: set[str], clusters: set[str]
    ) -> Iterator[tuple[Row, float | str]]:
        """Rows with their answers, the easiest first. The signs or choices take turns."""
        task = next(iter(self._benchmark.tasks))
        rows = self._random.sample(list(spare.rows), len(spare.rows))
        rows.sort(key=lambda row: (row["cluster"] in clusters, -self._briefing.ease(row)))
        by_direction = defaultdict(list)
        for row in rows:
            answer = self._benchmark.truth(row, task)
            if answer in self._choices if self._choices else answer != 0:
                by_direction[direction(answer)].append((row, answer))

        def unseen(found: list[tuple[Row, float | str]]) -> Iterator[tuple[Row, float | str]]:
            return (one for one in found if spare.picture(one[0]).digest not in images)

        return filter(None, chain.from_iterable(zip_longest(*map(unseen, by_direction.values()))))

    def _drawn(self, answer: float | str) -> Lesson:
        if self._briefing.examples:
            return self._lesson(partial(self._briefing.diagram, answer), answer)
        return self._lesson(
            partial(catches.instruction, self._response, answer, "Practice"), answer
        )

    def _lesson(self, picture: Callable[[], Image.Image], answer: float | str | None) -> Lesson:
        name = digest(self._secret, "lesson", len(self.pictures))
        self.pictures[name] = picture
        text = "" if answer is None else self._briefing.describe(answer)
        return Lesson(image=name, answer=answer, text=text)
