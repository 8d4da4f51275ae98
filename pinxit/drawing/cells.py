"""A picture's patches on their grid: which passages are worth showing, and where one like another lies."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Box, Boxes, Outline, Size, rescale, tile_grid
from pinxit.training.examples import PatchSet

PASSAGES_A_SIDE = 4  # of a square picture
BLOCKS = 3  # along each side of a template, so that a head is matched by a head and not by any flesh
ZOOMS = (0.8, 1, 1.25)  # the sizes at which a passage is sought, as shares of its own
LIT = 0.4  # of a picture's highlights: what is darker shows less and less
TELLING = 0.65  # of the interest of a picture's fullest passage


class Template(NamedTuple):
    """A passage to be sought in other pictures."""

    blocks: NDArray[np.float32]  # (BLOCKS², features): each block's mean direction, row by row
    size: NDArray[np.float64]  # (width, height), in the picture's pixels


def interest(boxes: Boxes, grey: NDArray[np.uint8]) -> NDArray[np.float64]:
    """How much each patch of a picture gives the eye, from 0 for darkness or plain paint to 1."""
    # Blurred, so that noise and cracks count for nothing.
    soft = cv2.GaussianBlur(grey, (0, 0), boxes[:, 2:].mean() / 6).astype(np.float32)
    light, drawing = (
        _sums(cv2.integral(each, sdepth=cv2.CV_64F), boxes) / boxes[:, 2:].prod(axis=1)
        for each in (soft, np.hypot(*np.gradient(soft)))
    )
    is_lit = np.minimum(light / (LIT * np.percentile(light, 95) + 1e-9), 1)
    return is_lit * np.minimum(drawing / (np.percentile(drawing, 70) + 1e-9), 1)


@dataclass(frozen=True)
class Cells:
    boxes: Boxes  # in the picture's pixels
    cell: NDArray[np.float64]  # (width, height) of one
    places: NDArray[np.int64]  # (patches, 2): column and row
    interest: NDArray[np.float64]  # (patches,)
    directions: NDArray[np.float32]  # (patches, features): from the picture's mean, as long as their interest

    @classmethod
    def of(cls, tiles: PatchSet, grey: NDArray[np.uint8], size: Size) -> "Cells":
        """Less their picture's mean, features say what a patch shows, so that like is compared with like.

        `grey` shows the picture, whose own size is `size`.
        """
        cell, features = tiles.boxes[:, 2:].mean(axis=0), np.array(tiles.features, np.float32)
        weights = interest(rescale(tiles.boxes, Box(0, 0, *size), Box(0, 0, *grey.shape[::-1])), grey)
        features -= (weights / (weights.sum() + 1e-9)).astype(np.float32) @ features
        features *= (weights / (np.sqrt(np.einsum("ij,ij->i", features, features)) + 1e-9))[:, None]
        places = ((tiles.boxes[:, :2] + tiles.boxes[:, 2:] / 2) // cell).astype(np.int64)
        return cls(tiles.boxes, cell, places, weights, features)

    @property
    def grid(self) -> NDArray[np.int64]:
        """Columns and rows."""
        return self.places.max(axis=0) + 1

    def passages(
        self, probabilities: NDArray[np.floating]
    ) -> tuple[Boxes, NDArray[np.float64], NDArray[np.bool_]]:
        """Every square passage, its mean probability, and whether it gives the eye enough to compare."""
        side = int(min(max(round(math.sqrt(self.grid.prod()) / PASSAGES_A_SIDE), 2), *self.grid))
        windows = tile_grid(tuple(self.grid), side, 1)
        values = np.c_[np.ones(len(self.boxes)), probabilities, self.interest]
        counts, sums, shown = _sums(self._integral(values), windows).T
        is_telling = (shown >= TELLING * shown.max()) & (counts > 0)
        return self._in_pixels(windows), sums / np.maximum(counts, 1), is_telling

    def template(self, shape: Outline) -> Template:
        """Of the patches that lie at least half within an outline."""
        chosen, bounds = shape.covers(self.boxes) >= 0.5, shape.bounds
        centres = self.boxes[chosen, :2] + self.boxes[chosen, 2:] / 2
        column, row = ((centres - bounds[:2]) * BLOCKS // bounds.size).clip(0, BLOCKS - 1).T
        member = (row * BLOCKS + column == np.arange(BLOCKS**2)[:, None]).astype(np.float32)
        blocks = member @ self.directions[chosen] / np.maximum(member.sum(axis=1, keepdims=True), 1)
        return Template(blocks, np.array(bounds.size, float))

    def closest(self, template: Template) -> tuple[float, Box]:
        """The best passage's mean cosine with a template, block by block, and its box."""
        integral, found = self._integral(self.directions @ template.blocks.T), []
        for zoom in ZOOMS:
            size = np.rint(zoom * template.size / self.cell).clip(1, self.grid).astype(int)
            xs, ys = np.rint(np.linspace(0, size, BLOCKS + 1)).astype(int).T
            across, down = self.grid - size + 1
            total = np.zeros((down, across))
            for block, (row, column) in enumerate(np.ndindex(BLOCKS, BLOCKS)):
                strip = integral[ys[row + 1] :, :, block][:down] - integral[ys[row] :, :, block][:down]
                total += strip[:, xs[column + 1] :][:, :across] - strip[:, xs[column] :][:, :across]
            top, left = np.unravel_index(total.argmax(), total.shape)
            # A smaller passage more easily matches throughout, so the mean alone would always choose it.
            found.append((float(total.max() / size.prod() * zoom**0.5), (left, top, *size)))
        likeness, window = max(found)
        return likeness, Box(*self._in_pixels(np.array([window]))[0].tolist())

    def _integral(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """The summed-area table (rows + 1, columns + 1, k) of values (patches, k). Absent patches are 0."""
        table = np.zeros((*self.grid[::-1] + 1, values.shape[1]))
        table[self.places[:, 1] + 1, self.places[:, 0] + 1] = values
        return table.cumsum(axis=0).cumsum(axis=1)

    def _in_pixels(self, windows: Boxes) -> Boxes:
        return np.rint(windows * np.tile(self.cell, 2)).astype(np.int32)


def _sums(integral: np.ndarray, boxes: Boxes) -> np.ndarray:
    (left, top), (right, bottom) = boxes[:, :2].T, (boxes[:, :2] + boxes[:, 2:]).T
    return integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]
