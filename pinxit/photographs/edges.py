"""Straight edges along the top of a photograph, and what lies on either side of each.

The other three sides are found by turning the photograph. Each is squeezed to `COLUMNS`, and keeps its rows.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

MOST_LINES = 12
COLUMNS = 160
STEEPEST = 0.27  # slope
DEEPEST = 0.5  # of the height: the painting must cover the middle of the photograph
SHORTEST, SHORTEST_PIECE = 24, 5  # columns
# Of the rows sampled on each side of a line.
OFFSETS = np.array([0.5, 1.5, 2.5, 3.5, 4.5, 6.5, 9.5, 14.5], np.float32)
NOWHERE = 1e4
FAR_ROWS = 4  # more of them, spread from the line to the photograph's border

Profiles = dict[str, np.ndarray]  # each (lines, COLUMNS)


class Edges(NamedTuple):
    """The first line is the photograph's own border."""

    width: int
    lines: NDArray[np.float64]  # (n, 2): y at x = 0, and slope, in the pixels of the unsqueezed picture
    profiles: Profiles  # measurements at each point along each line
    colours: NDArray[np.float32]  # (n, rows, 3): the mean of each row sampled just outside
    forms: NDArray[np.float32]  # (n,): the mean of "forms_outside"


def find_edges(rgb: np.ndarray) -> Edges:
    """The likeliest places for the painting's top edge, in a picture (height, width, 3)."""
    width, rows = rgb.shape[1], round(len(rgb) * (DEEPEST + 0.1))
    upper = cv2.resize(rgb[:rows].astype(np.float32), (COLUMNS, rows), interpolation=cv2.INTER_AREA)
    down, across = _gradients(upper)
    heights = _edge_points(down, across)
    lines, astray = _fitted(_hough_lines(heights < NOWHERE, DEEPEST * len(rgb), STEEPEST * width), heights)
    lines, astray = np.vstack([(0, 0), lines]), np.vstack([np.full(COLUMNS, NOWHERE, np.float32), astray])
    on_line = (astray < 0.8).astype(np.float32)
    strips = _strips(upper, lines)
    profiles = {
        "support": on_line,
        "straightness": np.exp(-((astray / 0.2) ** 2)),
        "gaps": (1 - _along(on_line, 11)) ** 2,
        "forms_outside": _forms_above(lines, np.minimum(down, across)) / len(rgb),
        **_contrasts(strips),
        **_textures(strips),
    }
    weights = _along(on_line, 11) ** 2 + 1e-3
    weights /= weights.sum(axis=1, keepdims=True)
    colours = np.einsum("crnx,nx->nrc", strips[:, FAR_ROWS + 1 : FAR_ROWS + len(OFFSETS) - 1], weights)
    forms = (profiles["forms_outside"] * weights).sum(axis=1)
    return Edges(width, lines * (1, COLUMNS / width), profiles, colours, forms)


def _gradients(rgb: np.ndarray) -> list[np.ndarray]:
    """The step down into each pixel, and that across it, in the channel where it is largest."""
    return [
        np.maximum.reduce(cv2.split(np.abs(cv2.filter2D(rgb, -1, np.array(kernel, np.float32) / 4))))
        for kernel in ([[-1, -2, -1], [1, 2, 1]], [[-1, 0, 1], [-1, 0, 1]])
    ]


