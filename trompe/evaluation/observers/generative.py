"""hf: a vision-language chat model run in this process."""

from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from trompe.errors import InputError, TrompeError
from trompe.evaluation.observers.base import Model, converse, weighed
from trompe.evaluation.observers.chat_model import ChatModel
from trompe.evaluation.observers.checkpoints import KINDS, Checkpoint
from trompe.evaluation.trials import Reply, Request, digest
from trompe.io.batches import batched
from trompe.registry import register

BATCH = 8
WINDOW = 4
"""Batches that are regrouped at a time. Their images' features stay in memory."""


@register
class Generative(Model):
    kind = "hf"
    argument = "ID"
    reads = True

    def __init__(
        self,
        checkpoint: str | Checkpoint,
        batch: int | None = None,
        options: Mapping[str, Any] | None = None,
        adapter: Path | None = None,
        memory: int = 0,
    ) -> None:
        """`memory` keeps the features of that many images, for asking about them again."""
        found = Checkpoint.find(checkpoint) if isinstance(checkpoint, str) else checkpoint
        self._checkpoint, self._memory = found.adapted(adapter) if adapter else found, memory
        self._batch, self._options = batch or BATCH, dict(options or {})
        self.name = f"hf:{self._checkpoint.name}"
        self.fingerprint = digest("hf", self._checkpoint.version, self._options)

    @cached_property
    def chat(self) -> ChatModel:
        processor = self._checkpoint.processor(self._options)
        if not processor.chat_template:
            raise InputError(f"{self.name} has no chat template; {KINDS}")
        model = self._checkpoint.model("AutoModelForImageTextToText")
        memory = max(self._memory, WINDOW * self._batch)
        return ChatModel(model, processor, self._options, self._batch, memory)

    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        for window in batched(enumerate(requests), WINDOW * self._batch):
            kinds = defaultdict(list)
            for index, r in window:
                kind = (r.graded, r.samples, r.temperature, r.max_tokens, r.lengthy, len(r.turns))
                kinds[kind].append(index)
            for indices in kinds.values():
                for batch in batched(indices, self._batch):
                    yield from zip(batch, self._replies([requests[i] for i in batch]), strict=True)

    def _replies(self, requests: Sequence[Request]) -> Generator[Reply]:
        import torch

        try:
            if requests[0].graded and not requests[0].samples:
                yield from (weighed(self.chat.likelihoods(request)) for request in requests)
            else:
                yield from converse(requests, self.chat.say)
        except torch.OutOfMemoryError:
            raise TrompeError(
                f"{self.name} ran out of memory at --batch {self._batch}; lower that, and the "
                "same command goes on from here."
            ) from None
