"""From patches to pixels: each pixel is the mean of the patches that cover it."""

import numpy as np
import pyvips
from numpy.typing import NDArray

from pinxit.drawing.png import png
from pinxit.geometry import Box, Boxes, Size, rescale

WHITE = 65535


def probability_map(
    boxes: Boxes, probabilities: NDArray[np.floating], frame: Box, size: Size
) -> NDArray[np.float32]:
    """The part `frame` of a photograph, drawn at `size`: (height, width), NaN where no patch reaches."""
    means, widths, heights = flat_cells(rescale(boxes, frame, Box(0, 0, *size)), probabilities, size)
    return means.repeat(widths, axis=1).repeat(heights, axis=0)


def map_file(boxes: Boxes, probabilities: NDArray[np.floating], photograph: Size) -> bytes:
    """A 16-bit grey PNG that lies on the upright photograph pixel for pixel. Unscored is transparent."""
    means, widths, heights = flat_cells(boxes, probabilities, photograph)
    cells = np.dstack([np.rint(np.nan_to_num(means) * WHITE), ~np.isnan(means) * WHITE]).astype(np.uint16)
    column = pyvips.Image.new_from_array(np.arange(len(widths), dtype=np.uint32).repeat(widths)[None, :])
    row = pyvips.Image.new_from_array(np.arange(len(heights), dtype=np.uint32).repeat(heights)[:, None])
    cell_of_pixel = column.zoom(1, photograph[1]).bandjoin(row.zoom(photograph[0], 1))
    image = pyvips.Image.new_from_array(cells, interpretation="grey16").mapim(
        cell_of_pixel, interpolate=pyvips.Interpolate.new("nearest")
    )
    return png(image, f"Mean patch probability, grey level / {WHITE}. Transparent pixels were not scored.")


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
