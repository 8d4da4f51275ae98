"""The one training loop, for every network, on a CPU or a GPU."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from pinxit import progress
from pinxit.errors import Failure, require
from pinxit.training.device import device
from pinxit.training.examples import Model, PatchSet
from pinxit.training.layers import DRAWS, mixed_precision, restore
from pinxit.training.patches import Gather
from pinxit.training.stopping import PatchSplit
from pinxit.training.streams import Stream, exclusive, on_stream, retry_if_out_of_memory

ROUND = 4  # steps to a launch, so that a GPU seldom waits for the interpreter
FEWEST_ROUNDS = 2  # to an epoch, or patience would run out on a handful of patches before anything is learnt
GPU_VALUES = 2**24  # scored at once

Gatherer = Callable[[Sequence[PatchSet]], Gather]


@dataclass(frozen=True)
class Recipe:
    epochs: int
    patience: int
    batch: int
    learning_rate: float
    l2: float = 0.0

    def __post_init__(self) -> None:
        require(self.epochs >= 1, "epochs must be at least 1")
        require(self.patience >= 1, "patience must be at least 1")
        require(self.batch >= 2, "batch must be at least 2")
        require(0 < self.learning_rate <= 1, "learning_rate must be above 0 and at most 1")
        require(0 <= self.l2 <= 1, "l2 must be from 0 to 1")


def train(
    build: Callable[[], nn.Module], gatherer: Gatherer, split: PatchSplit, recipe: Recipe, seed: int
) -> Model:
    """Fit a network with Adam, and return its weights from the epoch with the lowest stopping loss."""
    return on_stream(lambda stream: _Fit(build(), gatherer, split, recipe, seed).run(stream))


def probabilities(
    build: Callable[[], nn.Module], model: Model, gatherer: Gatherer, tiles: PatchSet, batch: int
) -> NDArray[np.float32]:
    """Score each patch of a photograph on its own."""
    if not len(tiles.boxes):
        return np.empty(0, np.float32)

    def score() -> NDArray[np.float32]:
        numbers = torch.arange(len(tiles.boxes), device=device())
        return _logits(restore(build(), model), gatherer([tiles]), numbers, batch).sigmoid().cpu().numpy()

    return retry_if_out_of_memory(score)


def batch_loss(
    network: nn.Module, patches: torch.Tensor, labels: torch.Tensor, draws: torch.Tensor | None
) -> torch.Tensor:
    with mixed_precision():
        logits = network(patches, draws)
    return cross_entropy(logits.float(), labels)


def draw_epoch(weights: NDArray[np.float64], count: int, random: np.random.Generator) -> NDArray[np.int64]:
    """Shuffled patch numbers, each as often as its weight asks, to within one. Equal weights: a shuffle."""
    ends = np.cumsum(weights)
    marks = (np.arange(count) + random.random()) / count * ends[-1]
    return random.permutation(np.searchsorted(ends, marks))


@torch.no_grad()
def in_batches(
    function: Callable[[torch.Tensor], torch.Tensor], numbers: torch.Tensor, batch: int
) -> torch.Tensor:
    """Apply a function to patch numbers. A GPU's last batch is filled up: cuDNN plans anew for each shape."""
    filled = nn.functional.pad(numbers, (0, -len(numbers) % batch)) if numbers.is_cuda else numbers
    return torch.cat([function(part) for part in filled.split(batch)])[: len(numbers)]


