"""IllusionBench's recipe: a ControlNet steers Stable Diffusion."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal

from pydantic import model_validator

from trompe.dataset.columns import Row
from trompe.errors import require
from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.base import Painter, SubsetSettings
from trompe.generators.illusion.recipes.diffusion import checks, files
from trompe.generators.illusion.recipes.diffusion.sampling import SAMPLINGS, Sampling, tflop
from trompe.generators.illusion.recipes.published import PublishedDesign
from trompe.generators.illusion.scenes import Scene
from trompe.generators.sources import Source
from trompe.io.hardware import WorkerRequirements
from trompe.registry import register


@register
class Diffusion(PublishedDesign, Sampling):
    kind: Literal["paper", "fast"]

    about: ClassVar[str] = (
        "**Shapes hidden in scenes,** by the method of IllusionBench. These are new images: the "
        "published masks and seeds are not available, so no row matches a published one. A "
        "ControlNet steers Stable Diffusion, so that the elements of a scene form a shape. It is "
        "easiest to see in a small or blurred image."
    )
    card: ClassVar[str | None] = "generators/illusion/recipes/diffusion/card.md"
    roles: ClassVar[tuple[str, ...]] = ("base", "controlnet", "vae")
    stand_in: ClassVar[str | None] = "silhouette"
    bytes_per_pixel: ClassVar[float] = 1.6

    @model_validator(mode="before")
    @classmethod
    def _over_the_named_recipe(cls, table: Any) -> Any:
        return SAMPLINGS[table["kind"]].model_dump() | table

    def requirements(self, size: int) -> WorkerRequirements:
        return WorkerRequirements(
            "whole",
            batch=min(16, max(1, 2**23 // size**2)),
            timeout_s=3600,  # starting may include a download, and the first batch compiles
            tflop=tflop(self, size),
            without_gpu="`trompe build IN_photo` hides shapes in photographs, with no GPU.",
        )

    def backdrop(self, scene: Scene) -> object:
        return scene.prompt

    def check(self, settings: SubsetSettings) -> None:
        for scene in settings.scenes:
            if not scene.prompt:
                raise ValueError(
                    f"the recipe {self.kind} draws scenes from prompts, and {scene.name!r} is a "
                    "photograph; for photographs, build the preset IN_photo"
                )

    def check_installed(self) -> None:
        require("illusion", "torch", "diffusers", "transformers")

    def model_files(self, role: str, source: Source) -> Sequence[str]:
        return files.files_of(role, source)

    def check_models(self, settings: SubsetSettings) -> None:
        folders = files.fetch(settings.sources(), screen=settings.safety_checker, configs_only=True)
        checks.check_architecture(folders)
        prompts = [self.negative_prompt, *(str(scene.prompt) for scene in settings.scenes)]
        checks.check_prompts(folders["tokenizer"], prompts)

    def fetch(self, settings: SubsetSettings) -> None:
        files.fetch(settings.sources(), screen=settings.safety_checker)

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
