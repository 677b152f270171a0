"""What the recipes that run a diffusion model have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from trompe.errors import require
from trompe.generators.base import ImageComparison
from trompe.generators.illusion.recipes.base import SubsetSettings
from trompe.generators.illusion.recipes.diffusion import files
from trompe.generators.illusion.recipes.diffusion.similarity import FULL_PRECISION, HALF_PRECISION
from trompe.generators.illusion.recipes.published import PublishedDesign
from trompe.generators.illusion.scenes import Scene
from trompe.generators.sources import OWN_PART, Source
from trompe.io import hardware


class ControlNetRecipe(PublishedDesign):
    roles: ClassVar[tuple[str, ...]] = ("base", "controlnet", "vae", "safety_checker")
    stand_in: ClassVar[str | None] = "silhouette"
    bytes_per_pixel: ClassVar[float] = 1.6

    @abstractmethod
    def tflop(self, size: int) -> float:
        """The cost of an image of `size` pixels a side."""

    def requirements(self, size: int) -> hardware.WorkerRequirements:
        return hardware.WorkerRequirements(
            "whole",
            batch=min(16, max(1, 2**23 // size**2)),
            timeout_s=3600,  # starting may include a download, and the first batch compiles
            tflop=self.tflop(size),
            without_gpu="`trompe build IN_photo` hides shapes in photographs, with no GPU.",
            check_gpu=hardware.check_cuda,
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

    def model_files(self, role: str, settings: SubsetSettings, all_parts: bool) -> Sequence[str]:
        if all_parts:
            return files.files_of(role, settings.sources()[role])
        return files.needed_files(role, settings.sources(), screen=settings.safety_checker)

    def has_own_checker(self, base: Source) -> bool:
        return "safety_checker" in files.parts_of(base)

    def comparison(self, environments: Sequence[dict[str, str]]) -> ImageComparison:
        is_full = all(environment.get("dtype") == "float32" for environment in environments)
        return FULL_PRECISION if is_full else HALF_PRECISION

    @classmethod
    def upgraded(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Up to 0.2.0, rows were screened only if the base model had a checker of its own."""
        if settings.get("safety_checker") and isinstance(settings.get("model"), dict):
            return settings | {"model": {"safety_checker": OWN_PART} | settings["model"]}
        return settings
