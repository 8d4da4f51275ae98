"""The papers in plain torch: cut patches, a DataLoader, eager float32, a fold at a time."""

import copy
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from pinxit.geometry import Box, Boxes, tile_grid
from pinxit.training.device import device
from pinxit.training.examples import Example, PatchSet
from pinxit.training.loop import Recipe
from pinxit.training.stopping import Mask


def window_network() -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(5, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.5), nn.Linear(32 * 16 * 16, 2)),
    )


def slices_network(tile: int) -> nn.Sequential:
    network, channels, side = nn.Sequential(), 3, tile
    for filters in (32, 64, 64, 96, 32):
        network.extend(
            [nn.Conv2d(channels, filters, 3), nn.ReLU(), nn.MaxPool2d(2), nn.BatchNorm2d(filters, 1e-3)]
        )
        channels, side = filters, (side - 2) // 2
    network.extend([nn.Flatten(), nn.Dropout(0.2), nn.Linear(channels * side * side, tile), nn.ReLU()])
    return network.extend([nn.Dropout(0.3), nn.Linear(tile, 1)])


def cut(tiles: PatchSet, mask: Mask | slice = slice(None)) -> torch.Tensor:
    patches = np.stack([tiles.arrays["pixels"][Box(*box).slices] for box in tiles.boxes[mask]])
    return torch.from_numpy(patches).permute(0, 3, 1, 2).contiguous().float() / 128 - 1


def dataset(examples: Sequence[Example], masks: Sequence[Mask], on_device: bool) -> TensorDataset:
    used = [(example, mask) for example, mask in zip(examples, masks, strict=True) if mask.any()]
    place = device() if on_device else "cpu"
    patches = torch.cat([cut(example.tiles, mask).to(place) for example, mask in used])
    labels = torch.cat([torch.full((mask.sum(),), int(example.autograph)) for example, mask in used])
    return TensorDataset(patches, labels.to(place))


def batches(data: TensorDataset, size: int, shuffle: bool) -> Iterator[Sequence[torch.Tensor]]:
    if data.tensors[0].is_cuda:
        order = (torch.randperm if shuffle else torch.arange)(len(data), device=device())
        return (data[part] for part in order.split(size))
    return ([tensor.to(device()) for tensor in batch] for batch in DataLoader(data, size, shuffle))


def loss(outputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    if outputs.shape[1] == 2:
        return nn.functional.cross_entropy(outputs, labels)
    return nn.functional.binary_cross_entropy_with_logits(outputs[:, 0], labels.float())


def train(network: nn.Module, training: TensorDataset, stopping: TensorDataset, recipe: Recipe) -> nn.Module:
    network.to(device())
    adam = torch.optim.Adam(network.parameters(), recipe.learning_rate, weight_decay=recipe.l2)
    lowest, best_epoch, best = math.inf, 0, network
    for epoch in range(recipe.epochs):
        network.train()
        for patches, labels in batches(training, recipe.batch, shuffle=True):
            adam.zero_grad()
            loss(network(patches), labels).backward()
            adam.step()
        network.eval()
        with torch.no_grad():
            total = float(
                sum(loss(network(x), y) * len(y) for x, y in batches(stopping, recipe.batch, False))
            )
        if total < lowest:
            lowest, best_epoch, best = total, epoch, copy.deepcopy(network)
        if epoch - best_epoch >= recipe.patience:
            break
    return best


@torch.no_grad()
def score(network: nn.Module, tiles: PatchSet) -> np.ndarray:
    """The window network's probability for each patch, patch by patch."""
    outputs = [network(batch.to(device())) for batch in cut(tiles).split(128)]
    return torch.cat(outputs).softmax(1)[:, 1].cpu().numpy()


def entropy(pixels: np.ndarray) -> float:
    shares = np.bincount(pixels.ravel()) / pixels.size
    return float(-(shares[shares > 0] * np.log2(shares[shares > 0])).sum())


def sift(pixels: np.ndarray, size: int, overlap: float) -> Boxes:
    """A histogram for each tile."""
    boxes, whole = tile_grid((pixels.shape[1], pixels.shape[0]), size, overlap), entropy(pixels)
    return boxes[[entropy(pixels[Box(*box).slices]) >= whole for box in boxes]]
