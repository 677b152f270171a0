"""A design and a split, spelled out as one question for each image and condition."""

from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import Any

from trompe.evaluation.data.labels import Row
from trompe.evaluation.data.pictures import View, digit_picture
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.questions.design import SAMPLES, Design
from trompe.evaluation.questions.examples import IllusionExamples, SlantExamples, too_few
from trompe.evaluation.questions.posed import Posed
from trompe.evaluation.questions.prompts import filled
from trompe.evaluation.scoring.angles import SIGN_WORDS
from trompe.evaluation.trials import CURVATURES, Condition, Question, Request, Turn, digest, sign_of

ANGLES = range(-90, 91, 5)
DIGITS = "73825"


class Plan:
    def __init__(
        self, design: Design, observer: Observer, stimuli: Stimuli, train: Callable[[], Stimuli]
    ) -> None:
        self.conditions = design.conditions(stimuli.benchmark, stimuli.slant_style())
        observer.check(stimuli, self.conditions)
        self.rows = observer.rows_of(stimuli, design.limit)
        self._design, self._observer, self._stimuli, self._train = design, observer, stimuli, train
        self._slant = stimuli.benchmark == "slant"

    def questions(self) -> Posed:
        """An image's questions come together, so that a model need encode it only once."""

        def pose(place: int) -> Question | None:
            row, condition = divmod(place, len(self.conditions))
            return self._question(self.rows[row], self.conditions[condition])

        posed = Posed(pose, len(self.rows) * len(self.conditions))
        for condition in self.conditions:
            if condition not in posed.counts:
                raise too_few(condition)
        return posed

    def checks(self) -> Posed:
        """Some servers drop images without a word, and a model then answers from the text alone."""
        return Posed(self._check, len(DIGITS) if self._observer.sees else 0)

    def _check(self, index: int) -> Question:
        prompts, condition = self._design.prompts, Condition("digit", "plain")
        options = {name: prompts.caption("digit", name=name) for name in "0123456789"}
        text = prompts.texts("digit", "plain")[0]
        digit = DIGITS[index]
        turns = (Turn(text, digit_picture(digit)),)
        request = Request(turns, options=options, **self._decoding(condition))
        trial = {"id": f"digit-{index}", **condition._asdict(), "prompt": text, "truth": digit}
        return Question(request, trial | {"observer": self._observer.fingerprint})

    def _question(self, row: Row, condition: Condition) -> Question | None:
        # The draws ignore task, style and view, so that those are compared on equal terms.
        random = Random(digest(self._design.seed, row["id"]))
        blanks = self._blanks(row, random)
        wording = self._design.prompts.texts(condition.task, condition.style)
        texts = [filled(text, blanks) for text in wording]
        examples = self._examples.pick(row, condition, random) if condition.shots else []
        if examples is None:
            return None
        view = View.named(condition.view)
        turns = []
        for example in examples:
            shown = self._pool.picture(example).seen(View() if view.kind == "blank" else view)
            for index, reply in enumerate(right_replies(example, condition)):
                turns += [Turn(texts[index], None if index else shown), Turn(reply)]
        picture = self._stimuli.picture(row)
        request = Request(
            (*turns, Turn(texts[0], picture.seen(view))),
            follow_up=texts[1] if len(texts) > 1 else None,
            options=self._options[row.get("subset")],
            **self._decoding(condition),
        )
        trial = {
            "id": row["id"],
            **condition._asdict(),
            "prompt": "\n\n".join(texts) if self._observer.reads else None,
            "prompts": self._design.prompts.version,
            "truth": _truth(row, condition.task),
            **row,
            "image": picture.digest,
            "observer": self._observer.fingerprint,
        }
        answers = [_truth(example, condition.task) for example in examples]
        if self._slant:
            answers = [round(angle) for angle in answers]
            answers += [blanks["example"]] * any("{example}" in text for text in wording)
        if answers:
            trial |= {"shown": answers, "examples": [example["id"] for example in examples]}
        if not self._slant and any(example["cluster"] == row["cluster"] for example in examples):
            trial["same_mask"] = True
        return Question(request, trial)

    def _blanks(self, row: Row, random: Random) -> dict[str, Any]:
        if self._slant:
            return {"example": random.choice((-1, 1)) * random.randint(10, 80)}
        shapes, scenes = self._stimuli.classes[row["subset"]]
        options = random.sample(sorted(shapes + scenes), len(shapes + scenes))
        return {
            "options": ", ".join(options),
            "shapes": ", ".join(filter(set(shapes).__contains__, options)),
            "scenes": ", ".join(filter(set(scenes).__contains__, options)),
        }

    def _decoding(self, condition: Condition) -> dict[str, Any]:
        design, graded = self._design, condition.task == "graded"
        samples = (design.samples or (0 if self._observer.weighs else SAMPLES)) if graded else 0
        usual = 1 if samples else 0
        return {
            "graded": graded,
            "samples": samples,
            "temperature": float(usual if design.temperature is None else design.temperature),
            "max_tokens": design.max_tokens,
            "lengthy": condition.task == "reasoned",
        }

    @cached_property
    def _options(self) -> dict[str | None, dict[str, str]]:
        caption = self._design.prompts.caption
        if self._slant:
            angles = {
                f"{a} degrees": caption("slant", curvature=CURVATURES[sign_of(a)], angle=abs(a))
                for a in ANGLES
            }
            return {None: angles}
        return {
            subset: {n: caption("illusion", name=n.replace("_", " ")) for n in shapes + scenes}
            for subset, (shapes, scenes) in self._stimuli.classes.items()
        }

    @cached_property
    def _pool(self) -> Stimuli:
        return self._train() if self._slant else self._stimuli

    @cached_property
    def _examples(self) -> SlantExamples | IllusionExamples:
        return (SlantExamples if self._slant else IllusionExamples)(self._pool.rows)


def _truth(row: Row, task: str) -> Any:
    if task == "shapes":
        return sorted(row["shapes"])
    if task == "both":
        return {"shape": row["shape"], "scene": row["scene"]}
    return row.get(task, row.get("signed_slant"))


def right_replies(row: Row, condition: Condition) -> Sequence[str]:
    """What an example is answered, turn by turn."""
    if "shape" in row:
        both = f"Shape: {row['shape']}\nScene: {row['scene']}"
        return [row.get(condition.task, both)]
    angle = round(row["signed_slant"])
    if condition.task == "staged":
        technical, everyday = SIGN_WORDS[sign_of(angle)]
        return [everyday if condition.style == "everyday" else technical, f"{abs(angle)} degrees"]
    return [f"{'Answer: ' if condition.task == 'reasoned' else ''}{angle} degrees"]
