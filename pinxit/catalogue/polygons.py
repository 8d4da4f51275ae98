"""The `points` of a region. What is no simple polygon raises `ValueError`, with the cause and the cure."""

import re

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.catalogue.measures import pixels
from pinxit.geometry import Outline

MOST_POINTS = 1000
PAIR = re.compile(r"(-?[\d.]{1,24}+) ?, ?(-?[\d.]{1,24}+)")


def polygon(cell: str | float, is_crop: bool = False) -> Outline:
    """The outline through `x,y x,y x,y …`. A crop of four corners must be convex, to be straightened."""
    text = str(cell)
    if (
        text.count(",") > 2 * MOST_POINTS
        or len(pairs := PAIR.findall(text[: 40 * MOST_POINTS])) > MOST_POINTS
    ):
        raise ValueError(f"are more than {MOST_POINTS:,}. Draw the outline with fewer.")
    if len(text) > 40 * MOST_POINTS or not re.fullmatch(
        r"[ (\[]*(?:@(?:,?[ ;()\[\]][ ;,()\[\]]*+|$))+", PAIR.sub("@", text)
    ):
        raise ValueError("are not pairs of pixels. Write them like 10,20 300,20 150,400.")
    points = np.array([[pixels(number, least=0) for number in pair] for pair in pairs], np.int64).reshape(
        -1, 2
    )
    points = points[(points != np.roll(points, 1, axis=0)).any(axis=1) | (np.arange(len(points)) == 0)]
    if len(points) > 1 and (points[0] == points[-1]).all():  # closed, as drawing programs write it
        points = points[:-1]
    if len(points) < 3:
        raise ValueError("are fewer than three. Give at least three corners.")
    if not _turn(points[0], points[1], points).any():
        raise ValueError("lie on one line, and enclose nothing. Give corners round an area.")
    if _meets_itself(points):
        raise ValueError("make an outline that crosses itself. Give them in order round its edge.")
    if is_crop and len(points) == 4 and not cv2.isContourConvex(points.astype(np.float32)):
        raise ValueError("are not a picture's four corners: one points inwards. Move it, or add a fifth.")
    return Outline.through(points)


def _turn(start: NDArray[np.int64], end: NDArray[np.int64], point: NDArray[np.int64]) -> NDArray[np.int64]:
    """On which side of a line each point lies: -1, 1, or 0 if on it."""
    along, out = end - start, point - start
    return np.sign(along[..., 0] * out[..., 1] - along[..., 1] * out[..., 0])


def _meets_itself(points: NDArray[np.int64]) -> bool:
    """Whether two edges that are not neighbours cross or touch."""
    ends = np.roll(points, -1, axis=0)
    low, high = np.minimum(points, ends), np.maximum(points, ends)
    are_near = np.triu(((low[:, None] <= high) & (high[:, None] >= low)).all(axis=2), k=2)
    are_near[0, -1] = False
    one, other = np.nonzero(are_near)
    a, b, c, d = points[one], ends[one], points[other], ends[other]
    return bool(((_turn(a, b, c) * _turn(a, b, d) <= 0) & (_turn(c, d, a) * _turn(c, d, b) <= 0)).any())
