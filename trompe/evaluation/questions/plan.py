"""A design and a split, spelled out as one question for each image and condition."""

from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import Any

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.data.pictures import View
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.questions.checks import DIGITS as DIGITS
from trompe.evaluation.questions.checks import digits_among, single_digits
from trompe.evaluation.questions.design import SAMPLES, Design
from trompe.evaluation.questions.examples import IllusionExamples, SlantExamples, too_few
from trompe.evaluation.questions.posed import Posed
from trompe.evaluation.questions.prompts import BLANK, Prompts, filled
from trompe.evaluation.trials import (
    CURVATURES,
    NO_SHAPE,
    Condition,
    Question,
    Request,
    Turn,
    digest,
    sign_of,
)

ANGLES = range(-90, 91, 5)
SIGN_WORDS = {-1: ("concave", "valley"), 0: ("flat", "flat"), 1: ("convex", "ridge")}


class Plan:
    def __init__(
        self, design: Design, observer: Observer, stimuli: Stimuli, train: Callable[[], Stimuli]
    ) -> None:
        self.conditions = design.conditions(stimuli.benchmark, stimuli.slant_style())
        self._design, self._observer, self._stimuli, self._train = design, observer, stimuli, train
        self._slant, self.prompts = stimuli.benchmark == "slant", design.prompts
        self._is_encoder = observer.sees and not observer.reads
        offered = stimuli.classes.values()
        if not self._slant and not any(classes.scenes for classes in offered):
            self.prompts = design.prompts.without_scenes()
            refuse_scenes(stimuli.subset, self.conditions, self.prompts)
        if stimuli.has_controls:
            self.prompts = self.prompts.with_controls()
        labels = [label for classes in offered for label in classes.shapes + classes.scenes]
        self.prompts.for_classes("class_captions", labels)
        self._synonyms = self.prompts.synonyms(labels)
        self._options: dict[tuple[str | None, Condition], dict[str, str]] = {}
        observer.check(stimuli, self.conditions)
        self.rows = observer.rows_of(stimuli, design.limit)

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
        """Single digits, and for a server, digits in requests as long as the few-shot ones."""
        questions: list[Question] = []
        options = {name: self.prompts.caption("digit", name=name) for name in "0123456789"}
        like = Request((), options=options, **self._decoding(Condition("digit", "plain")))
        if self._observer.sees:
            questions += single_digits(self.prompts.texts("digit", "plain")[0], like)
        for shots in sorted(
            {c.shots for c in self.conditions if c.shots and self._observer.remote}
        ):
            real = (self._first_turns(c) for c in self.conditions if c.shots == shots)
            longest = max(real, key=lambda turns: sum(len(turn.text) for turn in turns))
            questions += digits_among(self.prompts.texts("digit", "among")[0], longest, like)
        observer = {"observer": self._observer.fingerprint}
        signed = [Question(request, trial | observer) for request, trial in questions]
        return Posed(signed.__getitem__, len(signed))

    def _first_turns(self, condition: Condition) -> Sequence[Turn]:
        """From the whole split, so that a larger limit needs no new check."""
        posed = (self._question(row, condition) for row in self._stimuli.rows)
        return next(filter(None, posed)).request.turns

    def _question(self, row: Row, condition: Condition) -> Question | None:
        # The draws ignore task, style and view, so that those are compared on equal terms.
        random = Random(digest(self._design.seed, row["id"]))
        blanks = self._blanks(row, random)
        wording = self.prompts.texts(condition.task, condition.style)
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
            options=self._offered(row.get("subset"), condition),
            **self._decoding(condition),
        )
        trial = {
            "id": row["id"],
            **condition._asdict(),
            "prompt": "\n\n".join(texts) if self._observer.reads else None,
            "prompts": self.prompts.version,
            "truth": _truth(row, condition.task),
            **row,
            "image": picture.digest,
            "observer": self._observer.fingerprint,
        }
        if self._synonyms:  # kept with the trial, so that a report reads it in the same way
            trial["synonyms"] = self._synonyms
        if self._may_be_none(condition):
            trial["may_be_none"] = True
        answers = [_truth(example, condition.task) for example in examples]
        if self._slant:
            answers = [round(angle) for angle in answers]
            answers += [blanks["example"]] * any("{example}" in text for text in wording)
        if answers:
            trial |= {"shown": answers, "examples": [example["id"] for example in examples]}
        if not self._slant and any(example["cluster"] == row["cluster"] for example in examples):
            trial["same_mask"] = True
        return Question(request, trial)

    def _may_be_none(self, condition: Condition) -> bool:
        return self._stimuli.has_controls and condition.task != "scene"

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

    def _offered(self, subset: str | None, condition: Condition) -> dict[str, str]:
        """Each reply that a model could be made to choose, with its caption."""
        if (subset, condition) not in self._options:
            found = self._angles() if self._slant else self._names(subset or "", condition)
            self._options[subset, condition] = found
        return self._options[subset, condition]

    def _angles(self) -> dict[str, str]:
        caption = self.prompts.caption
        return {
            f"{a} degrees": caption("slant", curvature=CURVATURES[sign_of(a)], angle=abs(a))
            for a in ANGLES
        }

    def _names(self, subset: str, condition: Condition) -> dict[str, str]:
        shapes, scenes = self._stimuli.classes[subset]
        if not self._is_encoder:
            # Others never see these, but they are in the keys of stored trials.
            usual = self.prompts.tables["captions"]["illusion"]
            return {n: filled(usual, {"name": n.replace("_", " ")}) for n in shapes + scenes}
        blanks = _blanks_in(condition, self.prompts)
        names = shapes * bool(blanks - {"scenes"}) + scenes * bool(blanks - {"shapes"})
        if not names:
            raise InputError(
                f"An encoder only picks one caption, and --style {condition.style} lists none; "
                "use a style with {options}, {shapes} or {scenes}."
            )
        captions = {n: self.prompts.caption("illusion", name=n.replace("_", " ")) for n in names}
        if self._may_be_none(condition):
            captions[NO_SHAPE] = self.prompts.caption("control")
        return captions

    @cached_property
    def _pool(self) -> Stimuli:
        return self._train() if self._slant else self._stimuli

    @cached_property
    def _examples(self) -> SlantExamples | IllusionExamples:
        return (SlantExamples if self._slant else IllusionExamples)(self._pool.rows)


