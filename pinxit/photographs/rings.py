"""A round or oval frame shows as concentric ellipses. A bare tondo, or a feigned oval, has only one."""

import cv2
import numpy as np
from numpy.typing import NDArray

POINTS, TRIES = 1200, 200  # of edges, and of RANSAC
RAYS, RADII = 120, 160
NEAR = np.ones((5, 1), np.uint8)  # radii that count as one, since no frame is a true ellipse
ALIGNED = 0.15  # the sine of the angle between an edge and an ellipse, within which it follows that
VISIBLE, CLEARLY = 2, 2.5  # a step across a ring: in levels, and then times that along it
COMPLETE = 0.65  # of the rays, that must cross a ring
LEAST_AREA = 0.15  # of the photograph, within a frame's outer ring
WIDTHS = 1.06, 1.7  # of a frame: its outer radius over its inner


def has_round_frame(rgb: NDArray[np.uint8]) -> bool:
    """Whether two nearly complete, upright ellipses lie round the middle of a small picture (height, width, 3)."""
    # The shadows are opened, or a dark frame round dark paint would not show.
    opened = np.sqrt(255.0 * np.arange(256)).astype(np.uint8)
    grey = cv2.GaussianBlur(cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), opened), (0, 0), 1)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *orders, scale=0.25) for orders in ((1, 0), (0, 1)))
    if not (ellipse := _likeliest_ellipse(np.asarray(cv2.Canny(grey, 20, 50)), across, down)):
        return False
    x, y, tallness = ellipse
    angles = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
    radii = np.geomspace(0.12, 0.75, RADII) * grey.shape[1]
    cos, sin = np.cos(angles), np.sin(angles)
    places = np.array([x + np.outer(radii, cos), y + tallness * np.outer(radii, sin)], np.float32)
    gx, gy = (cv2.remap(each, places[0], places[1], cv2.INTER_LINEAR) for each in (across, down))
    nx, ny = np.array([cos * tallness, sin]) / np.hypot(cos * tallness, sin)
    # Over neighbouring rays a ring's step stays the same, while carving cancels out, and paint's edges run aslant.
    radial, along = (abs(cv2.blur(each, (5, 1))) for each in (gx * nx + gy * ny, gx * ny - gy * nx))
    is_peak = radial >= cv2.dilate(radial, NEAR)
    is_edge = is_peak & (radial > VISIBLE + CLEARLY * cv2.blur(along, (5, 5)))
    rings = radii[cv2.dilate(is_edge.view(np.uint8), NEAR).mean(axis=1) >= COMPLETE]
    outer = rings[np.pi * tallness * rings**2 >= LEAST_AREA * grey.size]
    widths = outer[:, None] / rings
    return bool(((WIDTHS[0] <= widths) & (widths <= WIDTHS[1])).any())


def _likeliest_ellipse(edges: np.ndarray, across: np.ndarray, down: np.ndarray) -> tuple[float, ...] | None:
    """The centre, and the height over the width, of the concentric ellipses that most edges follow."""
    rows, columns = (each[:: len(each) // POINTS + 1] for each in np.nonzero(edges))
    if len(rows) < 50:
        return None
    length = np.hypot(across[rows, columns], down[rows, columns]) + 1e-6
    gx, gy = across[rows, columns] / length, down[rows, columns] / length
    # On an ellipse gx (y - cy) = k gy (x - cx), where k is its height over its width, squared.
    terms, values = np.column_stack([gx, gy * columns, -gy]), gx * rows

    def following(solved: np.ndarray) -> NDArray[np.bool_]:
        cy, k, kcx = solved.T[..., None]
        return abs(solved @ terms.T - values) < ALIGNED * np.hypot(k * columns - kcx, rows - cy)

    samples = np.random.RandomState(0).randint(len(rows), size=(TRIES, 3))
    solved = np.linalg.solve(terms[samples] + 1e-6 * np.eye(3), values[samples][..., None])[..., 0]
    cy, k, kcx = solved.T
    height, width = edges.shape
    is_central = (abs(cy / height - 0.5) < 0.25) & (abs(kcx - k * width / 2) < k * width / 4)
    if not len(solved := solved[is_central & (k > 0.3) & (k < 3)]):
        return None
    best = solved[following(solved).sum(axis=1).argmax()]
    for _ in range(3):
        chosen = following(best[None])[0]
        best = np.linalg.lstsq(terms[chosen], values[chosen])[0]
    return (best[2] / best[1], best[0], best[1] ** 0.5) if best[1] > 0 else None
