"""The two blocks that take the networks' time: in Triton where that runs, and in plain torch elsewhere.

Values are (n, height, width, channels). Pooling before ReLU gives the same on a quarter of the data.
"""

import threading
import warnings
from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

from pinxit.training.device import device, precision
from pinxit.training.layers import as_images
from pinxit.training.streams import is_out_of_memory

Operation = Callable[..., torch.Tensor]
_chosen: dict[str, Operation] = {}
_choosing = threading.Lock()


def normed_block(values: torch.Tensor, weight: torch.Tensor, norm: nn.BatchNorm2d) -> torch.Tensor:
    """A same-padded 3 × 3 convolution without bias, batch norm, ReLU and 2 × 2 max-pool."""
    return _quickest("normed_block", _plain_normed_block, _try_normed_block)(values, weight, norm)


def biased_pool(values: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """Bias, ReLU and 2 × 2 max-pool."""
    return _quickest("biased_pool", _plain_biased_pool, _try_biased_pool)(values, bias)


def _plain_normed_block(values: torch.Tensor, weight: torch.Tensor, norm: nn.BatchNorm2d) -> torch.Tensor:
    normed = norm(functional.conv2d(as_images(values), weight, padding=1))
    return functional.max_pool2d(normed, 2).relu_().permute(0, 2, 3, 1)


def _plain_biased_pool(values: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return (functional.max_pool2d(as_images(values), 2).permute(0, 2, 3, 1) + bias.to(values.dtype)).relu_()


def _try_normed_block(block: Operation) -> None:
    values = torch.ones((1, 64, 64, 8), dtype=torch.int8, device=device())
    for filters in (16, 32):
        weight = torch.ones((filters, values.shape[3], 3, 3), device=device(), requires_grad=True)
        values = block(values, weight, nn.BatchNorm2d(filters, device=device()))
    values.sum().backward()


def _try_biased_pool(block: Operation) -> None:
    values = torch.ones((1, 2, 2, 32), dtype=precision(), device=device(), requires_grad=True)
    block(values, torch.ones(32, device=device())).sum().backward()


def _kernel(name: str) -> Operation:
    from pinxit.training import norm_kernels, pool_kernels

    return getattr(norm_kernels if name == "normed_block" else pool_kernels, name)


def _quickest(kernel: str, plain: Operation, attempt: Callable[[Operation], None]) -> Operation:
    """Triton needs a C compiler and a recent GPU, and the only sure test of either is to try."""
    if device().type != "cuda" or precision() != torch.bfloat16:
        return plain
    with _choosing:
        if kernel not in _chosen:
            try:
                with torch.enable_grad():
                    attempt(block := _kernel(kernel))
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                warnings.warn(f"Training will be slower, because Triton failed: {error}", stacklevel=2)
                block = plain
            _chosen[kernel] = block
    return _chosen[kernel]
