"""Generation and option likelihoods from a loaded chat model, encoding each image once."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from trompe.evaluation.data.pictures import Picture
from trompe.evaluation.trials import Reply, Request, Turn
from trompe.io.batches import batched

if TYPE_CHECKING:
    import torch

MAX_TOKENS = 64
MAX_TOKENS_OF_REASONING = 768


class ChatModel:
    def __init__(
        self, model: Any, processor: Any, options: Mapping[str, Any], batch: int, memory: int
    ) -> None:
        """`options` go to the processor. The features of the last `memory` images are kept."""
        import torch

        self.model, self.processor = model, processor
        self._options, self._batch = options, batch
        self._features = lru_cache(memory)(self._encode)
        tokenizer = processor.tokenizer
        tokenizer.padding_side = "left"
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        ends = model.generation_config.eos_token_id
        self.ends = torch.tensor(tokenizer.eos_token_id if ends is None else ends)

    def say(self, requests: Sequence[Request]) -> list[Reply]:
        """The requests share their decoding."""
        import torch

        if len(requests) > self._batch:
            return self.say(requests[: self._batch]) + self.say(requests[self._batch :])
        request = requests[0]
        usual = MAX_TOKENS_OF_REASONING if request.lengthy else MAX_TOKENS
        # A checkpoint's own top-k, top-p and penalties would hide its distribution.
        sampling = {"temperature": request.temperature, "top_k": 0, "top_p": 1.0}
        with torch.inference_mode():
            inputs = self._encoded([request.turns for request in requests])
            tokens = self.model.generate(
                **inputs,
                max_new_tokens=request.max_tokens or usual,
                do_sample=request.temperature > 0,
                **(sampling if request.temperature else {}),
                repetition_penalty=1.0,
                pad_token_id=self.processor.tokenizer.pad_token_id,
                eos_token_id=self.ends.tolist(),
            )[:, inputs["input_ids"].shape[1] :].cpu()
        texts = self.processor.batch_decode(tokens, skip_special_tokens=True)
        ended = torch.isin(tokens, self.ends).any(dim=1).tolist()
        return [Reply(t.strip(), truncated=not e) for t, e in zip(texts, ended, strict=True)]

    def likelihoods(self, request: Request) -> dict[str, float]:
        """The probability that the reply opens with each option, given that it is one of them."""
        import torch

        options = [self.tokens_of(request.turns, option) for option in request.options]
        with torch.inference_mode():
            prompt = self.model(**self._encoded([request.turns]), use_cache=True, logits_to_keep=1)
            totals = []
            for rows in batched(options, self._batch):
                tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(
                    self.model.device
                )
                cache = copy.deepcopy(prompt.cache)
                cache.reorder_cache(tokens.new_zeros(len(rows)))
                later = self.model(input_ids=tokens, cache=cache).logits[:, :-1]
                logits = torch.cat([prompt.logits[:, -1:].expand(len(rows), -1, -1), later], dim=1)
                chosen = logits.float().log_softmax(-1).gather(-1, tokens[..., None])[..., 0]
                totals += [
                    row[: len(option)].sum() for row, option in zip(chosen, rows, strict=True)
                ]
        return dict(zip(request.options, torch.stack(totals).softmax(0).tolist(), strict=True))

    def inputs(self, conversations: Sequence[Sequence[Turn]]) -> Any:
        """Tokens and pixels, as the model's own processor makes them."""
        return self.processor.apply_chat_template(
            [_messages(turns, with_pixels=True) for turns in conversations],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True, **self._options},
        ).to(self.model.device, dtype=self.model.dtype)

    def _encoded(self, conversations: Sequence[Sequence[Turn]]) -> dict[str, Any]:
        """The inputs, with the vision tower's output in place of the pixels."""
        inputs = self.inputs(conversations)
        each = [self._features(t.picture) for turns in conversations for t in turns if t.picture]
        joined = {"pooler_output": _joined([features["pooler_output"] for features in each])}
        if "deepstack_features" in each[0]:
            layers = zip(*(features["deepstack_features"] for features in each), strict=True)
            joined["deepstack_features"] = [_joined(layer) for layer in layers]
        kept = {name: value for name, value in inputs.items() if not name.startswith("pixel_")}
        return kept | {"mm_encoder_outputs": {"image": type(each[0])(**joined)}}

    def _encode(self, picture: Picture) -> Any:
        inputs = self.inputs([[Turn("", picture)]])
        encode = self.model.base_model.get_image_features
        wanted = {
            name: inputs[name] for name in inspect.signature(encode).parameters & inputs.keys()
        }
        output = encode(**wanted, return_dict=True)
        kept = output.keys() & {"pooler_output", "deepstack_features"}
        return type(output)(**{name: output[name] for name in kept})

    def tokens_of(self, turns: Sequence[Turn], reply: str) -> "torch.Tensor":
        """Tokenised in place, since a reply's first token depends on what comes before it."""
        import torch

        render, tokenizer = self.processor.apply_chat_template, self.processor.tokenizer
        before = render(_messages(turns[-1:]), add_generation_prompt=True)
        whole = render(_messages([turns[-1], Turn(reply)]), continue_final_message=True)
        before, whole = tokenizer([before, whole])["input_ids"]
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(before, whole, strict=False))
        return torch.tensor(whole[len(list(shared)) :])


def _messages(turns: Sequence[Turn], with_pixels: bool = False) -> list[dict[str, Any]]:
    messages = []
    for index, (text, picture) in enumerate(turns):
        content: list[dict[str, Any]] = [{"type": "text", "text": text}]
        if picture:
            content.insert(
                0, {"type": "image"} | ({"image": picture.open()} if with_pixels else {})
            )
        messages.append({"role": "assistant" if index % 2 else "user", "content": content})
    return messages


def _joined(parts: Sequence[Any]) -> Any:
    """Some models give a tensor with a row for each image, and others a list."""
    import torch

    if isinstance(parts[0], torch.Tensor):
        return torch.cat(list(parts))
    return [features for part in parts for features in part]
