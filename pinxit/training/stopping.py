"""Which patches a network learns from, and which tell it when to stop."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pinxit.errors import BadInput
from pinxit.geometry import Box, Boxes, shared_area
from pinxit.training.examples import Example, work_weights

ENOUGH_WORKS = 5  # on each side, to spare one in five of them
BLOCK_SHARE = 0.1
PAPER_SHARE = 0.05

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class PatchSplit:
    """For each example, a mask over its patches for each purpose."""

    examples: Sequence[Example]
    training: Sequence[Mask]
    stopping: Sequence[Mask]

    def labels(self) -> NDArray[np.float32]:
        """Of every patch, example after example: 1 for autograph."""
        sides = np.array([example.autograph for example in self.examples], np.float32)
        return np.repeat(sides, [len(mask) for mask in self.training])

    def weights(self, masks: Sequence[Mask]) -> NDArray[np.float64]:
        """Of every patch, summing to 1. Sides weigh alike, and so do the works of a side."""
        counts = np.array([mask.sum() for mask in masks])
        used = counts > 0
        each = np.zeros(len(masks))
        each[used] = work_weights(list(compress(self.examples, used))) / counts[used]
        weights = np.concatenate([mask * weight for mask, weight in zip(masks, each, strict=True)])
        return weights / weights.sum()


def fair_split(examples: Sequence[Example], seed: int) -> PatchSplit:
    """Stop on whole works or, where they are too few, on blocks that no training patch touches."""
    examples, random = _with_patches(examples), np.random.default_rng(seed)
    sides = [sorted({each.work for each in examples if each.autograph == side}) for side in (False, True)]
    if min(map(len, sides)) < ENOUGH_WORKS:
        return _by_blocks(examples, sides, random)
    spared = {work for works in sides for work in random.permutation(works)[: len(works) // ENOUGH_WORKS]}
    stopping = [_every(example, example.work in spared) for example in examples]
    return PatchSplit(examples, [~mask for mask in stopping], stopping)


def paper_split(examples: Sequence[Example], seed: int, stop_on: Sequence[Example]) -> PatchSplit:
    """Stop on the very works that will be scored or, with none, on 5% of the patches. Both flatter."""
    examples, random = _with_patches(examples), np.random.default_rng(seed)
    if stop_on := [example for example in stop_on if len(example.tiles.boxes)]:
        stopping = [_every(each, False) for each in examples] + [_every(each, True) for each in stop_on]
        return PatchSplit([*examples, *stop_on], [~mask for mask in stopping], stopping)
    counts = [len(example.tiles.boxes) for example in examples]
    stopping = [random.permutation(count) < round(count * PAPER_SHARE) for count in counts]
    return _watchable(PatchSplit(examples, [~mask for mask in stopping], stopping))


def _with_patches(examples: Sequence[Example]) -> list[Example]:
    examples = [example for example in examples if len(example.tiles.boxes)]
    for side, role in ((True, "autograph"), (False, "comparative")):
        if not any(example.autograph == side for example in examples):
            raise BadInput(
                f"No {role} work of this fold has room for a whole patch. "
                "Give larger photographs, crops or regions, or set a smaller tile."
            )
    return examples


def _every(example: Example, value: bool) -> Mask:
    return np.full(len(example.tiles.boxes), value)


def _by_blocks(examples: list[Example], sides: list[list[str]], random: np.random.Generator) -> PatchSplit:
    # Two photographs of a work are not aligned, so a block of one may show anywhere in the other. Only
    # works with one photograph give a block; on a side that has none, a work gives up its other photographs.
    photographs = Counter(example.work for example in examples)
    for works in sides:
        work = min(works, key=photographs.__getitem__)
        best = max((each for each in examples if each.work == work), key=lambda each: len(each.tiles.boxes))
        examples = [each for each in examples if each.work != work or each is best]
        photographs[work] = 1
    training, stopping = zip(
        *(
            _corner_block(example.tiles.boxes, random)
            if photographs[example.work] == 1
            else (_every(example, True), _every(example, False))
            for example in examples
        ),
        strict=True,
    )
    return _watchable(PatchSplit(examples, training, stopping))


def _corner_block(boxes: Boxes, random: np.random.Generator) -> tuple[Mask, Mask]:
    """The patches clear of a block, and those in it. No block, if any would cost most of the patches."""
    for share in (BLOCK_SHARE, 0):
        for corner in random.permutation([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
            inward = boxes[:, :2] * corner
            distance = (inward - inward.min(axis=0)).max(axis=1)
            inside = distance <= np.quantile(distance, share)
            start, end = boxes[inside, :2].min(axis=0), (boxes[inside, :2] + boxes[inside, 2:]).max(axis=0)
            clear = shared_area(boxes, Box(*start, *(end - start))) == 0
            if clear.mean() >= 1 / 3:
                return clear, inside
    return np.ones(len(boxes), bool), np.zeros(len(boxes), bool)


def _watchable(split: PatchSplit) -> PatchSplit:
    """Stopping on one side alone would favour it. Where a side can spare nothing, watch the training loss."""
    sides = {each.autograph for each, mask in zip(split.examples, split.stopping, strict=True) if mask.any()}
    if len(sides) == 2:
        return split
    everything = [_every(example, True) for example in split.examples]
    return PatchSplit(split.examples, everything, everything)
