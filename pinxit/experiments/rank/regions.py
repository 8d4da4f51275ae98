"""Which painters a region cannot rule out: it is judged against passages of its size in held-out works."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pinxit.experiments.rank.probes import (
    MISSED_AS_NOVEL,
    MISSED_BY_PROBES,
    Floats,
    conformal_limits,
    shortfalls,
)
from pinxit.geometry import Box, Boxes, Size, shared_area
from pinxit.training.examples import PatchSet

PASSAGES_A_SIDE = 3
FEWEST_CELLS = 4  # in a region that is ranked


def cell_outputs(tiles: PatchSet, probes: NDArray[np.float32]) -> Floats:
    """(cells, painters), from one fold's probes."""
    return np.asarray(tiles.features, np.float32) @ probes[:, :-1].T + probes[:, -1].astype(float)


def passage_outputs(boxes: Boxes, outputs: Floats, size: Size) -> Floats:
    """The mean outputs (passages, painters) of passages of one size, spread evenly over a picture."""
    room = np.maximum((boxes[:, :2] + boxes[:, 2:]).max(axis=0) - size, 0)
    lefts, tops = (np.linspace(0, slack, PASSAGES_A_SIDE, dtype=int) for slack in room)
    areas = np.array([shared_area(boxes, Box(left, top, *size)) for left in lefts for top in tops])
    # One that is mostly plain would be a smaller passage than was asked for.
    areas = areas[areas.sum(axis=1) >= max(areas.sum(axis=1).max() / 2, 1)]
    return areas @ outputs / areas.sum(axis=1, keepdims=True)


def most_shortfall(held_out: Iterable[tuple[int, Boxes, Floats]], size: Size, count: int) -> Floats:
    """Each of `count` painters' conformal limit for a region, from references' painters, cells and outputs.

    A work's passages are not independent, so each work gives one, taking the places in turn.
    """
    painters, scores = [], []
    for turn, (painter, boxes, outputs) in enumerate(held_out):
        if len(passages := passage_outputs(boxes, outputs, size)):
            painters.append(painter)
            scores.append(shortfalls(passages[turn % len(passages)])[painter])
    return conformal_limits(
        np.array(scores), np.array(painters, int), count, MISSED_BY_PROBES + MISSED_AS_NOVEL
    )
