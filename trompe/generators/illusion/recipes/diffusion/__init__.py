"""IllusionBench's recipe: a ControlNet steers Stable Diffusion."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal

from pydantic import model_validator

from trompe.dataset.columns import Row
from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.base import Painter, SubsetSettings
from trompe.generators.illusion.recipes.diffusion import checks, files
from trompe.generators.illusion.recipes.diffusion.controlnet import ControlNetRecipe
from trompe.generators.illusion.recipes.diffusion.sampling import SAMPLINGS, Sampling, tflop
from trompe.registry import register


@register
class Diffusion(ControlNetRecipe, Sampling):
    kind: Literal["paper", "fast"]

    about: ClassVar[str] = (
        "**Shapes hidden in scenes,** by the method of IllusionBench. These are new images: the "
        "published masks and seeds are not available, so no row matches a published one. A "
        "ControlNet steers Stable Diffusion, so that the elements of a scene form a shape. It is "
        "easiest to see in a small or blurred image."
    )
    card: ClassVar[str | None] = "generators/illusion/recipes/diffusion/card.md"
    ignores: ClassVar[tuple[str, ...]] = ("model.lora",)

    @model_validator(mode="before")
    @classmethod
    def _with_the_recipes_defaults(cls, table: Any) -> Any:
        return SAMPLINGS[table["kind"]].model_dump() | table

    def tflop(self, size: int) -> float:
        return tflop(self, size)

    def check_models(self, settings: SubsetSettings) -> None:
        folders = files.fetch(settings.sources(), screen=settings.safety_checker, configs_only=True)
        checks.check_architecture(folders)
        checks.check_fit(folders)
        prompts = [self.negative_prompt, *(str(scene.prompt) for scene in settings.scenes)]
        checks.check_prompts(checks.load_tokenizer(folders["tokenizer"]), prompts)

    def painter(self, settings: SubsetSettings, gpu: bool, rows: int) -> Painter:
        return DiffusionPainter(self, settings, rows)


class DiffusionPainter:
    def __init__(self, sampling: Sampling, settings: SubsetSettings, rows: int) -> None:
        # These import torch.
        from trompe.generators.illusion.recipes.diffusion import models, sampler

        loaded = models.load(settings.sources(), screen=settings.safety_checker)
        self._sampler = sampler.Sampler(loaded, sampling, settings.size, rows=rows)
        screened = "off" if loaded.safety_checker is None else "on"
        self.environment = loaded.describe() | {"safety checker": screened}

    def paint(
        self, rows: Sequence[Row], controls: Sequence[Pixels], seeds: Sequence[int]
    ) -> Iterator[tuple[Pixels, str | None]]:
        prompts, scales = ([row[name] for row in rows] for name in ("prompt", "scale"))
        return self._sampler.draw(prompts, controls, scales, seeds)
