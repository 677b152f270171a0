"""The observer hf:ID, a vision-language chat model that runs in this process."""

from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from trompe.errors import InputError, TrompeError
from trompe.evaluation.observers.base import Model, Observer, converse, weighed
from trompe.evaluation.observers.chat_model import ChatModel
from trompe.evaluation.observers.checkpoints import CHAT_CLASS, KINDS, Checkpoint, adapter_disabled
from trompe.evaluation.observers.thinking import THINKING_TOKENS
from trompe.evaluation.trials import SAMPLES, Reply, Request, digest
from trompe.io.batches import batched
from trompe.registry import register

BATCH = 8
WINDOW = 4
"""How many batches of requests are sorted by their decoding at a time."""
MORE_TOKENS = f"The model thinks first, so its replies were given up to {THINKING_TOKENS:,} tokens."
SAMPLED = (
    f"The model thinks first, so its graded answers come from {SAMPLES} samples and not from "
    "likelihoods."
)


@register
class Generative(Model):
    """A transformers chat model, which is loaded when it is first asked.

    Args:
        checkpoint: A folder, REPO[@REVISION] on the Hub, or a Checkpoint.
        batch: How many requests are answered at once.
        options: Settings for the image processor and the chat template.
        adapter: A folder with LoRA weights to add.
        memory: Keep the features of at least this many images, to ask about them again.
    """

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
        model = self._checkpoint.model(CHAT_CLASS)
        memory = max(self._memory, WINDOW * self._batch)
        return ChatModel(model, processor, self._options, self._batch, memory)

    def for_digit_check(self) -> Observer:
        return _WithoutAdapter(self) if self._checkpoint.adapter else self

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
                yield from map(self._graded, requests)
            else:
                yield from converse(requests, self._say)
        except torch.OutOfMemoryError:
            raise TrompeError(
                f"{self.name} ran out of memory at --batch {self._batch}; lower that, and the "
                "same command goes on from here."
            ) from None

    def _say(self, requests: Sequence[Request]) -> list[Reply]:
        replies = self.chat.say(requests)
        if self.chat.has_thought_at_length:
            self.adjustments = {**self.adjustments, "thinking": MORE_TOKENS}
        return replies

    def _graded(self, request: Request) -> Reply:
        if likelihoods := self.chat.likelihoods(request):
            return weighed(likelihoods)
        self.adjustments = {**self.adjustments, "samples": SAMPLED}
        temperature = request.temperature if request.temperature_given else 1.0
        sampled = replace(request, samples=SAMPLES, temperature=temperature)
        return next(converse([sampled], self._say))


class _WithoutAdapter(Model):
    """The base model of a tuned one. The two share their weights, so nothing is loaded twice."""

    reads = True

    def __init__(self, tuned: Generative) -> None:
        self._tuned, self.name = tuned, tuned.name
        self.fingerprint = digest(tuned.fingerprint, "without adapter")

    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        with adapter_disabled(self._tuned.chat.model):
            yield from self._tuned.reply(requests)
