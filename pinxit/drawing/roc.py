"""The ROC chart. Every run draws one, so it does without matplotlib, whose import would take far longer."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor

from pinxit.drawing.colours import FAINT_INK, INK, PAPER, PENS, RULE, WARNING
from pinxit.drawing.lettering import SERIF, Font, shorten, wrap, write
from pinxit.drawing.marks import dashes
from pinxit.drawing.png import picture_png
from pinxit.geometry import Box
from pinxit.wording.caveat import CAVEAT

TITLE = "ROC curve, on held-out scores"
SIZE, PLOT, DPI = (1120, 1200), Box(150, 140, 900, 900), 200
DASHES = (0, 24, 10)  # pixels, so that curves are told apart in grey print too; 0 is unbroken
TICKS = np.linspace(0, 1, 6)


class Curve(NamedTuple):
    autograph: ArrayLike  # true or false, for each work
    scores: ArrayLike
    auc: float  # as the tables give it: worked out again from the curve, it might round the other way


def roc_points(autograph: ArrayLike, scores: ArrayLike) -> NDArray[np.float64]:
    """The false and true positive rates (n, 2) at each threshold, from (0, 0) to (1, 1)."""
    rank = np.unique(-np.asarray(scores, float), return_inverse=True)[1]
    ours = np.asarray(autograph, bool)
    counts = np.column_stack([np.bincount(rank + 1, side).cumsum() for side in (~ours, ours)])
    return counts / counts[-1]


def roc_chart(curves: Mapping[str, Curve], warning: str = "") -> bytes:
    """A PNG with a curve for each name."""
    pixels, font = np.full((*SIZE[::-1], 3), 255, np.uint8), Font(23)

    def on_page(points: ArrayLike) -> NDArray[np.float64]:
        return np.multiply(points, (PLOT.width, -PLOT.height)) + np.array([PLOT.left, PLOT.top + PLOT.height])

    def stroke(points: ArrayLike, colour: str, thickness: int, dash: float = 0) -> None:
        lines = dashes(on_page(points), dash) if dash else [on_page(points)]
        whole = [np.rint(line).astype(np.int32) for line in lines]
        cv2.polylines(pixels, whole, False, ImageColor.getrgb(colour), thickness, cv2.LINE_AA)

    for tick in TICKS:
        stroke([(-0.02, tick), (1, tick)], RULE, 1)
        stroke([(tick, -0.02), (tick, -0.03)], FAINT_INK, 1)
    stroke([(-0.02, 1), (-0.02, -0.02), (1, -0.02)], FAINT_INK, 1)
    stroke([(0, 0), (1, 1)], FAINT_INK, 1, 4)
    key = []
    for index, (name, curve) in enumerate(curves.items()):
        pen, y = (
            (PENS[index % len(PENS)], 3, DASHES[index % len(DASHES)]),
            0.04 * (len(curves) - index) - 0.01,
        )
        stroke(roc_points(curve.autograph, curve.scores), *pen)
        stroke([(0.5, y), (0.58, y)], *pen)
        key.append((on_page((0.6, y)), shorten(f"{name}, AUC {curve.auc:.2f}", font, 0.45 * PLOT.width)))

    page = Image.fromarray(pixels)
    write(page, (PLOT.left - 18, 24), TITLE, INK, Font(33, SERIF))
    write(page, (PLOT.left - 18, 78), shorten(warning, font, PLOT.width), WARNING, font)
    for (x, y), line in key:
        write(page, (x, y - font.height / 2), line, INK, font)
    for tick in TICKS:
        x, y = on_page((tick, tick))
        write(page, (x, PLOT.top + PLOT.height + 28), f"{tick:.1f}", FAINT_INK, font, 0.5)
        write(page, (PLOT.left - 28, y - font.height / 2), f"{tick:.1f}", FAINT_INK, font, 1)
    write(
        page, (PLOT.left + PLOT.width / 2, PLOT.top + PLOT.height + 64), "False positive rate", INK, font, 0.5
    )
    upright = Image.new("RGB", (PLOT.height, font.height), PAPER)
    write(upright, (PLOT.height / 2, 0), "True positive rate", INK, font, 0.5)
    page.paste(upright.transpose(Image.Transpose.ROTATE_90), (36, PLOT.top))
    for index, line in enumerate(wrap(CAVEAT, Font(19), SIZE[0] - 40, 2)):
        write(page, (SIZE[0] / 2, SIZE[1] - 54 + 24 * index), line, FAINT_INK, Font(19), 0.5)
    return picture_png(page, TITLE, DPI)
