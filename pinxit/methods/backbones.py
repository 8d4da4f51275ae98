"""Pretrained networks, from the model hub by name or from the user's folder."""

import hashlib
import os
import threading
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pinxit.errors import BadInput
from pinxit.training.device import device, precision

WEIGHTS_FILE = "model.safetensors"
_loading = threading.Lock()


@cache
def weights_path(name: str, folder: str) -> Path:
    """Where the weights of `timm/<name>` are. The hub is asked only if there is no copy on this machine."""
    if folder:
        if (path := Path(folder, name, WEIGHTS_FILE)).is_file():
            return path
        raise BadInput(f"{path} is missing. Fetch it from huggingface.co/timm/{name}.")

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(copy := try_to_load_from_cache(f"timm/{name}", WEIGHTS_FILE), str):
        return Path(copy)
    try:
        return Path(hf_hub_download(f"timm/{name}", WEIGHTS_FILE))
    except Exception as error:  # a broken download raises the errors of whichever client was fetching it
        raise BadInput(
            f"The weights of {name} are not on this machine and could not be downloaded. Fetch {WEIGHTS_FILE} "
            f"from huggingface.co/timm/{name} elsewhere, put it in FOLDER/{name}/, and give "
            "--set weights=FOLDER."
        ) from error


@cache
def weights_hash(name: str, folder: str) -> str:
    with weights_path(name, folder).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
        raise BadInput(f"{path} does not hold the weights of huggingface.co/timm/{name}.") from error


def _convolve_unplanned(layer: Any, images: torch.Tensor) -> torch.Tensor:
    """The public switch for cuDNN is the whole process's, and would slow any training in other threads."""
    shape = layer.stride, layer.padding, layer.dilation, False, (0, 0), layer.groups
    flags: dict[str, Any] = dict.fromkeys(
        ["benchmark", "deterministic", "cudnn_enabled", "allow_tf32"], False
    )
    return torch._convolution(images, layer.weight, layer.bias, *shape, **flags)


@cache
def _frozen(name: str, folder: str, any_shape: bool = False, **options: Any) -> torch.nn.Module:
    network = pretrained(name, folder, **options).eval().requires_grad_(False)
    if any_shape and device().type == "cuda":
        # cuDNN plans anew for each shape of picture, which takes far longer than the arithmetic.
        torch.backends.cuda.enable_cudnn_sdp(False)
        for layer in network.modules():
            if isinstance(layer, torch.nn.Conv2d):
                layer.forward = partial(_convolve_unplanned, layer)  # type: ignore[method-assign]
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
