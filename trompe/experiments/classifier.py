"""A contrastive encoder as a classifier of shapes, which starts out as the zero-shot classifier."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from trompe.errors import InputError
from trompe.evaluation.observers.contrastive import Contrastive
from trompe.evaluation.trials import digest
from trompe.experiments.objectives import Objective
from trompe.experiments.towers import Layers


class PretrainedEncoder:
    """An encoder that is loaded on first use. Training changes only copies of it."""

    def __init__(
        self, model: str, options: Mapping[str, Any], captions: Sequence[str], bf16: bool
    ) -> None:
        self._observer = Contrastive(model, None, options)
        self._options, self._captions, self._bf16 = options, list(captions), bf16
        self.name = self._observer.name
        self.fingerprint = digest(self._observer.fingerprint, bf16)

    @cached_property
    def parts(self) -> tuple[Any, Tensor, float]:
        """The model without its text tower, the captions' embeddings and the logits' scale."""
        model = self._observer.loaded[0]
        texts = self._observer.embed_texts(self._captions).clone()
        model.text_model = None
        return model.float(), texts, model.logit_scale.exp().item()

    def pixels(self, images: Sequence[Image.Image]) -> Tensor:
        processor = self._observer.loaded[1].image_processor
        inputs = processor(list(images), return_tensors="pt", **self._options)
        if list(inputs) != ["pixel_values"]:
            raise InputError(
                f"{self.name} takes images of any resolution, which `generalize` can't blend or "
                "stack; use an encoder with a fixed resolution."
            )
        return torch.as_tensor(inputs["pixel_values"], device=self.parts[0].device)

    def embed(self, model: Any, pixels: Tensor) -> Tensor:
        resized = pixels.shape[-1] != model.config.vision_config.image_size
        with torch.autocast(pixels.device.type, torch.bfloat16, enabled=self._bf16):
            output = model.get_image_features(pixels, interpolate_pos_encoding=resized)
        return nn.functional.normalize(output.pooler_output.float(), dim=-1)

    @torch.no_grad()
    def encode(self, images: Sequence[Image.Image]) -> Layers:
        return {"embedding": self.embed(self.parts[0], self.pixels(images)).cpu()}


class Classifier(nn.Module):
    """Takes pixels if it trains its tower (`full`), and otherwise the frozen embeddings."""

    def __init__(
        self,
        pretrained: PretrainedEncoder,
        objective: Objective | None,
        full: bool,
        micro_batch: int | None = None,
    ) -> None:
        super().__init__()
        self._micro_batch = micro_batch
        model, texts, self._scale = pretrained.parts
        self._embed, self.objective = pretrained.embed, objective
        self.tower = copy.deepcopy(model) if full else None
        self.weight = nn.Parameter(texts.clone())
        self.bias = nn.Parameter(texts.new_zeros(len(texts)))

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(self.weight.device)
        embedded = self._embedded(inputs) if self.tower else inputs
        return self._scale * embedded @ self.weight.T + self.bias

    def _embedded(self, pixels: Tensor) -> Any:
        if not self._micro_batch:
            return self._embed(self.tower, pixels)
        # A penalty needs the whole batch at once, so we save memory by gradient checkpointing.
        parts = pixels.split(self._micro_batch)
        return torch.cat(
            [checkpoint(self._embed, self.tower, part, use_reentrant=False) for part in parts]
        )
