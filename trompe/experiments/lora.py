"""LoRA adapters on a chat model, and the loss of its right replies."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import peft
import torch
from peft.helpers import disable_input_dtype_casting
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from trompe.evaluation.observers.chat_model import ChatModel
from trompe.evaluation.trials import Turn
from trompe.io.batches import batched

IGNORED = -100
MAX_EAGER_TOKENS = 256
"""Eager attention needs memory in proportion to the square of a sequence's length."""


class Example(NamedTuple):
    """A conversation, and the reply that the model should learn to give."""

    turns: Sequence[Turn]
    reply: str


def with_lora(model: Any, rank: int, vision: bool) -> Any:
    """Adds adapters to a chat model, in place.

    Args:
        model: A transformers model for images and text.
        rank: The adapters' rank. Their alpha is twice that.
        vision: Adapt the tower's and projector's linear layers as well as the language model's.

    Returns:
        The `PeftModel`, in which only the adapters are trainable.
    """
    [decoder] = [name for name, part in model.named_modules() if part is model.get_decoder()]
    inside = f"{model.base_model_prefix}." if vision else f"{decoder}."
    names = [
        name
        for name, part in model.named_modules()
        if isinstance(part, torch.nn.Linear) and name.startswith(inside)
    ]
    # Otherwise peft writes the model's path into every file, and asks the Hub at every save.
    model.name_or_path = model.config.name_or_path = ""
    targets = "|".join(map(re.escape, names))  # a list would be cut down to ambiguous suffixes
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
    return peft.get_peft_model(model, config)


def reply_losses(
    chat: ChatModel, examples: Sequence[Example], micro_batch: int | None, vision: bool
) -> Iterator[Tensor]:
    """The loss of a batch, in parts that can be backpropagated one at a time.

    Args:
        chat: The model that is being trained.
        examples: The batch.
        micro_batch: How many examples go through the model at once. None means all.
        vision: The tower is being trained, so its stored features can't be used.

    Yields:
        A term for each micro-batch. Their sum is the mean cross-entropy over the tokens of all
        replies, each with the token that ends it.
    """
    tokenizer, ends = chat.processor.tokenizer, chat.ends.reshape(-1).tolist()
    end = torch.tensor([tokenizer.eos_token_id if tokenizer.eos_token_id in ends else ends[0]])
    replies = [torch.cat([chat.tokens_of(*example), end]) for example in examples]
    for part in batched(range(len(examples)), micro_batch or len(examples)):
        prompts = (chat.inputs if vision else chat.encoded)([examples[i].turns for i in part])
        labels = pad_sequence([replies[i] for i in part], batch_first=True, padding_value=IGNORED)
        inputs = _with_replies(prompts, labels[:, :-1].where(labels[:, :-1] != IGNORED, end))
        with _fast_kernels(chat.model, inputs["input_ids"].shape[1]):
            logits = chat.model(**inputs, use_cache=False, logits_to_keep=labels.shape[1]).logits
        targets = labels.flatten().to(logits.device)
        total = cross_entropy(
            logits.float().flatten(0, 1), targets, ignore_index=IGNORED, reduction="sum"
        )
        yield total / sum(map(len, replies))


def _with_replies(prompts: Any, replies: Tensor) -> dict[str, Any]:
    """Prompts are padded on the left, so all replies start in one column.

    The padding after a reply needs no mask, since no earlier token attends to it.
    """
    tails = {"input_ids": replies, "attention_mask": torch.ones_like(replies)}
    tails |= {n: torch.zeros_like(replies) for n in prompts if n.endswith("token_type_ids")}
    return {
        name: torch.cat([value, tails[name].to(value)], dim=1) if name in tails else value
        for name, value in prompts.items()
    }


@contextmanager
def _fast_kernels(model: Any, tokens: int) -> Iterator[None]:
    is_bf16 = model.dtype == torch.bfloat16
    if is_bf16 and model.device.type == "cpu" and tokens <= MAX_EAGER_TOKENS:
        # On a CPU, the fused kernel's backward pass in bfloat16 takes as long as all the rest.
        model.get_decoder().set_attn_implementation("eager")
    head = model.get_output_embeddings()
    with (
        # The adapters' weights stay in float32, but their products need not.
        torch.autocast(model.device.type, torch.bfloat16, enabled=is_bf16),
        disable_input_dtype_casting(model, active=is_bf16),
        # Given a slice, torch copies a frozen head's weights once for every row of the batch.
        head.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous()),
    ):
        yield
