"""Pretrained convolutional networks, built by timm."""

import threading
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pinxit.methods.weights import weights_path, wrong_weights
from pinxit.training.device import device, precision

_loading = threading.Lock()


def pretrained(name: str, folder: str, **options: Any) -> torch.nn.Module:
    """A fresh float32 copy of a network, on the CPU, without its classifier."""
    import timm  # seconds that a run with nothing to compute need not spend
    from safetensors import SafetensorError

    path = weights_path(name, folder)
    try:
        return timm.create_model(
            name, pretrained=True, pretrained_cfg_overlay={"file": str(path)}, num_classes=0, **options
        )
    except (RuntimeError, SafetensorError) as error:
        raise wrong_weights(name, path) from error


@cache
def _frozen(name: str, folder: str, **options: Any) -> torch.nn.Module:
    network = pretrained(name, folder, **options).eval().requires_grad_(False)
    return network.to(device(), precision(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def frozen(name: str, folder: str, **options: Any) -> torch.nn.Module:
    """The process's one copy of a network, ready for inference on this machine's device."""
    with _loading:
        return _frozen(name, folder, **options)


def imagenet_input(pixels: NDArray[np.uint8] | torch.Tensor) -> torch.Tensor:
    """Images (n, height, width, 3) from 0 to 255, as these networks take them: (n, 3, height, width)."""
    images = torch.as_tensor(pixels).to(device()).float() / 255
    mean, spread = images.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    return ((images - mean) / spread).permute(0, 3, 1, 2).to(precision())
