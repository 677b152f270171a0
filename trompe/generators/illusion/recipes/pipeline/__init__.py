"""One pass of any ControlNet pipeline of diffusers, such as that of SDXL."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import Field

from trompe.errors import InputError, require
from trompe.generators.illusion import weights
from trompe.generators.illusion.recipes.base import Painter, SubsetSettings
from trompe.generators.illusion.recipes.diffusion import checks, files
from trompe.generators.illusion.recipes.diffusion.controlnet import ControlNetRecipe
from trompe.generators.illusion.recipes.diffusion.sampling import Pass, decoding_tflop
from trompe.registry import register

# What diffusers assumes of a VAE's config that leaves these out.
LATENT_SPACE = {"latent_channels": 4, "scaling_factor": 0.18215}


@register
class Pipeline(ControlNetRecipe):
    kind: Literal["pipeline"]
    steps: int = Field(30, ge=1, le=250)
    """Steps of the base model's own scheduler."""
    guidance: float = Field(7.5, ge=0, le=30)
    """Classifier-free guidance; 1 turns it off."""
    negative_prompt: str = "low quality"
    """What guidance steers away from."""
    lora_file: str = Field("pytorch_lora_weights.safetensors", pattern=r"^[\w .+-]+\.safetensors$")
    """The file that holds the LoRA, in its repo or folder."""
    lora_scale: float = Field(1.0, gt=0, le=4)
    """The weight of the LoRA."""

    about: ClassVar[str] = (
        "**Shapes hidden in scenes.** A ControlNet steers a diffusion model, so that the elements "
        "of a scene form a shape. It is easiest to see in a small or blurred image. The design is "
        "that of IllusionBench, but each image is one pass of a diffusers pipeline, and not the "
        "published two."
    )
    card: ClassVar[str | None] = "generators/illusion/recipes/pipeline/card.md"
    roles: ClassVar[tuple[str, ...]] = (*ControlNetRecipe.roles, "lora")

    def tflop(self, size: int) -> float:
        one = Pass(size, self.steps, self.steps, guided=self.steps if self.guidance > 1 else 0)
        return one.tflop(guided=True) + one.tflop(guided=False) + decoding_tflop(size)

    def check(self, settings: SubsetSettings) -> None:
        super().check(settings)
        changed = self.model_dump(include={"lora_file", "lora_scale"}, exclude_defaults=True)
        if changed and "lora" not in settings.sources():
            raise ValueError(f"recipe.{min(changed)} has no effect without model.lora; name one")

    def model_files(self, role: str, settings: SubsetSettings, all_parts: bool) -> Sequence[str]:
        if role == "lora":
            return [self.lora_file]
        return super().model_files(role, settings, all_parts)

    def check_models(self, settings: SubsetSettings) -> None:
        from trompe.generators.illusion.recipes.pipeline.painter import class_of  # imports torch

        sources = settings.sources()
        if sources.pop("lora", None):
            require("illusion", "peft")
        folders = files.fetch(sources, screen=settings.safety_checker, configs_only=True)
        if "unet" in folders:
            checks.check_fit(folders)
        if "vae" in sources and "vae" in files.parts_of(sources["base"]):
            # Another model's VAE would decode these latents into noise, with no error.
            own = weights.fetch(sources["base"], ["vae/config.json"]) / "vae"
            configs = [files.read_config(vae / "config.json") for vae in (own, folders["vae"])]
            for key, default in LATENT_SPACE.items():
                if len({config.get(key, default) for config in configs}) > 1:
                    raise InputError(
                        f"model.vae does not fit model.base (their {key} differ). Set model.vae = "
                        '"base" for the base model\'s own, or name one that was made for it.'
                    )
        if "tokenizer" in folders:
            tokenizer = checks.load_tokenizer(folders["tokenizer"], class_of("tokenizer", folders))
            prompts = [self.negative_prompt, *(str(scene.prompt) for scene in settings.scenes)]
            checks.check_prompts(tokenizer, prompts)

    def painter(self, settings: SubsetSettings, gpu: bool, rows: int) -> Painter:
        from trompe.generators.illusion.recipes.pipeline.painter import PipelinePainter

        return PipelinePainter(self, settings)
