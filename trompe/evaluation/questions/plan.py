"""Turns the options and a split into one question for each image and condition."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import Any

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import PickExamples, Task
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.pictures import View
from trompe.evaluation.questions.checks import DIGITS as DIGITS
from trompe.evaluation.questions.checks import ImageLayout, digits_among, single_digits
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.questions.prompts import Prompts, filled
from trompe.evaluation.trials import SAMPLES, Condition, Question, Request, Turn, digest


class QuestionPlan:
    def __init__(
        self,
        design: QuestionOptions,
        observer: Observer,
        stimuli: Stimuli,
        train: Callable[[], Stimuli],
    ) -> None:
        self._design, self._observer, self._stimuli, self._train = design, observer, stimuli, train
        self._benchmark = benchmark = stimuli.benchmark
        self.conditions = design.conditions(benchmark)
        self.prompts = Prompts(benchmark, design.prompts)
        benchmark.check(self.conditions, self.prompts, stimuli.subset)
        labels = [name for some in stimuli.classes.values() for name in some.shapes + some.scenes]
        self.prompts.for_classes("class_captions", labels)
        self._synonyms = self.prompts.synonyms(labels)
        self._options: dict[tuple[str | None, Condition], dict[str, str]] = {}
        observer.check(stimuli, self.conditions)
        self.rows = observer.rows_of(stimuli, design.limit)

    def questions(self) -> list[Question]:
        """The questions, each with the key under which the observer's reply is stored."""
        return [question.signed(self._observer.fingerprint) for question in self.unsigned()]

    def unsigned(self) -> list[Question]:
        """The questions without keys, grouped by image so that a model encodes each only once."""
        found = (self._question(row, one) for row in self.rows for one in self.conditions)
        questions = [question for question in found if question]
        asked = {Condition.of(question.trial) for question in questions}
        for condition in self.conditions:
            if condition not in asked:
                raise InputError(
                    f"The data has too few rows or classes to find examples for '{condition}'; "
                    "use fewer --shots, or more data."
                )
        return questions

    def checks(self) -> list[Question]:
        """The digit check. A server also gets one for each layout that has several images."""
        questions: list[Question] = []
        options = {name: self.prompts.caption("digit", name=name) for name in "0123456789"}
        like = Request((), options=options, **self._decoding(Task()))
        if self._observer.sees:
            questions += single_digits(self.prompts.texts("digit", "plain")[0], like)
        for layout in sorted(set(map(ImageLayout.of, self.conditions))):
            if layout.images > 1 and self._observer.remote:
                real = (
                    self._first_turns(c) for c in self.conditions if ImageLayout.of(c) == layout
                )
                text = self.prompts.texts("digit", "among")[0]
                questions += digits_among(text, layout, max(real, key=_size), like)
        fingerprint = self._observer.for_digit_check().fingerprint
        return [question.signed(fingerprint) for question in questions]

    def _first_turns(self, condition: Condition) -> Sequence[Turn]:
        """The split's first request. It ignores the limit, so a new limit needs no new check."""
        questions = (self._question(row, condition) for row in self._stimuli.rows)
        return next(filter(None, questions)).request.turns

    def _question(self, row: Row, condition: Condition) -> Question | None:
        # The draws ignore task, style and view, so that those are compared on equal terms.
        random = Random(digest(self._design.seed, row["id"]))
        benchmark, task = self._benchmark, condition.task
        blanks = benchmark.blanks(row, random)
        wording = self.prompts.texts(condition.task, condition.style)
        texts = [filled(text, blanks) for text in wording]
        examples = self._pick_examples(row, condition, random) if condition.shots else []
        if examples is None:
            return None
        view = View.named(condition.view)
        turns = []
        for example in examples:
            shown = self._pool.picture(example).seen(View() if view.kind == "blank" else view)
            for index, reply in enumerate(benchmark.right_replies(example, condition)):
                turns += [Turn(texts[index], None if index else shown), Turn(reply)]
        picture = self._stimuli.picture(row)
        request = Request(
            (*turns, Turn(texts[0], picture.seen(view))),
            follow_up=texts[1] if len(texts) > 1 else None,
            options=self._offered(row.get("subset"), condition),
            **self._decoding(benchmark.tasks[task]),
        )
        trial = {
            "id": row["id"],
            **condition._asdict(),
            "prompt": "\n\n".join(texts) if self._observer.reads else None,
            "prompts": self.prompts.version(condition),
            "truth": benchmark.truth(row, task),
            **row,
            "image": picture.digest,
        }
        if self._synonyms:  # kept with the trial, so that a report reads it in the same way
            trial["synonyms"] = self._synonyms
        used = {name: blanks[name] for name in self.prompts.blanks(condition)}
        return Question(request, trial | benchmark.trial_fields(row, task, examples, used))

    def _decoding(self, task: Task) -> dict[str, Any]:
        design = self._design
        samples = (design.samples or (0 if self._observer.weighs else SAMPLES)) * task.graded
        usual = 1 if samples else 0
        temperature = float(usual if design.temperature is None else design.temperature)
        return {
            "graded": task.graded,
            "samples": samples,
            "temperature": temperature,
            "sampling": dict(self._observer.sampling) if temperature else {},
            "temperature_given": design.temperature is not None,
            "max_tokens": design.max_tokens,
            "lengthy": task.lengthy,
        }

    def _offered(self, subset: str | None, condition: Condition) -> dict[str, str]:
        if (subset, condition) not in self._options:
            is_encoder = self._observer.sees and not self._observer.reads
            found = self._benchmark.options(subset, condition, self.prompts, is_encoder)
            self._options[subset, condition] = found
        return self._options[subset, condition]

    @cached_property
    def _pool(self) -> Stimuli:
        return self._train() if self._benchmark.examples_from_train else self._stimuli

    @cached_property
    def _pick_examples(self) -> PickExamples:
        return self._benchmark.examples(self._pool.rows)


def _size(turns: Sequence[Turn]) -> tuple[int, int]:
    """A conversation's pixels and characters. The largest is the first to overflow a context."""
    pixels = sum(math.prod(image.open().size) for turn in turns for image in turn.images())
    return pixels, sum(len(turn.text) for turn in turns)
