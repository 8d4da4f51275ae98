"""The Leonardo paper's networks, for tiles of any size from 100 px."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import nn
from torch.nn import functional

from pinxit.training.blocks import biased_pool
from pinxit.training.layers import Dropout, as_images, for_signed


class Block(NamedTuple):
    filters: int
    kernel: int = 3
    pooled: bool = True


FIVE = (Block(32), Block(64), Block(64), Block(96), Block(32))
EIGHT = (
    Block(32, kernel=7),
    Block(64, kernel=5),
    Block(64, pooled=False),
    Block(64),
    Block(96, pooled=False),
    Block(96),
    Block(96, pooled=False),
    Block(32),
)


class Layer(nn.Module):
    """Convolution, ReLU, perhaps max-pool, and batch norm, from and to (n, height, width, channels)."""

    def __init__(self, channels: int, block: Block) -> None:
        super().__init__()
        # A pooled block loses two pixels, as an unpadded 3 × 3 does, so both networks fit any tile.
        self.conv = nn.Conv2d(channels, block.filters, block.kernel, padding=block.kernel // 2 - block.pooled)
        self.norm, self.pooled = nn.BatchNorm2d(block.filters, eps=1e-3), block.pooled

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if values.dtype == torch.int8:
            outputs = _convolve_in_pairs(values, self.conv)
        else:
            outputs = functional.conv2d(as_images(values), self.conv.weight, padding=self.conv.padding)
            outputs = outputs.permute(0, 2, 3, 1)
        bias = cast(torch.Tensor, self.conv.bias)
        active = biased_pool(outputs, bias) if self.pooled else (outputs + bias.to(outputs.dtype)).relu_()
        return self.norm(as_images(active)).permute(0, 2, 3, 1)


class SlicesNetwork(nn.Module):
    def __init__(self, blocks: Sequence[Block], tile: int) -> None:
        super().__init__()
        self.layers, channels, side = nn.Sequential(), 3, tile
        for block in blocks:
            self.layers.append(Layer(channels, block))
            channels, side = block.filters, (side - 2) // 2 if block.pooled else side
        width = side * side * channels
        self.dropout1, self.dense = Dropout(0.2, width), nn.Linear(width, tile)
        self.dropout2, self.head = Dropout(0.3, tile), nn.Linear(tile, 1)

    def forward(self, patches: torch.Tensor, draws: torch.Tensor | None) -> torch.Tensor:
        hidden = self.dense(self.dropout1(self.layers(patches).flatten(1), draws)).relu_()
        return self.head(self.dropout2(hidden, draws))[:, 0]


def _convolve_in_pairs(patches: torch.Tensor, conv: nn.Conv2d) -> torch.Tensor:
    """The first convolution, without bias, as (n, height, width, filters).

    Three channels leave matrix units mostly idle. So two pixels side by side are read as one with twice the
    channels, and give one with twice the filters: in memory, both are what they were.
    """
    n, side, _, channels = patches.shape
    weight = for_signed(conv.weight, channels)
    filters, _, kernel, _ = weight.shape
    weight = torch.cat([functional.pad(weight, (0, 1)), functional.pad(weight, (1, 0))])
    weight = weight.unflatten(3, (-1, 2)).permute(0, 4, 1, 2, 3).flatten(1, 2)
    pairs = (functional.pad(patches, (0, 0, 0, 1)) if side % 2 else patches).view(n, side, -1, 2 * channels)
    padding = kernel // 2 - 1
    outputs = functional.conv2d(as_images(pairs), weight, padding=(padding, padding // 2))
    return outputs.permute(0, 2, 3, 1).reshape(n, side - 2, -1, filters)[:, :, : side - 2]
