"""Find the painting within a frame, a mount or a wall, or beside a colour bar.

Each side of the painting is one of a few straight edges, or the photograph's own border. A conditional random
field gives every choice of four a probability, so that it is known when the best is unsure.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Box, Outline, Size, homography
from pinxit.photographs.edges import Edges, find_edges
from pinxit.photographs.rings import has_round_frame
from pinxit.photographs.side_features import Features, crossings, side_features
from pinxit.photographs.straighten import straighten
from pinxit.photographs.surround_weights import WEIGHTS

Surround = Literal["", "found", "unsure"]
Choice = tuple[int, ...]  # a line for each side, clockwise from the top; 0 is the border

SIDE = 384  # of a square with the area at which the search is made; lengths in pixels are in these
LEAST_SIDE = 64
SLIVER = 0.015  # of the photograph: a surround that is nowhere deeper is left on
NEAR_ENOUGH = 0.025  # of the photograph: lines that are closer give the same answer
SURE = 0.7
TURNS = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)


def find_painting(rgb: NDArray[np.uint8], size: Size) -> tuple[Outline, Surround]:
    """The painting's corners, clockwise from the top left, and whether it has a surround.

    `rgb` (height, width, 3) shows the whole of a photograph of `size`, in whose pixels the corners are.
    """
    corners, surround = _search(rgb, size)
    if surround != "found":
        return corners, surround
    # A frame of many mouldings can take up all of a side's lines, and so hide a liner or a mount.
    within = Box(0, 0, *corners.straightened_size)
    shown = corners.mapped(homography(Box(0, 0, *size), Box(0, 0, *rgb.shape[1::-1])))
    inner, again = _search(straighten(rgb, shown, shown.straightened_size), within.size)
    return inner.mapped(homography(within, corners)) if again == "found" else corners, surround


def _search(rgb: NDArray[np.uint8], size: Size) -> tuple[Outline, Surround]:
    whole, small = Outline.of(Box(0, 0, *size)), reduced(rgb)
    if min(small.shape[:2]) < LEAST_SIDE:
        return whole, ""
    if has_round_frame(small):
        return whole, "unsure"
    sides = find_sides(small)
    scores = choice_scores([side_features(sides, turn) for turn in range(4)], WEIGHTS)
    best = tuple(map(int, np.unravel_index(scores.argmax(), scores.shape)))
    depths = [
        side.lines @ [[1, 1], [0.1 * side.width, 0.9 * side.width]] / sides[turn - 1].width
        for turn, side in enumerate(sides)
    ]
    agreeing = [
        abs(each - each[line]).max(axis=1) < NEAR_ENOUGH for each, line in zip(depths, best, strict=True)
    ]
    odds = np.exp(scores - scores.max())
    is_sure = odds[np.ix_(*agreeing)].sum() >= SURE * odds.sum()
    if max(each[line].max() for each, line in zip(depths, best, strict=True)) < SLIVER:
        return whole, "" if is_sure else "unsure"
    corners = (_corners(sides, best) * size).clip(0, size)
    return Outline.through(corners), "found" if is_sure else "unsure"


def reduced(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With no more than about `SIDE`² pixels."""
    factor = min(1, SIDE / np.sqrt(rgb.shape[0] * rgb.shape[1]))
    width, height = (max(1, round(length * factor)) for length in rgb.shape[1::-1])
    # Halving is far quicker than averaging by any other ratio.
    twice = cv2.resize(rgb, (2 * width, 2 * height)) if factor < 0.5 else rgb
    return np.asarray(cv2.resize(twice, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def find_sides(small: NDArray[np.uint8]) -> list[Edges]:
    """The edges of each side, clockwise from the top."""
    return [find_edges(view) for view in (small, *(cv2.rotate(small, turn) for turn in TURNS))]


def choice_scores(
    features: Sequence[Features], weights: Mapping[str, Sequence[float]]
) -> NDArray[np.float32]:
    """The log odds, up to a constant, of every choice of lines (top, right, bottom, left).

    A feature has three weights: for a line among four, for a line among fewer, and for the border.
    """
    enclosed, others = [], []
    for side in features:
        stacked = np.array(np.broadcast_arrays(*side.values()), np.float32)
        four, fewer, border = np.tensordot(
            np.array([weights[name] for name in side], np.float32).T, stacked, 1
        )
        enclosed.append(four[1:, 1:, 1:])
        others.append(np.concatenate([border[:1], fewer[1:]]))
    scores = _round_the_sides(*others)
    scores[1:, 1:, 1:, 1:] = _round_the_sides(*enclosed)
    return scores


def _round_the_sides(top: np.ndarray, right: np.ndarray, bottom: np.ndarray, left: np.ndarray) -> np.ndarray:
    """The sum (top, right, bottom, left) of four arrays, each of which is (own, previous, next)."""
    return (
        top.transpose(0, 2, 1)[:, :, None]
        + right.transpose(1, 0, 2)[..., None]
        + bottom.transpose(1, 0, 2)
        + left.transpose(2, 1, 0)[:, None]
    )


def _corners(sides: Sequence[Edges], choice: Choice) -> NDArray[np.float64]:
    """As shares (4, 2) of the photograph's width and height, just within the pixels that blend with the surround."""
    chosen = []
    for side, line in zip(sides, choice, strict=True):
        y, slope = side.lines[line]
        if line and abs(rise := slope * side.width) < 1:  # level, so that the paint need not be resampled
            y, slope = y + max(rise, 0) + 0.2, 0
        elif line:
            y += 0.7
        chosen.append(side._replace(lines=np.array([[y, slope]])))
    corners = []
    for turn, side in enumerate(chosen):
        depth, along = crossings(chosen[turn - 1], side)
        x, y = along.item() / side.width, 1 - depth.item() / chosen[turn - 1].width
        corners.append([(x, y), (1 - y, x), (1 - x, 1 - y), (y, 1 - x)][turn])
    return np.array(corners)
