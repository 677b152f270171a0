"""The questions of `trompe eval` as rows of chat messages and images."""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import datasets

from trompe import __version__
from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Model
from trompe.evaluation.options import Options
from trompe.evaluation.pictures import Picture, encoded
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.questions.plan import QuestionPlan
from trompe.evaluation.run import train_split
from trompe.evaluation.trials import Condition, Question, Reply, Request, digest
from trompe.integrations.scoring import Scoring

FEATURES = datasets.Features(
    id=datasets.Value("string"),
    # As a struct, an image's part would get the key "text", which misleads some chat templates.
    prompt=datasets.List(datasets.Json()),
    images=datasets.List(datasets.Image()),
    answer=datasets.Value("string"),
    scoring=datasets.Value("string"),
)


class _OutsideModel(Model):
    """A placeholder for the chat model that another harness or trainer will ask."""

    reads = True
    fingerprint = ""

    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        raise TypeError("only another harness can ask this model")


class QuestionSet:
    """The questions about one split. Each has a single reply.

    Args:
        design: The conditions.
        stimuli: The rows to ask about.
        train: Gives the rows that examples come from.
    """

    def __init__(
        self, design: QuestionOptions, stimuli: Stimuli, train: Callable[[], Stimuli]
    ) -> None:
        self.stimuli, self.benchmark = stimuli, stimuli.benchmark
        self._plan = plan = QuestionPlan(design, _OutsideModel(), stimuli, train)
        for task, style, *_ in plan.conditions:
            if self.benchmark.tasks[task].graded or len(plan.prompts.texts(task, style)) > 1:
                raise InputError(
                    f"The task {task} takes several replies to each image, so only `trompe eval` "
                    "can ask it; choose another task."
                )

    @classmethod
    def of(cls, options: Options) -> "QuestionSet":
        """The questions that `trompe eval` asks with these options."""
        design, stimuli = options.design(), options.stimuli
        train = partial(train_split, options.data, options.subset, stimuli.benchmark.kind)
        return cls(design, stimuli, train)

    def only_condition(self) -> Condition:
        """Raises InputError if there are several, since a harness would pool their scores."""
        first, *others = self._plan.conditions
        if others:
            raise InputError(
                f"A harness scores one condition at a time, and these options give '{first}' and "
                f"'{others[0]}'; give each option one value."
            )
        return first

    @cached_property
    def questions(self) -> list[Question]:
        return self._plan.unsigned()

    @cached_property
    def digest(self) -> str:
        """A hash that changes if anything in the rows does."""
        rows = (self.row(one, lambda seen: (seen.digest, str(seen.view))) for one in self.questions)
        return digest(__version__, list(map(digest, rows)))

    def row(self, question: Question, image: Callable[[Picture], Any]) -> Row:
        """A row with the columns of FEATURES. `image` turns a picture into what the row holds."""
        request, trial = question
        prompt, images = [], list[Any]()
        for index, turn in enumerate(request.turns):
            parts = turn.images()
            content = [*({"type": "image"} for _ in parts), {"type": "text", "text": turn.text}]
            prompt.append({"role": "assistant" if index % 2 else "user", "content": content})
            images += map(image, parts)
        follow_up = self._plan.prompts.follow_up(trial["task"])
        return {
            "id": trial["id"],
            "prompt": prompt,
            "images": images,
            "answer": self.benchmark.right_replies(trial, Condition.of(trial))[0],
            "scoring": Scoring(self.benchmark, trial, follow_up).to_json(),
        }

    def rows(self) -> Iterator[Row]:
        """The rows. Each image is the PNG that `trompe eval` sends, in the form of `datasets`."""
        stored = lru_cache(64)(lambda picture: {"bytes": encoded(picture.open()), "path": None})
        return (self.row(question, stored) for question in self.questions)

    def dataset(self) -> datasets.Dataset:
        """The rows, kept in the cache of `datasets`."""
        return datasets.Dataset.from_generator(
            self.rows,
            FEATURES,
            split=datasets.NamedSplit(self.stimuli.split),
            fingerprint=self.digest,
            writer_batch_size=100,
        )
