"""Choices that depend on the device: the layout of weights, the batch size, and compiling."""

import logging
import platform
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MEGAPIXEL = 1024**2
GIB = 2**30
# Estimates, not measurements: a graph takes some minutes to compile and then runs about a fifth
# faster, which on a fast GPU breaks even at about a thousand full-size images.
REPAYING_TFLOP = 250_000

logger = logging.getLogger(__name__)


def pack_for_cpu(net: torch.nn.Module) -> None:
    """Converts float32 weights to oneDNN's layout once. torch would convert them at every call.

    These private operators are the ones that torch.compile emits, but they need no C++ compiler.
    At 512 px on one core of an AMD EPYC, they make a denoising step about 1.5 times as fast.
    """
    if platform.machine() not in ("x86_64", "AMD64") or not torch.backends.mkldnn.is_available():
        return
    for layer in net.modules():
        if isinstance(layer, torch.nn.Linear):
            forward = _packed_linear(layer.weight, layer.bias)
        elif isinstance(layer, torch.nn.Conv2d):
            forward = _packed_convolution(layer)
        else:
            continue
        layer.forward = forward  # type: ignore[method-assign, assignment]
        del layer.weight


def _packed_linear(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Any]:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight)
    return lambda tokens: torch.ops.mkldnn._linear_pointwise(tokens, packed, bias, "none", [], "")


def _packed_convolution(layer: torch.nn.Conv2d) -> Callable[[Tensor], Any]:
    ops, bias = torch.ops.mkldnn, layer.bias
    if layer.kernel_size == layer.stride == (1, 1):
        # oneDNN's layout for these depends on the image's size, but that of a linear layer doesn't.
        linear = _packed_linear(layer.weight.flatten(1), bias)
        return lambda image: linear(image.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
    shape = (layer.padding, layer.stride, layer.dilation, layer.groups)
    packed = ops._reorder_convolution_weight(layer.weight, *shape, [2, layer.in_channels, 32, 32])
    return lambda image: ops._convolution_pointwise(image, packed, bias, *shape, "none", [], "")


def batch_size(device: torch.device, dtype: torch.dtype, size: int) -> int:
    """A power of two that keeps the device busy with images of `size` pixels a side."""
    if device.type == "cuda":
        # Total memory and not free memory, so that a rerun rounds the same way.
        memory = torch.cuda.get_device_properties(device).total_memory / GIB
        # In half precision, allow 6 GiB for weights and decoding and 1.5 GiB a megapixel.
        megapixels = min(8.0, (memory * 2 / dtype.itemsize - 6) / 1.5)
    else:
        megapixels = 0.5
    rows = min(16, max(1, int(megapixels * MEGAPIXEL / size**2)))
    return 1 << (rows.bit_length() - 1)


def is_out_of_memory(error: Exception) -> bool:
    # Only CUDA's own allocator has a class for this: MPS, cuBLAS and the CPU raise RuntimeError.
    signs = ("out of memory", "can't allocate memory", "ALLOC_FAILED", "Invalid buffer size")
    said = isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)


def repays_compiling(device: torch.device, tflop: float) -> bool:
    return device.type == "cuda" and tflop >= REPAYING_TFLOP


class CompiledWhenFull:
    """Wraps a function of a batch, and compiles it for the largest batch so far.

    Smaller batches, such as a job's last, run uncompiled. If compiling fails, all batches do.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function = function
        self._compiled: Callable[..., Tensor] | None = None
        self._possible = True
        self._widest = 0

    def __call__(self, batch: Tensor, *arguments: Any) -> Tensor:
        self._widest = max(self._widest, len(batch))
        if self._possible and len(batch) == self._widest:
            try:
                self._compiled = self._compiled or torch.compile(self._function, dynamic=False)
                return self._compiled(batch, *arguments)
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                reason = str(error).strip().partition("\n")[0]
                logger.warning("torch.compile failed, so drawing goes on without it: %s", reason)
                self._possible = False
        return self._function(batch, *arguments)
