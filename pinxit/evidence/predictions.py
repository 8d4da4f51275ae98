"""What a method's models make of one photograph, and the score of any part of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Box, Boxes, Outline, Size, shared_area
from pinxit.methods.method import Prediction
from pinxit.training.examples import PatchSet

WHOLE = ""  # the name of the region that is the whole picture
FEWEST_PATCHES = 3  # in a region that gets a verdict
PASSAGES_A_SIDE = 4


@dataclass(frozen=True)
class RegionScore:
    """The whole picture, or one named region."""

    box: Box  # in the picture's pixels
    is_too_small: bool  # for a verdict
    scores: dict[str, float]  # by split; empty if nothing in it could be scored
    veto: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Predictions:
    scorer: str  # the split whose model gave `probabilities`
    boxes: list[Box]  # in the picture's pixels
    probabilities: list[float]
    descriptor: list[float]
    parts: dict[str, RegionScore]

    def score(self, region: str = WHOLE) -> float:
        return self.parts[region].scores[self.scorer]

    def within(self, region: str) -> list[float]:
        """The probabilities of a region's patches."""
        return np.array(self.probabilities)[inside(np.array(self.boxes), self.parts[region].box)].tolist()


def inside(boxes: Boxes, region: Box) -> NDArray[np.bool_]:
    """A region's patches are those that lie at least half within it."""
    return 2 * shared_area(boxes, region) >= boxes[:, 2:].astype(np.int64).prod(axis=1)


def read(
    tiles: PatchSet,
    size: Size,
    regions: Mapping[str, Outline],
    predictions: Mapping[str, Prediction],
    scorer: str,
) -> Predictions:
    """Gather the predictions of several splits' models for one picture."""
    own, parts = predictions[scorer], {}
    for name, outline in {WHOLE: Outline.of(Box(0, 0, *size)), **regions}.items():
        chosen, box = outline.covers(tiles.boxes) >= 0.5, outline.bounds.within(Box(0, 0, *size))
        scores = {
            split: prediction.alone[name]
            if name in own.alone
            else float(prediction.patches[chosen].mean(dtype=float))
            for split, prediction in predictions.items()
            if name in own.alone or chosen.any()
        }
        parts[name] = RegionScore(
            box,
            bool(chosen.sum() < FEWEST_PATCHES),
            scores,
            own.vetoes.get(name, ""),
            own.remarks.get(name, ""),
        )
    boxes = [Box(*box) for box in tiles.boxes.tolist()]
    return Predictions(scorer, boxes, own.patches.tolist(), tiles.descriptor.tolist(), parts)


def passage_scores(predictions: Predictions, size: Size) -> list[float]:
    """The scores of passages of one size, spread evenly over the picture."""
    boxes, probabilities = np.array(predictions.boxes), np.array(predictions.probabilities)
    room = np.maximum(np.subtract(predictions.parts[WHOLE].box.size, size), 0)
    lefts, tops = (np.unique(np.linspace(0, slack, PASSAGES_A_SIDE, dtype=int)) for slack in room)
    passages = [inside(boxes, Box(left, top, *size)) for left in lefts for top in tops]
    # One that is mostly blank background would be a smaller passage than was asked for.
    enough = max(1, max(passage.sum() for passage in passages) / 2)
    return [float(probabilities[passage].mean()) for passage in passages if passage.sum() >= enough]
