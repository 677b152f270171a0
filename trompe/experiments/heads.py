"""Measures the mean output of each attention head, and replaces a head's output with its mean."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch

from trompe.errors import InputError
from trompe.evaluation.observers.base import Model, Observer
from trompe.evaluation.observers.chat_model import ChatModel
from trompe.evaluation.observers.generative import Generative
from trompe.evaluation.trials import Reply, Request, digest

PROJECTIONS = ("self_attn.o_proj", "self_attn.out_proj", "self_attn.dense")


class Head(NamedTuple):
    layer: int
    number: int

    def __str__(self) -> str:
        return f"{self.layer}.{self.number}"


def heads_named(names: Sequence[str], layers: int, heads: int) -> list[Head]:
    """A name is LAYER.HEAD, or LAYER for all of its heads. No name means every head."""
    chosen = []
    for name in names or map(str, range(layers)):
        match = re.fullmatch(r"(\d+)(?:\.(\d+))?", name)
        if not match or int(match[1]) >= layers or int(match[2] or 0) >= heads:
            raise InputError(
                f"--heads: there is no head {name!r}; write LAYER or LAYER.HEAD, with layers "
                f"from 0 to {layers - 1} and heads from 0 to {heads - 1}."
            )
        chosen += [Head(int(match[1]), n) for n in ([int(match[2])] if match[2] else range(heads))]
    return list(dict.fromkeys(chosen))


def projections(model: Any) -> list[torch.nn.Module]:
    """Each layer's output projection, whose input is the heads' outputs side by side."""
    parts = model.get_decoder().named_modules()
    found = [part for name, part in parts if name.endswith(PROJECTIONS)]
    if len(found) != model.config.get_text_config().num_hidden_layers:
        raise InputError(
            "Some layers of this language model have no standard self-attention, so its heads "
            "can't be ablated; use another model."
        )
    return found


@torch.inference_mode()
def mean_outputs(chat: ChatModel, requests: Sequence[Request]) -> torch.Tensor:
    """By layer, head and channel: the mean over a prompt's positions, and then over prompts."""
    layers = projections(chat.model)
    totals: list[Any] = [0] * len(layers)

    def add(layer: int, _: object, inputs: Any) -> None:
        totals[layer] += inputs[0][0].mean(0, dtype=torch.float32).cpu()

    with ExitStack() as hooks:
        for layer, projection in enumerate(layers):
            hooks.enter_context(projection.register_forward_pre_hook(partial(add, layer)))
        for request in requests:  # one at a time, so that no padding enters the mean
            chat.model(**chat.inputs([request.turns]), use_cache=False, logits_to_keep=1)
    heads = chat.model.config.get_text_config().num_attention_heads
    return torch.stack(totals).view(len(layers), heads, -1).div(len(requests))


@contextmanager
def ablated(model: Any, head: Head, mean: torch.Tensor) -> Iterator[None]:
    """Within the block, the head's output at every position is `mean`."""

    def replace(_: object, inputs: Any) -> torch.Tensor:
        outputs: torch.Tensor = inputs[0].clone()
        outputs[..., head.number * len(mean) : (head.number + 1) * len(mean)] = mean.to(outputs)
        return outputs

    with projections(model)[head.layer].register_forward_pre_hook(replace):
        yield


class Ablated(Model):
    """An observer with one head held at its mean. It shares the intact one's model and features."""

    reads = True

    def __init__(self, intact: Generative, head: Head, mean: list[float]) -> None:
        self._intact, self._head, self._mean = intact, head, torch.tensor(mean)
        self.name = f"{intact.name} without head {head}"
        self.fingerprint = digest(intact.fingerprint, head, mean)

    def for_digit_check(self) -> Observer:
        return self._intact

    def reply(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply]]:
        with ablated(self._intact.chat.model, self._head, self._mean):
            for reply in self._intact.reply(requests):
                self.adjustments = self._intact.adjustments
                yield reply
