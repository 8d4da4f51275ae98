"""What the networks share. None of it draws on torch's global random state, which threads would race for.

A network maps a batch, and when training a number for each patch to draw its dropout from, to logits (n,).
"""

from typing import TypeVar

import torch
from torch import nn
from torch.nn import functional

from pinxit.training.device import device, precision
from pinxit.training.examples import Model

DRAWS = 2**16
Network = TypeVar("Network", bound=nn.Module)


class Dropout(nn.Module):
    """Dropout whose masks are runs, at a random offset for each patch, out of one long row of coin tosses.

    A step then needs no generator: it is quicker on a CPU, and on a GPU threads can capture it safely.
    """

    tosses: torch.Tensor

    def __init__(self, share: float, width: int) -> None:
        super().__init__()
        self.share, self.width = share, width
        self.register_buffer("tosses", torch.empty(0), persistent=False)

    def toss(self, generator: torch.Generator) -> None:
        kept = torch.rand(DRAWS + self.width, generator=generator) >= self.share
        self.tosses = (kept / (1 - self.share)).to(precision())

    def forward(self, values: torch.Tensor, draws: torch.Tensor | None) -> torch.Tensor:
        return values if draws is None else values * self.tosses.unfold(0, self.width, 1)[draws]


def initialise(network: Network, seed: int) -> Network:
    """Glorot weights and zero biases, as MATLAB and Keras start."""
    generator = torch.Generator().manual_seed(seed)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(layer.weight, generator=generator)
            nn.init.zeros_(layer.bias)  # type: ignore[arg-type]
        elif isinstance(layer, Dropout):
            layer.toss(generator)
    return network


def for_signed(weight: torch.Tensor, channels: int) -> torch.Tensor:
    """A first layer's weights, for `signed` pixels padded to `channels`: as if they ran from -1 to 1."""
    return functional.pad(weight / 128, (0, 0, 0, 0, 0, channels - weight.shape[1]))


def as_images(patches: torch.Tensor) -> torch.Tensor:
    """Gathered patches as (n, channels, height, width), channels last in memory."""
    return patches.permute(0, 3, 1, 2).to(precision())


def mixed_precision() -> torch.autocast:
    # Cached casts would outlive the weights that they were made from in a captured step.
    return torch.autocast(device().type, torch.bfloat16, precision() == torch.bfloat16, cache_enabled=False)


def restore(network: Network, model: Model) -> Network:
    """The network with a fitted model's weights, ready to score."""
    state = network.state_dict()
    network.load_state_dict({name: torch.tensor(model[name]).view_as(state[name]) for name in state})
    return network.to(device()).eval().requires_grad_(False)
