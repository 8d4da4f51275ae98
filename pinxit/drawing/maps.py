"""From patches to pixels: each pixel is the mean of the patches that cover it."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.drawing.png import cells_png
from pinxit.geometry import Box, Boxes, Size, rescale

WHITE = 65535
FINE = 18  # patches along the side of a square picture, from which on a map is shown as a smooth field


def probability_map(
    boxes: Boxes, probabilities: NDArray[np.floating], frame: Box, size: Size
) -> NDArray[np.float32]:
    """The part `frame` of a photograph, drawn at `size`: (height, width), NaN where no patch reaches."""
    means, widths, heights = flat_cells(rescale(boxes, frame, Box(0, 0, *size)), probabilities, size)
    return means.repeat(widths, axis=1).repeat(heights, axis=0)


def smooth_map(
    boxes: Boxes, probabilities: NDArray[np.floating], frame: Box, size: Size
) -> NDArray[np.float32]:
    """The same for the eye: a fine map is interpolated between its patches. What is unscored stays so."""
    flat = probability_map(boxes, probabilities, frame, size)
    scored = ~np.isnan(flat)
    spacing = math.sqrt(scored.sum() / max(len(boxes), 1))
    if not 1 < spacing <= math.sqrt(flat.size) / FINE:
        return flat
    # A box filter one cell wide interpolates linearly. A second, half as wide, takes the creases out.
    sums: np.ndarray = np.dstack([np.where(scored, flat, 0), scored])
    for width in (spacing, spacing / 2):
        sums = cv2.blur(sums, (int(width) | 1,) * 2)
    return np.divide(sums[..., 0], sums[..., 1], out=flat, where=scored)


def map_file(boxes: Boxes, probabilities: NDArray[np.floating], photograph: Size) -> bytes:
    """A 16-bit grey PNG that lies on the upright photograph pixel for pixel. Unscored is transparent."""
    means, widths, heights = flat_cells(boxes, probabilities, photograph)
    cells = np.dstack([np.rint(np.nan_to_num(means) * WHITE), ~np.isnan(means) * WHITE]).astype(np.uint16)
    description = f"Mean patch probability, grey level / {WHITE}. Transparent pixels were not scored."
    return cells_png(cells, widths, heights, description)


def flat_cells(
    boxes: Boxes, probabilities: NDArray[np.floating], size: Size
) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.int64]]:
    """The patches' edges cut the picture into flat cells: their means, their widths and their heights."""
    start, end = np.clip(boxes[:, :2], 0, size), np.clip(boxes[:, :2] + boxes[:, 2:], 0, size)
    xs, ys = (np.unique(np.r_[0, start[:, axis], end[:, axis], size[axis]]) for axis in (0, 1))
    left, right = np.searchsorted(xs, [start[:, 0], end[:, 0]])
    top, bottom = np.searchsorted(ys, [start[:, 1], end[:, 1]]) * len(xs)
    corners = np.concatenate([top + left, bottom + right, top + right, bottom + left])

    def total(values: NDArray[np.floating]) -> NDArray[np.float64]:
        # A patch is marked at its four corners alone, and running sums fill it in: overlap costs nothing.
        steps = np.bincount(corners, np.concatenate([values, values, -values, -values]), len(xs) * len(ys))
        return steps.reshape(len(ys), len(xs)).cumsum(axis=0).cumsum(axis=1)[:-1, :-1]

    counts = total(np.ones(len(boxes)))
    means = np.clip(total(probabilities) / np.where(counts > 0, counts, np.nan), 0, 1)
    return means.astype(np.float32), np.diff(xs), np.diff(ys)