def refuse_scenes(subset: str, conditions: Sequence[Condition], prompts: Prompts) -> None:
    """Raises InputError for a condition that needs a scene, which this subset's images lack."""
    for condition in conditions:
        if condition.task in ("scene", "both"):
            fix = f"--task {condition.task} has nothing to ask; use --task shape"
        elif condition.context in ("icl3", "icl4"):
            fix = f"--context {condition.context} has none to share; use icl1 or icl2"
        elif "scenes" in _blanks_in(condition, prompts):
            fix = f"--style {condition.style} has none to list; use a style without {{scenes}}"
        else:
            continue
        raise InputError(f"The images of {subset} have no scene, so {fix}.")


def _blanks_in(condition: Condition, prompts: Prompts) -> set[str]:
    return set(BLANK.findall(" ".join(prompts.texts(condition.task, condition.style))))


def _truth(row: Row, task: str) -> Any:
    if task == "shapes":
        return sorted(row["shapes"])
    if task == "both":
        return {"shape": row["shape"], "scene": row["scene"]}
    return row[task if task in ("shape", "scene") else "signed_slant"]


def right_replies(row: Row, condition: Condition) -> Sequence[str]:
    """What an example is answered, turn by turn."""
    if condition.task == "both":
        return [f"Shape: {row['shape']}\nScene: {row['scene']}"]
    if condition.task in ("shape", "scene"):
        return [row[condition.task]]
    angle = round(row["signed_slant"])
    if condition.task == "staged":
        technical, everyday = SIGN_WORDS[sign_of(angle)]
        return [everyday if condition.style == "everyday" else technical, f"{abs(angle)} degrees"]
    return [f"{'Answer: ' if condition.task == 'reasoned' else ''}{angle} degrees"]
