"""Redraw a row with stock diffusers."""

import math
from collections.abc import Mapping
from typing import Any

import diffusers
import torch

Source = tuple[str, str | None]  # a Hub id and its commit, or a folder and None


def load(
    base: Source, controlnet: Source, vae: Source | None, *, device: str, dtype: torch.dtype
) -> Any:
    def read(kind: Any, source: Source, **parts: Any) -> Any:
        name, commit = source
        return kind.from_pretrained(
            name, revision=commit, dtype=dtype, use_safetensors=True, **parts
        )

    parts = {"controlnet": read(diffusers.ControlNetModel, controlnet), "safety_checker": None}
    if vae:
        parts["vae"] = read(diffusers.AutoencoderKL, vae)
    kind = diffusers.StableDiffusionControlNetPipeline
    return read(kind, base, requires_safety_checker=False, **parts).to(device)


def reproduce(
    row: Mapping[str, Any],
    pipeline: Any,
    *,
    scheduler: str,
    first_steps: int,
    second_steps: int,
    strength: float,
    guidance: float,
    guided_fraction: float,
    negative_prompt: str,
) -> Any:
    """The row's image, from its prompt, mask, scale and seed."""
    config = pipeline.scheduler.config
    if scheduler == "euler":
        solver = diffusers.EulerDiscreteScheduler.from_config(config)
    else:
        solver = diffusers.DPMSolverMultistepScheduler.from_config(
            config, algorithm_type="dpmsolver++"
        )
    parts = pipeline.components | {"scheduler": solver, "requires_safety_checker": False}
    size = row["mask"].width
    generator = torch.Generator().manual_seed(row["seed"])

    # Given `generator=`, a pipeline draws in its own dtype. Rows are drawn from float32 noise.
    def noise(side: int) -> torch.Tensor:
        drawn = torch.randn(1, 4, side // 8, side // 8, generator=generator, dtype=torch.float32)
        return drawn.to(pipeline.device, pipeline.dtype)

    def end_guidance(pipe: Any, step: int, _: Any, tensors: dict[str, Any]) -> dict[str, Any]:
        if step + 1 < math.ceil(pipe.num_timesteps * guided_fraction):
            return tensors
        pipe._guidance_scale = 1  # as diffusers' own CFG cutoff callbacks do
        return {name: tensor[-1:] for name, tensor in tensors.items()}

    def run(kind: Any, side: int, mask_as: str, **arguments: Any) -> Any:
        pipe = kind(**parts)
        pipe.set_progress_bar_config(disable=True)
        return pipe(
            row["prompt"],
            negative_prompt=negative_prompt,
            height=side,
            width=side,
            guidance_scale=guidance,
            controlnet_conditioning_scale=float(row["scale"]),
            callback_on_step_end=end_guidance,
            callback_on_step_end_tensor_inputs=["prompt_embeds", mask_as],
            **{mask_as: row["mask"]},
            **arguments,
        ).images

    small = run(
        diffusers.StableDiffusionControlNetPipeline,
        size // 2,
        mask_as="image",
        latents=noise(size // 2),
        num_inference_steps=first_steps,
        output_type="latent",
    )
    doubled = torch.nn.functional.interpolate(small, scale_factor=2, mode="nearest-exact")
    solver.set_timesteps(second_steps)
    start = solver.timesteps[-int(second_steps * strength) :][:1]
    return run(
        diffusers.StableDiffusionControlNetImg2ImgPipeline,
        size,
        mask_as="control_image",
        image=doubled,
        latents=solver.add_noise(doubled, noise(size), start),
        num_inference_steps=second_steps,
        strength=strength,
    )[0]