def _logits(network: nn.Module, gather: Gather, numbers: torch.Tensor, batch: int) -> torch.Tensor:
    if numbers.is_cuda:  # which small batches leave idle; a CPU prefers what fits its cache
        batch = max(batch, GPU_VALUES // gather(numbers[:1]).numel())
    with mixed_precision():
        return in_batches(lambda part: network(gather(part), None), numbers, batch).float()


class _Fit:
    def __init__(
        self, network: nn.Module, gatherer: Gatherer, split: PatchSplit, recipe: Recipe, seed: int
    ) -> None:
        self.network, self.recipe, self.random = network.to(device()), recipe, np.random.default_rng(seed)
        self.gather = gatherer([example.tiles for example in split.examples])
        self.labels = torch.from_numpy(split.labels()).to(device())
        self.weights, watched = split.weights(split.training), split.weights(split.stopping)
        self.watched = torch.from_numpy(np.flatnonzero(watched)).to(device())
        self.watched_weights = torch.from_numpy(watched[watched > 0]).float().to(device())

        patches = int(np.count_nonzero(self.weights))
        batch = min(recipe.batch, patches)
        self.rounds = max(FEWEST_ROUNDS, round(patches / batch / ROUND))
        # A step finds its patches and dropout here, on the device, so that replaying it needs no argument.
        self.plan = torch.zeros((self.rounds, ROUND, 2, batch), dtype=torch.int64, device=device())
        self.cursor = torch.zeros(1, dtype=torch.int64, device=device())

        parameters = list(network.parameters())
        groups: list[dict[str, object]] = [
            {"params": [each for each in parameters if each.ndim > 1], "weight_decay": recipe.l2},
            {"params": [each for each in parameters if each.ndim == 1]},
        ]
        with exclusive:  # the first optimiser imports much of torch, which is not safe in several threads
            self.adam = torch.optim.Adam(
                groups, recipe.learning_rate, fused=True, capturable=self.plan.is_cuda
            )

    def run(self, stream: Stream) -> Model:
        epochs, patience = self.recipe.epochs, self.recipe.patience
        lowest, best_epoch, best = math.inf, 0, {}
        play, told = None, time.monotonic()
        progress.tell(progress.Training(0.0))
        for epoch in range(1, epochs + 1):
            self._shuffle()
            # The stopping loss seldom stops falling at once: allow for half a patience more.
            expected = min(epochs, best_epoch + 1.5 * patience + 1)
            for done in range(1, self.rounds + 1):
                if play is None:
                    self._first_round()
                    play = stream.repeatable(self._round)
                else:
                    play()
                if done == self.rounds or time.monotonic() > told + 1:
                    progress.tell(progress.Training((epoch - 1 + done / self.rounds) / expected))
                    told = time.monotonic()
            if (loss := self._stopping_loss()) < lowest:
                lowest, best_epoch = loss, epoch
                best = {name: value.clone() for name, value in self.network.state_dict().items()}
            if epoch - best_epoch >= patience:
                break
        if not best:
            raise Failure("Training diverged. Set a lower learning_rate.")
        progress.tell(progress.Training(1.0))
        model = {name: value.contiguous().cpu().numpy() for name, value in best.items()}
        return model | {"epochs": np.array([best_epoch, epoch])}  # the one kept, and the last

    def _shuffle(self) -> None:
        shape = self.plan[:, :, 0].shape
        numbers = draw_epoch(self.weights, shape.numel(), self.random).reshape(shape)
        self.plan.copy_(torch.from_numpy(np.stack([numbers, self.random.integers(DRAWS, size=shape)], 2)))
        self.cursor.zero_()
        self.network.train()

    def _first_round(self) -> None:
        """Start the running statistics at real patches' own: from 0 and 1 they take long to settle."""
        norms = [layer for layer in self.network.modules() if isinstance(layer, nn.BatchNorm2d)]
        for norm in norms:
            norm.momentum = 1.0
        self._round()
        for norm in norms:
            norm.momentum = 0.1

    def _round(self) -> None:
        for numbers, draws in self.plan[self.cursor][0]:
            batch_loss(self.network, self.gather(numbers), self.labels[numbers], draws).backward()
            self.adam.step()
            self.adam.zero_grad()
        self.cursor += 1

    def _stopping_loss(self) -> float:
        logits = _logits(self.network.eval(), self.gather, self.watched, self.recipe.batch)
        return float(cross_entropy(logits, self.labels[self.watched], self.watched_weights, reduction="sum"))
