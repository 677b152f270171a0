"""All of a run's questions, without holding their requests."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from trompe.evaluation.shelf import Shelf
from trompe.evaluation.trials import Condition, Question


class Posed(Sequence[Question]):
    """`pose` gives the question at each of so many places, or None, and is called again to ask."""

    def __init__(self, pose: Callable[[int], Question | None], places: int) -> None:
        self.trials = Shelf("key")
        """As they stand before their replies."""
        self.counts: Counter[Condition] = Counter()
        self.observers: set[str] = set()
        self._pose = pose
        self._places, self._calls, self._images = array("q"), array("i"), array("i")
        for place in range(places):
            if question := pose(place):
                self.trials.put(question.keyed_trial())
                self.counts[Condition.of(question.trial)] += 1
                self.observers.add(question.trial["observer"])
                self._places.append(place)
                self._calls.append(question.request.calls())
                self._images.append(sum(bool(turn.picture) for turn in question.request.turns))

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, number: Any) -> Any:
        question = self._pose(self._places[number])
        return question and Question(question.request, self.trials[number])

    def cost(self, numbers: Sequence[int]) -> tuple[int, int]:
        """The requests that these questions take, and the images in them."""
        requests = sum(self._calls[number] for number in numbers)
        return requests, sum(self._calls[number] * self._images[number] for number in numbers)