def _edge_points(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Where a roughly level edge crosses the top of a pixel, its height to a fraction of one; else `NOWHERE`."""
    above, here, below = down[:-2], down[1:-1], down[2:]
    is_peak = (here > above) & (here >= below) & (here > 0.8 * across[1:-1] + 0.7)
    rows = np.arange(1, len(down) - 1, dtype=np.float32)[:, None]
    heights = rows + (below - above) / np.maximum(2 * (2 * here - above - below), 1e-3)
    return np.pad(np.where(is_peak, heights, NOWHERE), ((1, 1), (0, 0)), constant_values=NOWHERE)


def _hough_lines(points: np.ndarray, deepest: float, rise: float) -> np.ndarray:
    """The lines with most edge points, each point counting for one line alone."""
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(points.view(np.uint8))
    points = points & (boxes[:, cv2.CC_STAT_WIDTH] >= SHORTEST_PIECE)[np.asarray(pieces, np.int32)]
    tilt = np.arctan(rise / COLUMNS)
    limits = {"min_theta": np.pi / 2 - tilt, "max_theta": np.pi / 2 + tilt}
    found = cv2.HoughLines(points.view(np.uint8), 1, tilt / np.ceil(rise / 1.5), SHORTEST, **limits)
    distance, angle = np.reshape(() if found is None else found, (-1, 2))[:400].T
    lines = np.column_stack([distance / np.sin(angle), -1 / np.tan(angle)]).astype(np.float32)
    lines = lines[abs(lines @ (1, COLUMNS / 2) - deepest / 2) < deepest / 2]
    x = np.arange(COLUMNS, dtype=np.int16)
    rows = np.rint(lines[:, :1] + lines[:, 1:] * x).clip(0, len(points) - 1).astype(np.int16)
    votes, chosen = points[rows, x], list[np.intp]()
    while (
        len(chosen) < MOST_LINES and (counts := votes.sum(axis=1, dtype=np.int16)).max(initial=0) >= SHORTEST
    ):
        chosen.append(counts.argmax())
        votes &= abs(rows - rows[chosen[-1]]) > 1
    return lines[chosen]


def _fitted(lines: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lines after robust least squares, and how far (n, width) the nearest edge point is from each."""
    x = np.arange(heights.shape[1])
    design = np.column_stack([np.ones(len(x)), x + 0.5])
    for scale in (1, 0.5, 0.5, None):
        expected = lines @ design.T
        rows = (np.rint(expected).astype(int) + np.arange(-1, 2)[:, None, None]).clip(0, len(heights) - 1)
        offsets = heights[rows, x] - expected
        offset = np.take_along_axis(offsets, abs(offsets).argmin(axis=0)[None], 0)[0]
        if scale and len(lines):
            near = np.exp(-((offset / scale) ** 2) / 2)
            weights = near * _along(near, 9) ** 2
            normal = design.T @ (weights[..., None] * design) + np.eye(2)
            lines = lines + np.linalg.solve(normal, ((weights * offset) @ design)[..., None])[..., 0]
    return lines, abs(offset).astype(np.float32)


def _forms_above(lines: np.ndarray, oblique: np.ndarray) -> np.ndarray:
    """How much (n, COLUMNS) above each line has oblique edges, as paint and carving have and a wall has not."""
    x = np.arange(COLUMNS)
    rows = (lines[:, :1] + lines[:, 1:] * x - 2).astype(int).clip(0, len(oblique) - 1)
    return 10 * np.cumsum(oblique**2 / (oblique**2 + 25), axis=0)[rows, x]


def _strips(rgb: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Rows parallel to each line (3, rows, n, width), from the photograph's border inwards."""
    x = np.arange(rgb.shape[1], dtype=np.float32)
    y = (lines[:, :1] + lines[:, 1:] * (x + 0.5)).astype(np.float32)
    far = (y - 1.5) * np.linspace(0.1, 0.85, FAR_ROWS, dtype=np.float32)[:, None, None]
    near = y + np.concatenate([-OFFSETS[::-1], OFFSETS])[:, None, None]
    rows = np.concatenate([far, near]).reshape(-1, len(x)) - 0.5
    sampled = cv2.remap(
        rgb, np.tile(x, (len(rows), 1)), rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return np.reshape(cv2.split(sampled), (3, -1, *y.shape))


def _contrasts(strips: np.ndarray) -> Profiles:
    """How strong and how sharp the step across the line is, and whether there are others beside it."""
    steps = np.diff(strips[:, FAR_ROWS:], axis=1)
    middle, size = len(OFFSETS) - 1, _size(steps)
    peak = size[middle - 1 : middle + 2].max(axis=0)
    outside, inside = size[middle - 4 : middle - 1].mean(axis=0), size[middle + 2 : middle + 5].mean(axis=0)
    level = _size(_along(steps[:, middle + 1 :], 15))
    return {
        "visible": peak / (peak + 4),
        "bold": peak / (peak + 30),
        "above_inside": peak / (peak + 3 * inside + 1),
        "above_outside": peak / (peak + 3 * outside + 1),
        "sharpness": size[middle] / (size[middle - 2 : middle + 3].sum(axis=0) + 1),
        "stripes_near": _log(level[1:4].max(axis=0)),
        "stripes_far": _log(level[4:].max(axis=0)),
    }


def _textures(strips: np.ndarray) -> Profiles:
    """How the picture varies along the line: paint does so freely, a moulding, a wall or a patch hardly."""
    line = FAR_ROWS + len(OFFSETS)
    change = np.diff(strips, axis=-1, append=strips[..., -1:])
    fine, coarse = _size(change), _size(strips - _along(strips, 21))
    bands = {
        "far_outside": slice(0, FAR_ROWS),
        "outside": slice(line - 5, line - 1),
        "inside": slice(line + 1, line + 4),
        "far_inside": slice(line + 5, None),
    }
    profiles = {}
    for band, rows in bands.items():
        profiles[f"fine_{band}"] = _log(fine[rows]).mean(axis=0)
        profiles[f"coarse_{band}"] = _log(coarse[rows]).mean(axis=0)
        profiles[f"jumps_{band}"] = (fine[rows] / (fine[rows] + 25)).mean(axis=0) * 3
    # Forms run across a painted line, but never across the painting's edge.
    before, after = (change[:, row].sum(axis=0) for row in (line - 3, line + 2))
    profiles["crossing"] = _along(before * after, 9) / (_along(before**2 + after**2, 9) / 2 + 1)
    return profiles


def _along(values: np.ndarray, length: int) -> np.ndarray:
    """The running mean along the last axis."""
    return cv2.blur(values.reshape(-1, values.shape[-1]), (length, 1)).reshape(values.shape)


def _size(differences: np.ndarray) -> np.ndarray:
    return abs(differences).max(axis=0)


def _log(levels: np.ndarray) -> np.ndarray:
    return np.log(levels + 0.5) / 3
