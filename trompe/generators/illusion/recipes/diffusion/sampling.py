"""How an illusion is sampled: a pass at half size, then a pass over its doubled latents."""

import math
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

# Counted for Stable Diffusion 1.5 at 1024 px.
FORWARD_TFLOP = 4.67 + 1.72  # UNet and ControlNet
ATTENTION_SHARE = 0.43
DECODE_TFLOP = 10.5


@dataclass(frozen=True)
class Pass:
    """The last `steps` of a schedule of `scheduled` steps. The first `guided` use guidance."""

    side: int
    scheduled: int
    steps: int
    guided: int

    def tflop(self, *, guided: bool) -> float:
        """Cost of one image's guided steps, or of its other steps."""
        area = (self.side / 1024) ** 2
        forward = FORWARD_TFLOP * area * (1 - ATTENTION_SHARE + ATTENTION_SHARE * area)
        return forward * (2 * self.guided if guided else self.steps - self.guided)


class Sampling(BaseModel):
    """The settings of a recipe. The defaults are those of Hemmat et al. (2024)."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    scheduler: Literal["euler", "dpm++"] = "euler"
    """The solver that takes each step."""
    first_steps: int = Field(default=15, ge=1, le=250)
    """Steps of the pass at half size."""
    second_steps: int = Field(default=20, ge=1, le=250)
    """Steps in the schedule of the pass at full size."""
    strength: float = Field(default=1.0, gt=0, le=1)
    """The fraction of `second_steps` that is run. Less keeps more of the first pass."""
    guidance: float = Field(default=7.5, ge=1, le=30)
    """Classifier-free guidance; 1 turns it off."""
    guided_fraction: float = Field(default=1.0, gt=0, le=1)
    """The early fraction of each pass that is guided, rounded up to a whole step."""
    negative_prompt: str = "low quality"
    """What guidance steers away from."""

    @model_validator(mode="after")
    def _leave_the_second_pass_a_step(self) -> Self:
        if self.second_steps * self.strength < 1:
            raise ValueError(
                f"strength {self.strength} of {self.second_steps} second_steps leaves the second "
                "pass no step: raise one of them"
            )
        return self

    def passes(self, size: int) -> tuple[Pass, Pass]:
        """The two passes that draw an image of `size` pixels a side."""
        return (
            self._pass(size // 2, self.first_steps, strength=1.0),
            self._pass(size, self.second_steps, self.strength),
        )

    def _pass(self, side: int, scheduled: int, strength: float) -> Pass:
        steps = int(scheduled * strength)
        guided = math.ceil(steps * self.guided_fraction) if self.guidance > 1 else 0
        return Pass(side, scheduled, steps, guided)


SAMPLINGS: dict[str, Sampling] = {
    "paper": Sampling(),
    "fast": Sampling(
        scheduler="dpm++", first_steps=12, second_steps=12, strength=0.5, guided_fraction=0.5
    ),
}


def tflop(sampling: Sampling, size: int) -> float:
    """Cost of one image of `size` pixels a side, with models shaped like Stable Diffusion 1.5."""
    denoising = sum(p.tflop(guided=True) + p.tflop(guided=False) for p in sampling.passes(size))
    return denoising + decoding_tflop(size)


def decoding_tflop(size: int) -> float:
    return DECODE_TFLOP * (size / 1024) ** 2
