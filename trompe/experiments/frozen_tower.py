"""A chat model whose vision tower encodes each image only once, in any epoch, run or process."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from transformers.utils import ModelOutput

from trompe.evaluation.observers.chat_model import ChatModel
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.evaluation.observers.generative import Generative
from trompe.evaluation.pictures import Picture
from trompe.evaluation.trials import digest
from trompe.io.files import replacing


class FrozenTower(Generative):
    """An `hf:` observer that keeps its tower's output in files.

    Args:
        checkpoint: The model, without an adapter.
        batch: Requests at a time.
        options: For the processor.
        cache: The folder for the files.
        adapter: A LoRA adapter, which must leave the tower and the projector unchanged.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        batch: int | None,
        options: Mapping[str, Any],
        cache: Path,
        adapter: Path | None = None,
    ) -> None:
        super().__init__(checkpoint, batch, options, adapter)
        self._folder = cache / f"tokens-{digest(checkpoint.version, options)}"

    @cached_property
    def chat(self) -> ChatModel:
        chat = super().chat
        chat.features = partial(_stored, chat.features, self._folder, chat.model.device)
        return chat


def _stored(
    encode: Callable[[Picture], Any], folder: Path, device: torch.device, picture: Picture
) -> Any:
    path = folder / f"{digest(picture.digest, str(picture.view))}.pt"
    if not path.exists():
        with replacing(path) as file:
            torch.save(dict(encode(picture)), file)
    return ModelOutput(**torch.load(path, map_location=device))
