"""Telling paint from the blank background that it was photographed on.

Colour cannot do it, since a painted sky or wall may be as black and as flat as any background. Shape can: a
panel's outline is sharp, convex and symmetrical, and a figure's against the dark is not.
"""

import math
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import fit_within

SIDE = 320  # pixels at which the outline is sought; lengths below are in these
RIM = 2  # taken off the paint, where it blends with the background
# How far a background may stray from its colour, in levels. A light one shows uneven lighting more.
LIGHT_TOLERANCES, DARK_TOLERANCES = (40, 24, 10, 4), (24, 10, 4, 2)
MOST_CHROMA = 26  # a background is white, grey or black, or nearly; a light one may be cream
LEAST_MERIT = 0.7  # the share of an outline that is sharp, less its lopsidedness
LIGHT, WHITE = 128, 245
TANGENT = 49
OPAQUE = 250

Mask = np.ndarray  # 0 or 255


def find_paint(rgba: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """(height, width): false on transparent pixels, on blank background and margins, and on a rim within them."""
    height, width = rgba.shape[:2]
    paint = cv2.compare(cv2.extractChannel(rgba, 3), np.array(OPAQUE, float), cv2.CMP_GE)
    if min(fit_within((width, height), SIDE)) >= 16 and (panel := _panel(_small(rgba))) is not None:
        # Where a curve runs into the picture's border, the last of the background is too thin to be seen here.
        for border in (panel[:1], panel[-1:], panel[:, :1], panel[:, -1:]):
            border[:] = cv2.erode(border.copy(), _square(TANGENT))
        on_panel = cv2.compare(cv2.resize(panel, (width, height)), np.array(128, float), cv2.CMP_GE)
        paint = cv2.bitwise_and(paint, on_panel)
    if cv2.countNonZero(paint) < paint.size:
        reach = 2 * math.ceil(RIM * max(width, height, SIDE) / SIDE) + 1
        paint = cv2.erode(paint, _square(reach))
    return paint > 0


def _small(rgba: NDArray[np.uint8]) -> np.ndarray:
    width, height = fit_within((rgba.shape[1], rgba.shape[0]), SIDE)
    twice = cv2.resize(rgba, (2 * width, 2 * height))  # then halved: far quicker than averaging every pixel
    return cv2.cvtColor(cv2.resize(twice, (width, height), interpolation=cv2.INTER_AREA), cv2.COLOR_RGBA2RGB)


def _panel(rgb: NDArray[np.uint8]) -> Mask | None:
    """The panel's shape, if it lies on a background."""
    panels = []
    for colour in _background_colours(rgb):
        distance = np.maximum.reduce(cv2.split(cv2.absdiff(rgb, np.array([*colour, 0]))))
        contrast = cv2.dilate(distance, _square(3))
        merit, best = LEAST_MERIT, None
        for tolerance in _tolerances(colour):
            hull = _hull(distance > tolerance)
            if not _leaves_background(hull, distance, tolerance) or (_is_band(hull) and colour.min() < WHITE):
                continue
            # A narrower tolerance must do clearly better, since it also takes in the background's own halo.
            if (found := _sharp_share(hull, contrast, tolerance) - _lopsidedness(hull)) > merit:
                merit, best = found + 0.05, hull
            if merit >= 1:
                break
        panels += [] if best is None else [best]
    return min(panels, key=cv2.countNonZero, default=None)


def _background_colours(rgb: NDArray[np.uint8]) -> list[NDArray[np.float64]]:
    """The neutral colours that two corners share: a little way in, past any ruled line, or at the tip."""
    colours: list[NDArray[np.float64]] = []
    for inset in (3, 0):
        corners = np.array([rgb[y, x] for y in (inset, -1 - inset) for x in (inset, -1 - inset)], float)
        for corner in corners:
            alike = corners[np.abs(corners - corner).max(axis=1) <= _tolerances(corner)[0]]
            colour = np.median(alike, axis=0).round() if corner.min() > LIGHT else corner
            is_new = all(np.abs(colour - other).max() > 3 for other in colours)
            if len(alike) > 1 and np.ptp(colour) <= MOST_CHROMA + colour.min() / 4 and is_new:
                colours.append(colour)
    return colours


def _tolerances(colour: NDArray[np.float64]) -> tuple[int, ...]:
    return LIGHT_TOLERANCES if colour.min() > LIGHT else DARK_TOLERANCES


def _hull(differs: NDArray[np.bool_]) -> Mask:
    """Round all that differs from the background, but for specks, ruled lines and labels."""
    solid = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, _square(3))
    hull = np.zeros(solid.shape, np.uint8)
    if shapes := cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        areas = np.array([cv2.contourArea(shape) for shape in shapes])
        points = np.vstack(list(compress(shapes, areas >= areas.max() / 8)))
        cv2.fillConvexPoly(hull, cv2.convexHull(points), (255,))
    return hull


def _leaves_background(hull: Mask, distance: np.ndarray, tolerance: int) -> bool:
    outside = distance[hull == 0]
    return 0.007 < outside.size / hull.size < 0.85 and bool(np.mean(outside > tolerance) < 0.2)


def _is_band(hull: Mask) -> bool:
    """A deep band along one side alone is a sky over a level horizon, a wall, or the dark below a table."""
    left, top, width, height = cv2.boundingRect(hull)
    margins = np.array([top, len(hull) - top - height, left, hull.shape[1] - left - width])
    is_square_cut = cv2.countNonZero(hull) > 0.9 * width * height
    return is_square_cut and np.count_nonzero(margins) == 1 and width * height < 0.94 * hull.size


def _sharp_share(hull: Mask, contrast: np.ndarray, tolerance: int) -> float:
    """How much of the outline is a visible edge. The picture's own border does not count."""
    edge = contrast[cv2.erode(hull, _square(3)) > cv2.erode(hull, _square(7))]
    return np.count_nonzero(edge > 1.5 * tolerance + 4) / max(edge.size, 1)


def _lopsidedness(hull: Mask) -> float:
    """0 if it is its own mirror image or, as a tilted rectangle is, the same upside down."""
    left, top, width, height = cv2.boundingRect(hull)
    shape = hull[top : top + height, left : left + width]
    unmatched = min(np.count_nonzero(shape > cv2.flip(shape, axis)) for axis in (1, 0, -1))
    return unmatched / (np.count_nonzero(shape == 0) + 2 * (width + height))


def _square(side: int) -> Mask:
    return np.ones((side, side), np.uint8)
