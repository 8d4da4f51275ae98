"""Frozen networks' middle layers, where the hand shows, pooled on one grid over the whole picture."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn.functional import adaptive_avg_pool2d, layer_norm

from pinxit.geometry import Size
from pinxit.methods.backbones import frozen, imagenet_input


class Transformer(NamedTuple):
    name: str
    blocks: tuple[int, ...]  # counted from 1


OVERVIEW = Transformer("vit_base_patch14_dinov2.lvd142m", (5, 6, 7, 8, 9))
DETAIL = Transformer("vit_small_patch14_dinov2.lvd142m", (6, 7, 8))
TEXTURE = "convnext_tiny.fb_in22k"
NETWORKS = OVERVIEW.name, DETAIL.name, TEXTURE
WIDTH = 384  # every layer that is used has this many channels, or twice as many
TOKEN = 14  # pixels

# A scale is the side of a square with the picture's area.
OVERVIEW_SCALE, TEXTURE_SCALE = 336, 448
WINDOW = 224  # detail is seen a window at a time, so that attention cannot smear the map
WINDOWS_AT_ONCE = 16


def _resized(pixels: NDArray[np.uint8], side: float, window: float = math.inf) -> tuple[np.ndarray, Size]:
    """The picture at one scale, in equal windows of whole tokens; and how many lie across and down."""
    lengths = np.array(pixels.shape[1::-1]) * side / math.sqrt(pixels.shape[0] * pixels.shape[1])
    counts = np.maximum(np.rint(lengths / window), 1).astype(int)
    size = np.maximum(np.rint(lengths / counts / TOKEN), 2).astype(int) * TOKEN * counts
    resized = Image.fromarray(pixels).resize(size.tolist(), Image.Resampling.BICUBIC)
    return np.array(resized), (counts[0], counts[1])


def _transformer(images: np.ndarray, which: Transformer, weights: str) -> torch.Tensor:
    """(images, channels of all its blocks, rows, columns)."""
    network = frozen(which.name, weights, any_shape=True, dynamic_img_size=True)
    layers = network.forward_intermediates(  # type: ignore[operator]
        imagenet_input(images),
        [block - 1 for block in which.blocks],
        norm=True,
        stop_early=True,
        intermediates_only=True,
    )
    return torch.cat(layers, dim=1)


def _texture(image: np.ndarray, weights: str) -> torch.Tensor:
    """The third stage: (WIDTH, rows, columns)."""
    network = frozen(TEXTURE, weights, any_shape=True)
    stage = network.stages[:3](network.stem(imagenet_input(image[None])))[0]  # type: ignore[operator, index]
    return layer_norm(stage.permute(1, 2, 0).float(), [WIDTH]).permute(2, 0, 1)


def _in_windows(pixels: NDArray[np.uint8], side: float, weights: str) -> torch.Tensor:
    image, (across, down) = _resized(pixels, side, WINDOW)
    windows = np.concatenate([np.split(row, across, axis=1) for row in np.split(image, down)])
    batches = np.array_split(windows, math.ceil(len(windows) / WINDOWS_AT_ONCE))
    tokens = torch.cat([_transformer(batch, DETAIL, weights) for batch in batches])
    return tokens.unflatten(0, (down, across)).permute(2, 0, 3, 1, 4).flatten(3).flatten(1, 2)


@torch.inference_mode()
def dense_features(
    pixels: NDArray[np.uint8], details: list[int], grid: Size, weights: str
) -> NDArray[np.float32]:
    """A row for each cell of the grid: the overview's layers, the texture's, and those of each scale of detail."""
    maps = [
        _transformer(_resized(pixels, OVERVIEW_SCALE)[0][None], OVERVIEW, weights)[0],
        _texture(_resized(pixels, TEXTURE_SCALE)[0], weights),
        *(_in_windows(pixels, side, weights) for side in details),
    ]
    pooled = [adaptive_avg_pool2d(layers.float(), grid[::-1]) for layers in maps]
    return torch.cat(pooled).flatten(1).T.cpu().numpy()
