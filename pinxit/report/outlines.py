"""Outlines over a picture. Each has a small label beside it, and its name is in a key, so no paint is hidden."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Box, Outline

PLACES = 32  # tried for a label, round its outline


@dataclass(frozen=True)
class Labelled:
    label: str
    outline: Outline
    at: tuple[float, float]  # the label's centre, as shares of the picture's width and height


def labelled(outlines: Mapping[str, Outline], frame: Box, radius: float) -> list[Labelled]:
    """Each label goes clear of the other labels, then of the other outlines, then outside its own, then high.

    `radius` is a label's, as a share of the longer side of the picture, which shows `frame`.
    """
    reach, corner = radius * max(frame.size), np.array(frame[:2])
    margin = np.minimum(reach, np.divide(frame.size, 2))
    polygons = [np.array(outline.points, np.float32) for outline in outlines.values()]
    taken = np.empty((0, 2))
    made: list[Labelled] = []
    for (label, outline), polygon in zip(outlines.items(), polygons, strict=True):
        places = np.clip(_beside(polygon, reach), corner + margin, corner + frame.size - margin)
        crowding = np.maximum(2 * reach - np.linalg.norm(places[:, None] - taken, axis=2), 0).sum(axis=1)
        depths = np.array(
            [[cv2.pointPolygonTest(each, at, True) for each in polygons] for at in places.tolist()]
        )
        own = depths[:, len(made)]
        misleading = (depths > -1.5 * reach).sum(axis=1) - (own > -1.5 * reach)
        best = places[np.lexsort((*np.rint(places.T), own > -0.9 * reach, misleading, crowding))[0]]
        taken = np.vstack([taken, best])
        x, y = (best - corner) / frame.size
        made.append(Labelled(label, outline, (x, y)))
    return made


def _beside(polygon: NDArray[np.float32], distance: float) -> NDArray[np.float64]:
    """Points (n, 2) spread evenly along a polygon's edges, at a distance on either side of them."""
    edges = np.roll(polygon, -1, axis=0) - polygon
    lengths = np.linalg.norm(edges, axis=1)
    ends = lengths.cumsum()
    along = (np.arange(PLACES) + 0.5) / PLACES * ends[-1]
    edge = np.searchsorted(ends, along)
    direction = edges[edge] / lengths[edge, None]
    on = polygon[edge] + direction * (along - (ends - lengths)[edge])[:, None]
    normal = distance * direction[:, ::-1] * (1, -1)
    return np.vstack([on + normal, on - normal])
