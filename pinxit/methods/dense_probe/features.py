"""Frozen networks' middle layers, where the hand shows, on one grid of cells over the whole picture."""

import math
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from pinxit.cores import THREADS
from pinxit.geometry import Size
from pinxit.methods.backbones import imagenet_input
from pinxit.methods.dense_probe.transformer import TOKEN, Transformer, transformer
from pinxit.methods.dense_probe.views import DETAIL, LADDER, OVERVIEW, OVERVIEW_SIDE, WIDTH
from pinxit.training.streams import retry_if_out_of_memory

OVERVIEW_BLOCKS, DETAIL_BLOCKS = (5, 6, 7), (5, 7)  # counted from 1; the first are summed, the second joined
WINDOW = 154  # pixels
WINDOWS_AT_ONCE = 20
BLURRED = 56  # pixels, at which no stroke shows


class Glance(NamedTuple):
    """The detail network's features of a picture too blurred to show a stroke."""

    blurred: NDArray[np.float32]  # the mean of its middle layers
    subject: NDArray[np.float32]  # its class token, which tells what is depicted


def _resized(pixels: NDArray[np.uint8], side: float, window: float = math.inf) -> tuple[np.ndarray, Size]:
    """The picture at one size, in equal windows of whole tokens; and how many lie across and down."""
    lengths = np.array(pixels.shape[1::-1]) * side / math.sqrt(pixels.shape[0] * pixels.shape[1])
    counts = np.maximum(np.rint(lengths / window), 1).astype(int)
    size = np.maximum(np.rint(lengths / counts / TOKEN), 2).astype(int) * TOKEN * counts
    # Pillow's filter, in a tenth of its time.
    image = torch.from_numpy(pixels)[None].permute(0, 3, 1, 2)
    resized = interpolate(image, size[::-1].tolist(), mode="bicubic", antialias=True)
    return resized[0].permute(1, 2, 0).numpy(), (counts[0], counts[1])


def _maps(network: Transformer, images: np.ndarray, blocks: tuple[int, ...]) -> list[torch.Tensor]:
    """For each block, (images, rows, columns, channels)."""
    layers = enumerate(islice(network.layers(imagenet_input(images)), max(blocks)), 1)
    return [
        network.normed(tokens[:, 1:]).float().unflatten(1, (images.shape[1] // TOKEN, -1))
        for block, tokens in layers
        if block in blocks
    ]


def _in_windows(network: Transformer, pixels: NDArray[np.uint8], side: float) -> torch.Tensor:
    """(rows, columns, WIDTH)."""
    image, (across, down) = _resized(pixels, side, WINDOW)
    windows = np.concatenate([np.split(row, across, axis=1) for row in np.split(image, down)])
    batches = np.array_split(windows, math.ceil(len(windows) / WINDOWS_AT_ONCE))
    tokens = torch.cat([torch.cat(_maps(network, batch, DETAIL_BLOCKS), dim=3) for batch in batches])
    return tokens.unflatten(0, (down, across)).permute(0, 2, 1, 3, 4).flatten(2, 3).flatten(0, 1)


def _on_grid(view: torch.Tensor, grid: Size) -> torch.Tensor:
    """(cells, channels), row by row. The channels stay last in memory, where pooling is quickest."""
    return adaptive_avg_pool2d(view[None].permute(0, 3, 1, 2), grid[::-1]).permute(0, 2, 3, 1).flatten(0, 2)


def _detail_network(weights: str) -> Transformer:
    return transformer(DETAIL, weights, 12, WIDTH // 2)


def dense_features(pixels: NDArray[np.uint8], scale: int, grid: Size, weights: str) -> NDArray[np.float32]:
    """DINOv2 features (cells, 2 × WIDTH) of one picture, row by row: the overview's, and then the detail's.

    `scale` is one of the ladder's. `weights` is a folder, or "" for the hub's.
    """

    @torch.inference_mode()
    def features() -> NDArray[np.float32]:
        large = transformer(OVERVIEW, weights, max(OVERVIEW_BLOCKS), WIDTH)
        views = [
            torch.cat(_maps(large, _resized(pixels, OVERVIEW_SIDE)[0][None], OVERVIEW_BLOCKS)).mean(dim=0),
            _in_windows(_detail_network(weights), pixels, LADDER[scale]),
        ]
        return torch.cat([_on_grid(view, grid) for view in views], dim=1).cpu().numpy()

    return retry_if_out_of_memory(features, THREADS)


def glance(pixels: NDArray[np.uint8], weights: str) -> Glance:
    """What the baseline and the audit of subjects read of one picture."""

    @torch.inference_mode()
    def features() -> Glance:
        small, blurred = _detail_network(weights), _resized(_resized(pixels, BLURRED)[0], 2 * BLURRED)[0]
        layers = [*small.layers(imagenet_input(blurred[None]))]
        *middle, last = (
            small.normed(layers[block - 1][0]).float() for block in (*DETAIL_BLOCKS, len(layers))
        )
        return Glance(
            torch.cat([each[1:].mean(dim=0) for each in middle]).cpu().numpy(), last[0].cpu().numpy()
        )

    return retry_if_out_of_memory(features, THREADS)
