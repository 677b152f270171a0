"""Two passes of ControlNet diffusion over batches that mix prompts, masks and scales."""

import gc
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from diffusers import DPMSolverMultistepScheduler, EulerDiscreteScheduler
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from trompe.errors import TrompeError
from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.diffusion import tuning
from trompe.generators.illusion.recipes.diffusion.denoiser import (
    Conditions,
    Text,
    encode,
    predict,
    project_text,
)
from trompe.generators.illusion.recipes.diffusion.loading import quiet
from trompe.generators.illusion.recipes.diffusion.models import Models
from trompe.generators.illusion.recipes.diffusion.sampling import Pass, Sampling
from trompe.generators.illusion.recipes.diffusion.screening import Drawing, screened

PIXELS_PER_LATENT = 8


class Sampler:
    """Draws square pictures of `size` pixels a side, `batch` at a time.

    `rows` is about how many will be drawn in all, which decides whether compiling pays.
    """

    def __init__(self, models: Models, sampling: Sampling, size: int, *, rows: int) -> None:
        self.batch = tuning.batch_size(models.device, models.dtype, size)
        self._models = models
        self._sampling = sampling
        self._size = size
        self._rows = rows
        self._passes = sampling.passes(size)
        self._encode = lru_cache(maxsize=1024)(partial(encode, models))
        self._predictors: dict[tuple[Pass, bool], Callable[..., Tensor]] = {}

    def draw(
        self,
        prompts: Sequence[str],
        controls: Sequence[Pixels],
        scales: Sequence[float],
        seeds: Sequence[int],
    ) -> Iterator[Drawing]:
        """Yield a picture for each row, in order, as each batch finishes.

        A control is a grey or RGB image of side `size`. Running out of memory halves `batch`.
        """
        rows = list(zip(prompts, controls, scales, seeds, strict=True))
        while rows:
            batch = rows[: self.batch]
            try:
                pictures = self._draw_batch(*zip(*batch, strict=True))
            except (RuntimeError, MemoryError) as error:
                if not tuning.is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise TrompeError(
                        f"One image of {self._size} px does not fit in the free memory of "
                        f"{self._models.describe()['device']}: free some, or lower size."
                    ) from error
            else:
                del rows[: len(batch)]
                yield from pictures
                continue
            # The traceback holds the failed tensors until the handler ends, so collect them here.
            gc.collect()
            self.batch = len(batch) // 2
            self._predictors.clear()

    @torch.inference_mode()
    def _draw_batch(
        self,
        prompts: Sequence[str],
        controls: Sequence[Pixels],
        scales: Sequence[float],
        seeds: Sequence[int],
    ) -> list[Drawing]:
        models = self._models
        generators = [torch.Generator().manual_seed(int(seed)) for seed in seeds]
        negatives = [self._sampling.negative_prompt] * len(prompts)
        embeddings = torch.cat([self._encode(prompt) for prompt in (*negatives, *prompts)])
        text = project_text(models, embeddings)
        weights = torch.tensor(scales, dtype=models.dtype, device=models.device).view(-1, 1, 1, 1)

        latents = None
        for stage in self._passes:
            mask = self._embed_masks(controls, stage.side)
            noise = _noise(generators, stage.side // PIXELS_PER_LATENT).to(models.device)
            latents = self._denoise(stage, latents, noise, Conditions(text, mask, weights))
        assert latents is not None
        # One full-size image already fills a GPU, and decoding needs more memory than any step.
        return [self._decode(row) for row in latents.split(1)]

    def _denoise(
        self, stage: Pass, earlier: Tensor | None, noise: Tensor, conditions: Conditions
    ) -> Tensor:
        """Run one pass. Latents stay in float32 between steps, whatever the models' dtype."""
        scheduler = self._scheduler(stage)
        timesteps = scheduler.timesteps[-stage.steps :]
        if earlier is None:
            latents: Tensor = noise * scheduler.init_noise_sigma
        else:
            doubled = interpolate(earlier, scale_factor=2, mode="nearest-exact")
            latents = scheduler.add_noise(doubled, noise, timesteps[:1])

        for step, timestep in enumerate(timesteps.to(noise.device)):
            guided = step < stage.guided
            if step == stage.guided:
                conditions = conditions._replace(text=_positive_half(conditions.text))
            sample = self._to_model(scheduler.scale_model_input(latents, timestep))
            output = self._predictor(stage, guided)(sample, timestep, conditions).float()
            if guided:
                negative, positive = output.chunk(2)
                output = negative + self._sampling.guidance * (positive - negative)
            latents = scheduler.step(output, timestep, latents, return_dict=False)[0]
        return latents

    def _scheduler(self, stage: Pass) -> Any:
        config = self._models.scheduler_config
        with quiet():
            if self._sampling.scheduler == "euler":
                solver = EulerDiscreteScheduler.from_config(config)
            else:
                solver = DPMSolverMultistepScheduler.from_config(
                    config, algorithm_type="dpmsolver++"
                )
            solver.set_timesteps(stage.scheduled)
        # With a begin index, the scheduler never has to read a timestep back from the device.
        solver.set_begin_index(stage.scheduled - stage.steps)
        return solver

    def _predictor(self, stage: Pass, guided: bool) -> Callable[..., Tensor]:
        if (stage, guided) not in self._predictors:
            models = self._models
            predictor: Callable[..., Tensor] = partial(predict, models.unet, models.controlnet)
            if tuning.repays_compiling(models.device, self._rows * stage.tflop(guided=guided)):
                predictor = tuning.CompiledWhenFull(predictor)
            self._predictors[stage, guided] = predictor
        return self._predictors[stage, guided]

    def _embed_masks(self, controls: Sequence[Pixels], side: int) -> Tensor:
        embeddings = []
        for control in controls:
            image = Image.fromarray(control).resize((side, side), Image.Resampling.LANCZOS)
            pixels = torch.from_numpy(np.array(image.convert("RGB"))).to(self._models.device)
            mask = self._to_model(pixels[None].permute(0, 3, 1, 2) / 255)
            embeddings.append(self._models.controlnet.controlnet_cond_embedding(mask))
        return torch.cat(embeddings)

    def _decode(self, latents: Tensor) -> Drawing:
        vae = self._models.vae
        image = vae.decode(self._to_model(latents / vae.config.scaling_factor)).sample[0].float()
        return screened(image / 2 + 0.5, self._models.safety_checker)

    def _to_model(self, images: Tensor) -> Tensor:
        models = self._models
        return images.to(models.device, models.dtype, memory_format=models.memory_format)


def _noise(generators: Sequence[torch.Generator], side: int) -> Tensor:
    shape = (1, 4, side, side)
    return torch.cat([torch.randn(shape, generator=g, dtype=torch.float32) for g in generators])


def _positive_half(text: Text) -> Text:
    return {layer: (keys.chunk(2)[1], values.chunk(2)[1]) for layer, (keys, values) in text.items()}
