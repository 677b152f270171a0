"""One step of the UNet and its ControlNet, without the work that repeats.

We call diffusers' layers directly, because its `forward` methods have three costs. They embed the
mask and project the text again at every step. They take one control scale for a whole batch. And
they run both halves of guidance from the first layer, although the halves are equal until the
first cross-attention.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

if TYPE_CHECKING:
    from trompe.generators.illusion.recipes.diffusion.models import Models

Text = dict[Any, tuple[Tensor, Tensor]]
"""The keys and values that each cross-attention layer makes of the prompts."""


class Conditions(NamedTuple):
    """What stays the same from step to step. `text` has a row's negative prompt, if guided."""

    text: Text
    mask: Tensor
    scales: Tensor


def encode(models: "Models", prompt: str) -> Any:
    tokens = models.tokenizer(prompt, padding="max_length", return_tensors="pt").input_ids
    return models.text_encoder(tokens.to(models.device))[0]


def project_text(models: "Models", embeddings: Tensor) -> Text:
    return {
        layer: (_heads(layer, layer.to_k(embeddings)), _heads(layer, layer.to_v(embeddings)))
        for net in (models.unet, models.controlnet)
        for layer in net.modules()
        if getattr(layer, "is_cross_attention", False)
    }


def predict(
    unet: Any, controlnet: Any, latents: Tensor, timestep: Tensor, conditions: Conditions
) -> Tensor:
    """The UNet's output for each row of text: `latents` are tiled to match."""
    text, mask, scales = conditions
    time = _embed_time(controlnet, timestep, latents.dtype)
    hints = _descend(controlnet, controlnet.conv_in(latents) + mask, time, text)
    time = _embed_time(unet, timestep, latents.dtype)
    skips = _descend(unet, unet.conv_in(latents), time, text)

    rows = len(skips[-1])
    gates = (*controlnet.controlnet_down_blocks, controlnet.controlnet_mid_block)
    skips = [
        _tile(torch.addcmul(skip, gate(hint), _tile(scales, len(hint))), rows)
        for skip, gate, hint in zip(skips, gates, hints, strict=True)
    ]
    del hints
    hidden = skips.pop()
    for block in unet.up_blocks:
        for index, resnet in enumerate(block.resnets):
            hidden = resnet(torch.cat([hidden, skips.pop()], dim=1), time)
            if hasattr(block, "attentions"):
                hidden = _transform(block.attentions[index], hidden, text)
        for upsample in block.upsamplers or ():
            hidden = upsample(hidden, skips[-1].shape[2:])
    output: Tensor = unet.conv_out(unet.conv_act(unet.conv_norm_out(hidden)))
    return output


def _embed_time(net: Any, timestep: Tensor, dtype: torch.dtype) -> Any:
    return net.time_embedding(net.time_proj(timestep[None]).to(dtype))


def _descend(net: Any, hidden: Tensor, time: Tensor, text: Text) -> list[Tensor]:
    """The output of each layer on the way down, then that of the middle block."""
    outputs = [hidden]
    for block in net.down_blocks:
        for index, resnet in enumerate(block.resnets):
            hidden = resnet(hidden, time)
            if hasattr(block, "attentions"):
                hidden = _transform(block.attentions[index], hidden, text)
            outputs.append(hidden)
        for downsample in block.downsamplers or ():
            hidden = downsample(hidden)
            outputs.append(hidden)
    before, after = net.mid_block.resnets
    hidden = _transform(net.mid_block.attentions[0], before(hidden, time), text)
    return [*outputs, after(hidden, time)]


def _transform(transformer: Any, image: Tensor, text: Text) -> Tensor:
    linear = transformer.use_linear_projection
    if linear:
        tokens = transformer.proj_in(_as_tokens(transformer.norm(image)))
    else:
        tokens = _as_tokens(transformer.proj_in(transformer.norm(image)))
    for block in transformer.transformer_blocks:
        tokens = tokens + block.attn1(block.norm1(tokens))
        keys, values = text[block.attn2]
        queries = _heads(block.attn2, _tile(block.attn2.to_q(block.norm2(tokens)), len(keys)))
        read = scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
        tokens = _tile(tokens, len(keys)) + block.attn2.to_out[0](read)
        tokens = tokens + block.ff(block.norm3(tokens))
    if linear:
        change = _as_image(transformer.proj_out(tokens), image)
    else:
        change = transformer.proj_out(_as_image(tokens, image))
    return _tile(image, len(change)) + change


def _as_tokens(image: Tensor) -> Tensor:
    return image.flatten(2).transpose(1, 2).contiguous()


def _as_image(tokens: Tensor, like: Tensor) -> Tensor:
    return torch.unflatten(tokens, 1, like.shape[2:]).permute(0, 3, 1, 2)


def _heads(attention: Any, tokens: Tensor) -> Tensor:
    return torch.unflatten(tokens, 2, (attention.heads, -1)).transpose(1, 2)


def _tile(batch: Tensor, rows: int) -> Tensor:
    """Doubles a batch that the two halves of guidance have shared so far."""
    return batch if len(batch) == rows else torch.cat([batch, batch])
