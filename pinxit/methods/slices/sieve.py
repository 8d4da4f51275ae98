"""The entropy sieve: keep the tiles that are at least as varied as their whole picture."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Boxes, tile_grid, tile_origins, wholly_on

LEVELS = 256
LAST_RESORT = 0.1  # of the tiles, the most varied, where none passes


def entropy(counts: NDArray[np.integer]) -> NDArray[np.float64]:
    """In bits, of histograms along the last axis."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return -(shares * np.log2(np.where(counts, shares, 1))).sum(axis=-1)


def tile_entropies(pixels: NDArray[np.uint8], size: int, overlap: float) -> NDArray[np.float64]:
    """For each tile of `tile_grid`, of one histogram pooled over the channels. Each pixel is counted once.

    The tiles' edges cut the picture into cells. Going down it, a running histogram is kept for each column
    of cells; a tile's is the difference between those at its foot and its head, summed over its columns.
    """
    tops, lefts = (tile_origins(length, size, overlap) for length in pixels.shape[:2])
    if not len(tops) or not len(lefts):
        return np.empty(0)
    rows, columns = np.union1d(tops, tops + size), np.union1d(lefts, lefts + size)
    first, last = np.searchsorted(columns, [lefts, lefts + size])
    # Row 0 of the histograms stays empty, so that a cumulative sum starts from nothing.
    bins = np.repeat(np.arange(1, len(columns)) * LEVELS, np.diff(columns) * pixels.shape[2])
    lines = pixels.reshape(len(pixels), -1)[:, : len(bins)]
    running = np.zeros((len(columns), LEVELS), np.int64)
    at_heads, entropies = {0: running}, []
    for start, end in pairwise(rows):
        running = running + np.bincount((lines[start:end] + bins).ravel(), minlength=running.size).reshape(
            -1, LEVELS
        )
        if end in tops:
            at_heads[end] = running
        if end - size in at_heads:
            across = (running - at_heads.pop(end - size)).cumsum(axis=0)
            entropies.append(entropy(across[last] - across[first]))
    return np.concatenate(entropies)


def sift(pixels: NDArray[np.uint8], paint: NDArray[np.bool_], size: int, overlap: float) -> Boxes:
    """The tiles on the paint that pass or, so that no painting vanishes, the tenth that come nearest."""
    boxes = tile_grid((paint.shape[1], paint.shape[0]), size, overlap)
    on_paint = wholly_on(boxes, paint)
    if not on_paint.any():
        return boxes[:0]
    boxes, entropies = boxes[on_paint], tile_entropies(pixels, size, overlap)[on_paint]
    counts = np.stack(
        [cv2.calcHist([pixels], [c], paint.view(np.uint8), [LEVELS], [0, LEVELS]) for c in range(3)]
    )
    passed = entropies >= entropy(counts.astype(np.int64).sum(axis=0).ravel())
    return boxes[passed if passed.any() else entropies >= np.quantile(entropies, 1 - LAST_RESORT)]
