"""Boxes, outlines and grids. A box is (left, top, width, height), a size (width, height) and a point (x, y).

Points lie at the corners of pixels, so the outline of a whole picture runs from (0, 0) to its size.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Size = tuple[int, int]
Boxes = NDArray[np.int32]  # shape (n, 4), each row a box
Homography = np.ndarray  # shape (3, 3)


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, to index an image with."""
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def within(self, other: "Box") -> "Box":
        """The part of this box that lies in `other`, with no width or height if none does."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        right = min(self.left + self.width, other.left + other.width)
        bottom = min(self.top + self.height, other.top + other.height)
        return Box(left, top, max(right - left, 0), max(bottom - top, 0))


@dataclass(frozen=True)
class Outline:
    """A polygon. A box is the outline of its four corners."""

    points: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, box: Box) -> "Outline":
        left, top, right, bottom = box.left, box.top, box.left + box.width, box.top + box.height
        return cls(((left, top), (right, top), (right, bottom), (left, bottom)))

    @classmethod
    def through(cls, points: ArrayLike) -> "Outline":
        """The outline through points (n, 2), each rounded to a whole pixel."""
        return cls(tuple((x, y) for x, y in np.rint(np.asarray(points)).astype(int).tolist()))

    @property
    def bounds(self) -> Box:
        xs, ys = zip(*self.points, strict=True)
        return Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))

    @property
    def is_box(self) -> bool:
        return self == Outline.of(self.bounds)

    @property
    def area(self) -> float:
        return float(cv2.contourArea(np.array(self.points, np.float32)))

    @property
    def straightened_size(self) -> Size:
        """The mean lengths of the opposite sides of four corners, which run clockwise from the top left."""
        top, right, bottom, left = np.linalg.norm(self.points - np.roll(self.points, -1, axis=0), axis=1)
        return max(1, round((top + bottom) / 2)), max(1, round((left + right) / 2))

    def clockwise(self) -> "Outline":
        """The same four corners, from the top left."""
        offsets = np.subtract(self.points, np.mean(self.points, axis=0))
        order = np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))
        turns = [np.roll(order, -turn) for turn in range(4)]
        # The start is chosen so that the top and bottom edges point most nearly to the right.
        edges = [offsets[turn[1]] + offsets[turn[2]] - offsets[turn[0]] - offsets[turn[3]] for turn in turns]
        best = np.argmax([edge[0] / (np.linalg.norm(edge) + 1e-9) for edge in edges])
        return Outline.through(np.array(self.points)[turns[best]])

    def mapped(self, matrix: Homography) -> "Outline":
        return Outline.through(cv2.perspectiveTransform(np.array([self.points], float), matrix)[0])

    def mask(self, size: Size) -> NDArray[np.bool_]:
        """Which pixels (height, width) of a picture of this size lie within it."""
        inside = np.zeros(size[::-1], np.uint8)
        if self.is_box:
            inside[self.bounds.within(Box(0, 0, *size)).slices] = 1
        else:  # OpenCV's points are the centres of pixels, here in halves
            cv2.fillPoly(inside, [2 * np.array(self.points, np.int32) - 1], (1,), shift=1)
        return inside.view(bool)

    def covers(self, boxes: Boxes) -> NDArray[np.float64]:
        """The share of each box that lies within it, from 0 to 1."""
        share = shared_area(boxes, self.bounds) / boxes[:, 2:].prod(axis=1, dtype=float)
        if self.is_box or not share.any():
            return share
        grid = Box(0, 0, *fit_within(self.bounds.size, 1024))
        inside = cv2.integral(self.mapped(homography(self.bounds, grid)).mask(grid.size).view(np.uint8))
        drawn = rescale(boxes, self.bounds, grid)
        (left, top), (right, bottom) = (
            np.clip(xy, 0, grid.size).T for xy in (drawn[:, :2], drawn[:, :2] + drawn[:, 2:])
        )
        within = inside[bottom, right] - inside[top, right] - inside[bottom, left] + inside[top, left]
        return within / drawn[:, 2:].prod(axis=1)


def homography(source: Box | Outline, target: Box | Outline) -> Homography:
    """The projective map that takes four corners to four others."""
    start, end = (Outline.of(shape) if isinstance(shape, Box) else shape for shape in (source, target))
    return cv2.getPerspectiveTransform(np.array(start.points, np.float32), np.array(end.points, np.float32))


def map_boxes(boxes: Boxes, matrix: Homography) -> Boxes:
    """The bounds of each box under a projective map. Where the map only rescales, neighbours stay neighbours."""
    corners = boxes[:, None, :2] + boxes[:, None, 2:] * np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)])
    mapped = np.rint(cv2.perspectiveTransform(corners, matrix).round(4))
    start = mapped.min(axis=1)
    return np.hstack([start, np.maximum(mapped.max(axis=1) - start, 1)]).astype(np.int32)


def tile_origins(length: int, size: int, overlap: float) -> NDArray[np.int32]:
    """Where each tile starts along one axis, in pixels. A tile never runs off the edge."""
    stride = max(1, round(size * (1 - overlap)))
    return np.arange(0, length - size + 1, stride, dtype=np.int32)


def tile_grid(image: Size, size: int, overlap: float) -> Boxes:
    """Square tiles over an image, row by row."""
    left, top = np.meshgrid(tile_origins(image[0], size, overlap), tile_origins(image[1], size, overlap))
    sides = np.full(left.size, size, np.int32)
    return np.stack([left.ravel(), top.ravel(), sides, sides], axis=1)


def rescale(boxes: Boxes, source: Box, target: Box) -> Boxes:
    """Carry boxes from one frame to another that shows the same thing. Neighbours stay neighbours."""
    factor = np.divide(target.size, source.size)
    start = np.rint((boxes[:, :2] - source[:2]) * factor)
    end = np.rint((boxes[:, :2] + boxes[:, 2:] - source[:2]) * factor)
    return np.hstack([start + target[:2], np.maximum(end - start, 1)]).astype(np.int32)


def shared_area(boxes: Boxes, other: Box) -> NDArray[np.int64]:
    """How many pixels each box has in common with `other`."""
    start = np.maximum(boxes[:, :2], other[:2])
    end = np.minimum(boxes[:, :2] + boxes[:, 2:], np.add(other[:2], other[2:]))
    return np.clip(end - start, 0, None).astype(np.int64).prod(axis=1)


def wholly_on(boxes: Boxes, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which boxes hold no pixel where `mask` (height, width) is false."""
    holes = cv2.integral((~mask).view(np.uint8))
    (left, top), (right, bottom) = boxes[:, :2].T, (boxes[:, :2] + boxes[:, 2:]).T
    return holes[bottom, right] - holes[top, right] - holes[bottom, left] + holes[top, left] == 0


def fit_within(size: Size, longest: int) -> Size:
    """The size with its shape kept and no side over `longest`. Never larger than it was."""
    factor = min(1.0, longest / max(size))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
