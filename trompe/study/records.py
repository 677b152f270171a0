"""What a participant's browser is given, and what it gives back. Neither holds a right answer."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trompe.errors import InputError

MANIFEST = "study.json"
MAX_TRIALS = 2000
PARTICIPANT = "[0-9a-f]{32}"

Response = Literal["choice", "adjust", "number"]
Name = Annotated[str, Field(pattern="^[0-9a-f]{24}$")]
Degrees = Annotated[float, Field(ge=-90, le=90)]
Centimetres = Annotated[float, Field(gt=0, le=1000)]


class Record(BaseModel):
    """No field takes free text and no other field is taken, so nothing personal can be stored."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Answer(Record):
    image: Name
    response: Degrees | str
    """Signed slant, or one of the study's choices."""
    ms: int = Field(ge=0, lt=2**53)
    start: Degrees | None = None
    """Where the slider began."""
    width_cm: Centimetres | None = None
    distance_cm: Centimetres | None = None


class Sitting(Record):
    """One participant's answers, in the order given."""

    study: Name
    participant: str = Field(pattern=f"^{PARTICIPANT}$")
    slot: int = Field(ge=0, lt=2**32)
    """Decides the list of images and their order."""
    answers: list[Answer] = Field([], max_length=MAX_TRIALS)

    def joined(self, later: Self) -> Self:
        """An answer, once given, is never replaced or taken away."""
        if later.slot != self.slot:
            raise InputError("This participant began in another slot; use the unedited file.")
        answered = {answer.image for answer in self.answers}
        new = [answer for answer in later.answers if answer.image not in answered]
        return self.model_copy(update={"answers": self.answers + new})


class Study(BaseModel):
    format: Literal[1] = 1
    id: Name
    response: Response
    choices: list[str]
    distance_cm: float
    consent: str
    lists: list[dict[Name, float | None]] = Field(min_length=1)
    """Each list's images, with the degrees of visual angle that they should span."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / MANIFEST).read_bytes())
        except (OSError, ValidationError):
            raise InputError(
                f"{folder} is not a study; name a folder that `trompe study --out` made."
            ) from None

    def list_of(self, sitting: Sitting) -> int:
        return sitting.slot % len(self.lists)

    def check(self, sitting: Sitting) -> None:
        if sitting.study != self.id:
            raise InputError("These answers are to another study; use that study's own.")
        left = set(self.lists[self.list_of(sitting)])
        for number, answer in enumerate(sitting.answers, 1):
            if answer.image not in left or not self._could_give(answer):
                raise InputError(
                    f"Answer {number} is not one that the study's page gives; use the unedited one."
                )
            left.remove(answer.image)

    def _could_give(self, answer: Answer) -> bool:
        if self.response == "choice":
            return answer.response in self.choices
        measured = answer.width_cm and answer.distance_cm
        return isinstance(answer.response, float) and bool(measured)


def image_path(name: str) -> str:
    return f"images/{name}.png"
