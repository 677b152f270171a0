"""Compares our denoiser with diffusers' own forward passes, before any row is drawn."""

from typing import TYPE_CHECKING

import diffusers
import torch

from trompe.errors import TrompeError
from trompe.generators.illusion.recipes.diffusion import denoiser

if TYPE_CHECKING:
    from trompe.generators.illusion.recipes.diffusion.models import Models

# The largest error, as a share of the output's norm. A GPU's float32 convolutions keep only as
# many bits as half precision does.
MAX_ERROR = 1e-3
MAX_HALF_ERROR = 3e-2
LATENT_SIDE = 16
SCALE = 1.25


class ParityCheck:
    """One guided step on a 128 px image. `__init__` runs diffusers' code, and `check` ours."""

    @torch.inference_mode()
    def __init__(self, models: "Models") -> None:
        self._models, generator = models, torch.Generator().manual_seed(0)
        latents = torch.randn(1, 4, LATENT_SIDE, LATENT_SIDE, generator=generator)
        mask = torch.rand(1, 3, 8 * LATENT_SIDE, 8 * LATENT_SIDE, generator=generator)
        self._latents, self._mask = (t.to(models.device, models.dtype) for t in (latents, mask))
        self._timestep = torch.tensor(500.0, device=models.device)
        self._text = torch.cat([denoiser.encode(models, text) for text in ("", "a coral reef")])
        inputs = self._latents.repeat(2, 1, 1, 1), self._timestep, self._text
        down, middle = models.controlnet(
            *inputs, self._mask.repeat(2, 1, 1, 1), conditioning_scale=SCALE, return_dict=False
        )
        self._expected = models.unet(
            *inputs, down_block_additional_residuals=down, mid_block_additional_residual=middle
        ).sample.float()

    def check(self) -> None:
        """Raises TrompeError unless our denoiser gives the same output, to within rounding."""
        models = self._models
        if not self._expected.isfinite().all():
            raise TrompeError(f"These models give NaN in {models.dtype}. Use other weights.")
        problem = (
            f"trompe's denoiser does not match diffusers {diffusers.__version__} on these models, "
            "so its pictures would be wrong"
        )
        fix = 'Set recipe = "pipeline", which runs diffusers\' own code, or install diffusers 0.44.'
        try:
            error = self.error()
        except (AttributeError, LookupError, TypeError, ValueError, RuntimeError) as cause:
            if isinstance(cause, torch.OutOfMemoryError):
                raise
            raise TrompeError(f"{problem} (it fails with {cause!r}). {fix}") from cause
        is_exact = models.device.type == "cpu" and models.dtype == torch.float32
        if not error <= (MAX_ERROR if is_exact else MAX_HALF_ERROR):
            raise TrompeError(f"{problem} (one step differs by {error:.1%}). {fix}")

    @torch.inference_mode()
    def error(self) -> float:
        """How far our output is from the stock one, as a share of that one's norm."""
        models = self._models
        latents, mask = (
            t.contiguous(memory_format=models.memory_format) for t in (self._latents, self._mask)
        )
        conditions = denoiser.Conditions(
            denoiser.project_text(models, self._text),
            models.controlnet.controlnet_cond_embedding(mask),
            latents.new_full((1, 1, 1, 1), SCALE),
        )
        output = denoiser.predict(
            models.unet, models.controlnet, latents, self._timestep, conditions
        )
        return float((output.float() - self._expected).norm() / self._expected.norm())
