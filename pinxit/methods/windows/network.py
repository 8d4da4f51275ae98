"""The Veronese paper's network: two convolutional blocks and a linear layer, on 64 px of five channels."""

import torch
from torch import nn

from pinxit.training.blocks import normed_block
from pinxit.training.layers import Dropout, for_signed

CELLS = 16  # along each side of a patch, after two poolings


class WindowNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.norm1 = nn.Conv2d(5, 16, 3, padding=1), nn.BatchNorm2d(16)
        self.conv2, self.norm2 = nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32)
        self.dropout = Dropout(0.5, CELLS * CELLS * 32)
        self.head = nn.Linear(CELLS * CELLS * 32, 2)  # reads rows, then columns, then channels

    def forward(self, patches: torch.Tensor, draws: torch.Tensor | None) -> torch.Tensor:
        # The norms cancel the convolutions' biases, which so have no gradient and stay at zero.
        hidden = normed_block(patches, for_signed(self.conv1.weight, patches.shape[3]), self.norm1)
        hidden = normed_block(hidden, self.conv2.weight, self.norm2)
        return self.head(self.dropout(hidden.flatten(1), draws)).float().diff()[:, 0]
