"""The data that a participant's browser receives and sends. It holds no trial's right answer."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trompe.errors import InputError
from trompe.evaluation.trials import sign_of

MANIFEST = "study.json"
MAX_TRIALS = 2000
PARTICIPANT = "[0-9a-f]{32}"
SIDES = ["left", "right"]

Response = Literal["choice", "side", "adjust", "number"]
Name = Annotated[str, Field(pattern="^[0-9a-f]{24}$")]
Degrees = Annotated[float, Field(ge=-90, le=90)]
Centimetres = Annotated[float, Field(gt=0, le=1000)]


class AnswerRecord(BaseModel):
    """Refuses free text and unknown fields, so that a study stores only what its page says."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Answer(AnswerRecord):
    image: Name
    response: Degrees | str
    """Signed slant, or one of the study's choices."""
    ms: int = Field(ge=0, lt=2**53)
    start: Degrees | None = None
    """Where the slider began."""
    width_cm: Centimetres | None = None
    distance_cm: Centimetres | None = None


class Arrival(AnswerRecord):
    external_id: str | None = Field(None, pattern="^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")
    """The participant's id at a recruiting site, if the study asks for it."""


class Sitting(Arrival):
    """One participant's answers, in the order given."""

    study: Name
    participant: str = Field(pattern=f"^{PARTICIPANT}$")
    slot: int = Field(ge=0, lt=2**32)
    """Decides the list of images and their order."""
    answers: list[Answer] = Field([], max_length=MAX_TRIALS)

    def joined(self, later: Self) -> Self:
        """These answers and the new ones in `later`. No answer is ever replaced or removed."""
        if later.slot != self.slot:
            raise InputError(
                "This participant's other answers have a different slot; use the unedited file."
            )
        answered = {answer.image for answer in self.answers}
        new = [answer for answer in later.answers if answer.image not in answered]
        return self.model_copy(update={"answers": self.answers + new})


class Lesson(BaseModel):
    """A worked example or a practice picture."""

    image: Name
    degrees: float | None = None
    answer: float | str | None = None
    """None where it would give away the answer to a trial."""
    text: str = ""


class Study(BaseModel):
    format: Literal[1, 2] = 2
    """Format 1, of releases up to 0.2, has other pages and ends with `lists`."""
    id: Name
    response: Response
    choices: list[str]
    distance_cm: float
    consent: str
    lists: list[dict[Name, float | None]] = Field(min_length=1)
    """Each list's images, with the degrees of visual angle that they should span."""
    nearest_cm: float = 0
    """Nobody is asked to sit nearer than this."""
    aspect: float = 1
    """The greatest ratio of an image's height to its width, and at least 1."""
    instructions: list[str] = []
    question: str = ""
    examples: list[Lesson] = []
    practice: list[Lesson] = []
    id_parameter: str | None = None
    """The parameter of the link that holds a participant's `external_id`."""
    completion_url: str | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / MANIFEST).read_bytes())
        except (OSError, ValidationError):
            raise InputError(
                f"{folder} is not a study; name a folder that `trompe study --out` made."
            ) from None

    @property
    def widest(self) -> float:
        """The largest visual angle, or 0 if the images have no field of view."""
        return max(angle or 0 for angles in self.lists for angle in angles.values())

    def image_names(self) -> list[str]:
        lessons = (lesson.image for lesson in (*self.examples, *self.practice))
        return sorted([*lessons, *(name for names in self.lists for name in names)])

    def list_of(self, sitting: Sitting) -> int:
        return sitting.slot % len(self.lists)

    def check(self, sitting: Sitting) -> None:
        if sitting.study != self.id:
            raise InputError("These answers belong to another study; collect them with its key.")
        if sitting.external_id and not self.id_parameter:
            raise InputError("This study stores no participant ids, and these answers have one.")
        angles = self.lists[self.list_of(sitting)]
        left = set(angles)
        for number, answer in enumerate(sitting.answers, 1):
            if answer.image not in left or not self._could_give(answer, angles[answer.image]):
                raise InputError(
                    f"Answer {number} is not one that the study's page can give; use the unedited "
                    "file."
                )
            left.remove(answer.image)

    def _could_give(self, answer: Answer, angle: float | None) -> bool:
        if angle and not (answer.width_cm and answer.distance_cm):
            return False
        if self.choices:
            return answer.response in self.choices
        return isinstance(answer.response, float)


def problem_in(error: ValidationError) -> str:
    """Where a file first departs from its format, and how. It quotes none of the file's values."""
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))


def direction(answer: float | str) -> float | str:
    """The sign of a slant, or else the choice itself."""
    return answer if isinstance(answer, str) else sign_of(answer)


def image_path(name: str) -> str:
    return f"images/{name}.png"
