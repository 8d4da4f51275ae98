"""The evidence that a line is one side of the painting, given the lines on the two sides next to it.

Sides run clockwise from the top. Each feature broadcasts to (this side's lines, the previous side's, the next's),
and lies between about -1 and 2.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pinxit.photographs.edges import COLUMNS, Edges

Features = dict[str, np.ndarray]
# How far inwards another line lies, in pixels. A frame's last moulding has none within it.
PARALLELS = {
    "line_just_inside": (1, 6),
    "line_inside": (6, 25),
    "line_far_inside": (25, 999),
    "line_outside": (-999, -1),
}


def crossings(side: Edges, following: Edges) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Where each line meets each of the next side's (n, m): how far along this side, and how far along that."""
    (y, slope), (next_y, next_slope) = side.lines.T[:, :, None], following.lines.T[:, None]
    x = (side.width - next_y - next_slope * y) / (1 + slope * next_slope)
    return x, y + slope * x


def side_features(sides: Sequence[Edges], turn: int) -> Features:
    """By name, for the side that is `turn` quarter turns from the top."""
    previous, side, following = sides[turn - 1], sides[turn], sides[(turn + 1) % 4]
    start, end = crossings(previous, side)[1].T[:, :, None], crossings(side, following)[0][:, None]
    features = _between_corners(side, start, end)
    depth, slope = side.lines @ (1, side.width / 2), side.lines[:, 1]

    clear, apart = features["support"] ** 2 * features["above_inside"], depth - depth[:, None]
    parallel = np.exp(-(((slope - slope[:, None]) / 0.03) ** 2), dtype=np.float32)
    for name, (nearest, farthest) in PARALLELS.items():
        features[name] = (clear * (parallel * (nearest < apart) * (apart <= farthest))[..., None, None]).max(
            axis=1
        )

    has_previous, has_next = np.arange(start.shape[1])[:, None] > 0, np.arange(end.shape[2]) > 0
    own = {
        "bias": np.ones(len(depth)),
        "depth": 3 * depth / following.width,
        "sliver": np.exp(-abs(depth) / 4),
        "tilt": 10 * abs(slope),
        "level": np.exp(-2 * abs(slope) * side.width),
    }
    return {
        **features,
        **{name: values[:, None, None] for name, values in own.items()},
        **{name: values[:, None] * has_next for name, values in _likeness(side, following).items()},
        "taper": 10 * abs(previous.lines[:, 1:] - following.lines[:, 1]),
        "neighbours": has_previous / 2 + has_next / 2,
        "both_neighbours": has_previous * has_next,
    }


def _between_corners(side: Edges, start: np.ndarray, end: np.ndarray) -> Features:
    """The mean of each profile, and whether the line runs up to the corners and stops there."""
    sums = np.cumsum(np.stack(list(side.profiles.values()), axis=-1), axis=1, dtype=np.float32)
    sums, own = np.pad(sums, ((0, 0), (1, 0), (0, 0))), np.arange(len(sums))[:, None, None]

    def mean(first: np.ndarray, last: np.ndarray, sums: np.ndarray) -> np.ndarray:
        first, last = (np.rint(x * COLUMNS / side.width).clip(0, COLUMNS).astype(int) for x in (first, last))
        return (sums[own, np.maximum(first, last)] - sums[own, first]) / np.float32(last - first).clip(1)[
            ..., None
        ]

    def at_corners(inwards: int, length: int) -> list[np.ndarray]:
        spans = (start + inwards, start + inwards + length), (end - inwards - length, end - inwards)
        return [mean(*span, sums[..., :1])[..., 0] for span in spans]

    features = dict(zip(side.profiles, np.moveaxis(mean(start + 2, end - 2, sums), -1, 0), strict=True))
    return features | {
        "unbroken": -np.log(features["gaps"] + 0.01) / 4,
        "to_corners": np.add(*at_corners(1, 11)) / 2,
        "to_both_corners": np.minimum(*at_corners(1, 44)),
        "past_corners": np.add(*at_corners(-7, 6)) / 2,
        "far_past_corners": np.add(*at_corners(-30, 25)) / 2,
    }


def _likeness(side: Edges, following: Edges) -> Features:
    """Whether what lies outside each line is like that outside each of the next side's (n, m), as in a frame."""
    differences = abs(side.colours[:, None] - following.colours).mean(axis=-1)
    near = [each.colours[:, -3:].mean(axis=1) + 10 for each in (side, following)]
    hue, next_hue = (colour / colour.mean(axis=1, keepdims=True) for colour in near)
    return {
        "same_colour": 10 / (10 + differences[..., -3:].mean(axis=-1)),
        "same_colour_further_out": 10 / (10 + differences[..., :3].mean(axis=-1)),
        "same_hue": np.exp(-10 * abs(hue[:, None] - next_hue).sum(axis=-1)),
        "unequal_forms": abs(np.sqrt(side.forms[:, None]) - np.sqrt(following.forms)) * 2,
        "skew": 10 * abs(side.lines[:, 1:] - following.lines[:, 1]),
    }
