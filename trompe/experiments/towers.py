"""Every layer of a vision tower from one forward pass, averaged over its tokens."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, Protocol

import torch
import transformers
from PIL import Image

from trompe.errors import InputError
from trompe.evaluation.observers.checkpoints import Checkpoint, image_options
from trompe.evaluation.trials import digest

Layers = dict[str, torch.Tensor]
"""Features by layer, from the first to the last, with a row for each image."""


class Encoder(Protocol):
    fingerprint: str

    def encode(self, images: Sequence[Image.Image]) -> Layers:
        """The features of images, which must all have the same size."""


class Tower:
    """A model's vision tower. Its weights are loaded when there is something to encode."""

    def __init__(
        self, checkpoint: Checkpoint, options: Mapping[str, Any], random_seed: int | None = None
    ) -> None:
        """With `random_seed`, it has the same architecture and random weights."""
        self._checkpoint, self._options, self._seed = checkpoint, options, random_seed
        self.fingerprint = digest("tower", checkpoint.version, options, random_seed)
        self._processor = checkpoint.processor(options, needs_text=False)
        self.is_chat_model = bool(getattr(self._processor, "chat_template", None))

    @cached_property
    def model(self) -> Any:
        kind = "AutoModelForImageTextToText" if self.is_chat_model else "AutoModel"
        model = self._checkpoint.model(kind)
        if self._seed is not None:
            config, device, dtype = model.config, model.device, model.dtype
            del model
            torch.manual_seed(self._seed)
            model = getattr(transformers, kind).from_config(config, dtype=dtype).to(device)
        return model.eval()

    def forward(self, images: Sequence[Image.Image]) -> Any:
        """Runs the tower, and the projector if there is one."""
        processor = getattr(self._processor, "image_processor", self._processor)
        # Nested images are separate conversations, and flat ones would all be one.
        given = [[image] for image in images] if self.is_chat_model else list(images)
        inputs = processor(given, return_tensors="pt", **image_options(processor, self._options))
        inputs = inputs.to(self.model.device, dtype=self.model.dtype)
        encode = getattr(self.model.base_model, "get_image_features", self.model.forward)
        wanted = inspect.signature(encode).parameters.keys() & inputs.keys()
        with torch.inference_mode():
            return encode(**{name: inputs[name] for name in wanted}, return_dict=True)

    def encode(self, images: Sequence[Image.Image]) -> Layers:
        layers: Layers = {}

        def keep(name: str, _: object, inputs: Any, output: Any) -> None:
            if not layers and inputs:
                layers["0"] = _pooled(inputs[0], len(images))
            layers[name] = _pooled(output[0] if isinstance(output, tuple) else output, len(images))

        with ExitStack() as hooks:
            for number, block in enumerate(self._blocks, 1):
                hooks.enter_context(block.register_forward_hook(partial(keep, str(number))))
            output = self.forward(images)
        if self.is_chat_model:
            tokens = torch.cat([part.flatten(0, -2) for part in output.pooler_output])
            layers["projector"] = _pooled(tokens, len(images))
        return layers

    @cached_property
    def _blocks(self) -> torch.nn.ModuleList:
        tower = self.model.get_encoder(modality="image")
        lists = [module for module in tower.modules() if isinstance(module, torch.nn.ModuleList)]
        if not lists:
            raise InputError(f"{self._checkpoint.name} has no stack of layers; name another model.")
        return max(lists, key=lambda blocks: sum(p.numel() for p in blocks.parameters()))


def _pooled(hidden: torch.Tensor, images: int) -> torch.Tensor:
    """Images of one size have equally many tokens, in order, however they are tiled or packed."""
    if hidden.ndim == 4:  # a convolution's channels come first
        hidden = hidden.movedim(1, -1)
    return hidden.reshape(images, -1, hidden.shape[-1]).mean(1, dtype=torch.float32).cpu()
