"""Reusing a vision tower's output for an image that several prompts show."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from trompe.evaluation.pictures import Picture

KNOWN_OUTPUTS = ({"pooler_output"}, {"pooler_output", "deepstack_features"})
UNUSED_OUTPUTS = {"last_hidden_state", "hidden_states", "attentions"}


def takes_features(model: Any) -> bool:
    """Whether a model accepts its tower's output in place of pixels, as part of its tokens."""
    parameters = inspect.signature(model.forward).parameters
    return "mm_encoder_outputs" in parameters and hasattr(model.base_model, "get_image_features")


class FeatureCache:
    """Encodes each image alone, and says whether that is what a batch would have computed.

    Args:
        model: A transformers chat model.
        process: Gives the model's inputs for a conversation with just that image.
        size: How many images' features stay in memory.
        batch: How many images' pixels stay in memory, between `fits` and `features`.
    """

    def __init__(
        self, model: Any, process: Callable[[Picture], Any], size: int, batch: int
    ) -> None:
        self._model, self._process = model, lru_cache(batch)(process)
        self._checksums = lru_cache(size)(lambda p: _checksums(self._for_tower(self._process(p))))
        self.features: Callable[[Picture], Any] = lru_cache(size)(self._encode)

    def fits(self, inputs: Mapping[str, Any], pictures: Sequence[Picture]) -> bool:
        """Whether the batch's `inputs` hold the same pixels as each picture gets when it is alone.

        They don't for LLaVA-OneVision, which tiles an image only if its conversation has no other.
        """
        if not pictures or not takes_features(self._model):
            return False
        given = self._for_tower(inputs)
        if "pixel_values" not in given or any(map(_is_pixels, inputs.keys() - given.keys())):
            return False
        alone = [self._checksums(picture) for picture in pictures]
        return _checksums(given) == {name: sum(one[name] for one in alone) for name in alone[0]}

    def _for_tower(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        parameters = inspect.signature(self._model.base_model.get_image_features).parameters
        return {name: inputs[name] for name in parameters if name in inputs}

    def _encode(self, picture: Picture) -> Any:
        import torch

        with torch.no_grad():
            inputs = self._for_tower(self._process(picture))
            output = self._model.base_model.get_image_features(**inputs, return_dict=True)
        return type(output)(**{name: output[name] for name in output.keys() - UNUSED_OUTPUTS})


def with_features(inputs: Mapping[str, Any], features: Sequence[Any]) -> dict[str, Any]:
    """`inputs` with each image's `features` in place of its pixels, if we know how to join them."""
    if features[0].keys() not in KNOWN_OUTPUTS:
        return dict(inputs)
    joined = {"pooler_output": _joined([one["pooler_output"] for one in features])}
    if "deepstack_features" in features[0]:
        layers = zip(*(one["deepstack_features"] for one in features), strict=True)
        joined["deepstack_features"] = [_joined(layer) for layer in layers]
    kept = {name: value for name, value in inputs.items() if not _is_pixels(name)}
    return kept | {"mm_encoder_outputs": {"image": type(features[0])(**joined)}}


def _is_pixels(name: str) -> bool:
    return name.startswith("pixel_")


def _checksums(inputs: Mapping[str, Any]) -> dict[str, int]:
    """The sum of each input's bytes, which is exact, adds up over images and ignores padding."""
    import torch

    flat = {name: torch.as_tensor(value).cpu().flatten() for name, value in inputs.items()}
    return {name: int(value.view(torch.uint8).numpy().sum()) for name, value in flat.items()}


def _joined(parts: Sequence[Any]) -> Any:
    """Some models give a tensor with a row for each image, and others a list."""
    import torch

    if isinstance(parts[0], torch.Tensor):
        return torch.cat(list(parts))
    return [features for part in parts for features in part]
