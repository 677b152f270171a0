"""Replies and the likelihoods of options from a loaded transformers chat model."""

import copy
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from trompe.evaluation.observers.checkpoints import image_options
from trompe.evaluation.observers.feature_cache import FeatureCache, takes_features, with_features
from trompe.evaluation.observers.thinking import THINKING_TOKENS, TokenLimit
from trompe.evaluation.scoring.text import is_thinking, without_thoughts
from trompe.evaluation.trials import Reply, Request, Turn
from trompe.io.batches import batched

if TYPE_CHECKING:
    from torch import Tensor

MAX_TOKENS = 64
MAX_TOKENS_OF_REASONING = 768
# A checkpoint's own values for these would hide its distribution.
PLAIN_SAMPLING = {"top_k": 0, "top_p": 1.0, "min_p": None, "typical_p": 1.0, "num_beams": 1}


class ChatModel:
    """A model with its processor. An image is encoded once for all the prompts that show it.

    Args:
        model: From `AutoModelForImageTextToText`.
        processor: From `AutoProcessor`.
        options: Settings for the image processor and the chat template.
        batch: The most conversations in one forward pass.
        memory: How many images' features are kept.
    """

    def __init__(
        self, model: Any, processor: Any, options: Mapping[str, Any], batch: int, memory: int
    ) -> None:
        import torch

        self.model, self.processor, self._batch = model, processor, batch
        self._image_options = image_options(processor, options)
        self._template_options = {k: options[k] for k in options.keys() - self._image_options}
        self._cache = FeatureCache(model, lambda p: self.inputs([[Turn("", p)]]), memory, batch)
        self.features = self._cache.features
        """The vision tower's output for a picture."""
        self._is_hidden = cache(self._is_special_and_no_thought_tag)
        tokenizer = processor.tokenizer
        tokenizer.padding_side = "left"
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        ends = model.generation_config.eos_token_id
        self.ends = torch.tensor(tokenizer.eos_token_id if ends is None else ends)
        """The tokens that end a reply."""
        self.has_thought_at_length = False
        """Whether thinking has taken a reply past the usual limit so far."""

    def say(self, requests: Sequence[Request]) -> list[Reply]:
        """One reply to each request. All of them are decoded with the first one's settings."""
        import torch

        if len(requests) > self._batch:
            return self.say(requests[: self._batch]) + self.say(requests[self._batch :])
        request = requests[0]
        usual = request.max_tokens or (MAX_TOKENS_OF_REASONING if request.lengthy else MAX_TOKENS)
        sampling = PLAIN_SAMPLING | {"temperature": request.temperature}
        with torch.inference_mode():
            inputs = self.encoded([request.turns for request in requests])
            start = inputs["input_ids"].shape[1]
            limit = TokenLimit(usual, start, self._opening, self._decode)
            output = self.model.generate(
                **inputs,
                max_new_tokens=request.max_tokens or THINKING_TOKENS,
                stopping_criteria=[limit],
                do_sample=request.temperature > 0,
                **(sampling if request.temperature else {}),
                repetition_penalty=1.0,
                pad_token_id=self.processor.tokenizer.pad_token_id,
                eos_token_id=self.ends.tolist(),
            )[:, start:]
        self.has_thought_at_length |= output.shape[1] > usual
        rows = enumerate(output.tolist())
        return [self._reply(tokens[: limit.stopped.get(row)]) for row, tokens in rows]

    def likelihoods(self, request: Request) -> dict[str, float]:
        """The probability that the reply opens with each option, given that it is one of them.

        It is empty if the reply would open with a thought, since no option could come first then.
        """
        import torch

        if is_thinking(self._opening):
            return {}
        with torch.inference_mode():
            prompt = self.model(**self.encoded([request.turns]), use_cache=True, logits_to_keep=1)
            if is_thinking(self._opening + self._decode([int(prompt.logits[0, -1].argmax())])):
                return {}
            totals = []
            for options in batched(request.options, self._batch):
                tokens = [self.tokens_of(request.turns, o).to(self.model.device) for o in options]
                if takes_features(self.model):
                    logits = self._logits_after(prompt, tokens)
                else:  # such as Llama 3.2 Vision, where each new token needs a mask of the images
                    logits = self._logits_of_whole(request.turns, options, tokens)
                for row, option in zip(logits, tokens, strict=True):
                    totals.append(row.float().log_softmax(-1).gather(-1, option[:, None]).sum())
        return dict(zip(request.options, torch.stack(totals).softmax(0).tolist(), strict=True))

    def inputs(self, conversations: Sequence[Sequence[Turn]], *, continued: bool = False) -> Any:
        """Tokens and pixels from the model's processor. `continued` leaves the last reply open."""
        return self.processor.apply_chat_template(
            [_messages(turns, with_pixels=True) for turns in conversations],
            add_generation_prompt=not continued,
            continue_final_message=continued,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True, **self._image_options},
            **self._template_options,
        ).to(self.model.device, dtype=self.model.dtype)

    def encoded(self, conversations: Sequence[Sequence[Turn]]) -> dict[str, Any]:
        """The `inputs`, with cached features in place of the pixels where that changes nothing."""
        inputs = self.inputs(conversations)
        pictures = [part for turns in conversations for turn in turns for part in turn.images()]
        if not self._cache.fits(inputs, pictures):
            return dict(inputs)
        return with_features(inputs, [self.features(picture) for picture in pictures])

    def tokens_of(self, turns: Sequence[Turn], reply: str) -> "Tensor":
        """The tokens of `reply` after these turns, since its first one depends on what precedes."""
        import torch

        before = self._render(turns[-1:], add_generation_prompt=True)
        whole = self._render([turns[-1], Turn(reply)], continue_final_message=True)
        ids = self.processor.tokenizer([before, whole])["input_ids"]
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(*ids, strict=False))
        return torch.tensor(ids[1][len(list(shared)) :])

    def _logits_after(self, prompt: Any, options: list["Tensor"]) -> list["Tensor"]:
        """For each token of each option, going on from the prompt's cache of keys and values."""
        import torch

        tokens = torch.nn.utils.rnn.pad_sequence(options, batch_first=True)
        past = copy.deepcopy(prompt.cache)
        past.reorder_cache(tokens.new_zeros(len(options)))
        later = self.model(input_ids=tokens, cache=past).logits[:, :-1]
        logits = torch.cat([prompt.logits[:, -1:].expand(len(options), -1, -1), later], dim=1)
        return [row[: len(option)] for row, option in zip(logits, options, strict=True)]

    def _logits_of_whole(
        self, turns: Sequence[Turn], options: Sequence[str], tokens: list["Tensor"]
    ) -> list["Tensor"]:
        """The same, from a forward pass over each whole conversation."""
        logits = []
        for option, own in zip(options, tokens, strict=True):
            inputs = self.inputs([[*turns, Turn(option)]], continued=True)
            logits.append(self.model(**inputs, logits_to_keep=len(own) + 1).logits[0, :-1])
        return logits

    def _reply(self, tokens: list[int]) -> Reply:
        ends = self.ends.flatten().tolist()
        said = list(takewhile(lambda token: token not in ends, tokens))
        text = self._decode(said).strip()
        # A thought that the template opened and the model never closed has no tag to show it.
        is_thought = is_thinking(self._opening) and is_thinking(self._opening + text)
        return Reply(text, truncated=len(said) == len(tokens), from_reasoning=is_thought)

    def _decode(self, tokens: list[int]) -> str:
        return str(self.processor.decode([t for t in tokens if not self._is_hidden(t)]))

    def _is_special_and_no_thought_tag(self, token: int) -> bool:
        """Without its tags, a thought would be read as part of the answer."""
        decode = self.processor.decode
        is_special = not decode([token], skip_special_tokens=True)
        return is_special and bool(without_thoughts(decode([token])))

    @cached_property
    def _opening(self) -> str:
        """What the chat template puts between a question and the reply."""
        return self._render([Turn("\0")], add_generation_prompt=True).rpartition("\0")[2]

    def _render(self, turns: Sequence[Turn], **how: bool) -> str:
        render = self.processor.apply_chat_template
        return str(render(_messages(turns), **how, **self._template_options))


def _messages(turns: Sequence[Turn], with_pixels: bool = False) -> list[dict[str, Any]]:
    messages = []
    for index, turn in enumerate(turns):
        content: list[dict[str, Any]] = [
            {"type": "image"} | ({"image": part.open()} if with_pixels else {})
            for part in turn.images()
        ]
        content.append({"type": "text", "text": turn.text})
        messages.append({"role": "assistant" if index % 2 else "user", "content": content})
    return messages
