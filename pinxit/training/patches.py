"""Patches on the device: stored once, and gathered by number for each batch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from pinxit.training.device import device
from pinxit.training.examples import PatchSet

Gather = Callable[[torch.Tensor], torch.Tensor]  # patch numbers, counted across the photographs, to a batch


def signed(pixels: np.ndarray) -> torch.Tensor:
    """Pixels from 0 to 255 as int8 about mid-grey, on the device. bfloat16 holds every such value exactly."""
    return torch.from_numpy((pixels ^ 128).view(np.int8)).to(device())


def gather_pixels(photographs: Sequence[PatchSet]) -> Gather:
    """Batches (n, side, side, 4 or 8) of `signed` pixels. Channels beyond the picture's own are zero."""
    pictures = [tiles.arrays["pixels"] for tiles in photographs]
    channels, side = pictures[0].shape[2], int(photographs[0].boxes[0, 2])
    # A pixel padded to a machine word moves as one element, and suits the convolutions too.
    word = torch.int32 if channels <= 4 else torch.int64
    starts = np.cumsum([0] + [picture.shape[0] * picture.shape[1] for picture in pictures])
    held = torch.zeros((starts[-1], word.itemsize), dtype=torch.int8, device=device())
    places = []
    for tiles, picture, start, end in zip(photographs, pictures, starts, starts[1:], strict=False):
        held[start:end, :channels] = signed(picture).flatten(0, 1)
        (left, top), width = tiles.boxes[:, :2].T.astype(np.int64), picture.shape[1]
        places.append(np.stack([start + top * width + left, np.full_like(top, width)], axis=1))
    table = torch.from_numpy(np.concatenate(places)).to(device())
    runs, lines = held.view(word).flatten().unfold(0, side, 1), torch.arange(side, device=device())

    def gather(numbers: torch.Tensor) -> torch.Tensor:
        first, width = table[numbers].split(1, dim=1)
        return runs[torch.addcmul(first, width, lines)].unsqueeze(3).view(torch.int8)

    return gather


def gather_features(photographs: Sequence[PatchSet]) -> Gather:
    """Batches (n, d) of the features that `prepare` kept."""
    held = torch.from_numpy(np.concatenate([np.asarray(tiles.features) for tiles in photographs]))
    held = held.to(device())
    return lambda numbers: held[numbers].float()
