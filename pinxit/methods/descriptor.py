"""A plain account of a picture's colour and texture, for methods that have no pretrained features."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.methods.method import Picture

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
OCTAVES = 4
SAMPLES = 20_000
# Edges of L, a and b.
COLOUR_BINS = ((-1, 25, 50, 75, 101), (-200, -8, 0, 8, 20, 200), (-200, -8, 4, 16, 30, 200))


def describe(picture: Picture) -> NDArray[np.float32]:
    """Quantiles of L, a and b over the paint, and the contrast of each at four octaves: 27 numbers near 1."""
    paint = picture.paint
    if not paint.any():
        return np.zeros(3 * (len(QUANTILES) + OCTAVES), np.float32)
    lab = cv2.cvtColor(picture.pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    colours = lab[paint][:: paint.sum() // SAMPLES + 1]
    lab[~paint] = colours.mean(axis=0)
    parts = [np.quantile(colours, QUANTILES, axis=0).ravel() / 20]
    cover = paint.astype(np.float32)
    for _ in range(OCTAVES):
        smooth = cv2.GaussianBlur(lab, (5, 5), 1)
        contrast = np.tensordot(cover, np.abs(lab - smooth), 2) / max(cover.sum(), 1)
        parts.append(np.log(contrast + 0.05))
        lab, cover = np.ascontiguousarray(smooth[::2, ::2]), cover[::2, ::2]
    return np.concatenate(parts).astype(np.float32)


def baseline_features(picture: Picture) -> dict[str, NDArray[np.float32]]:
    """`colour`: a histogram of the paint in Lab, with no place in it. `blurred`: the picture in 8 × 8 cells."""
    small = cv2.resize(picture.pixels, (64, 64), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small / np.float32(255), cv2.COLOR_RGB2Lab)
    paint = cv2.resize(picture.paint.view(np.uint8), (64, 64), interpolation=cv2.INTER_NEAREST) > 0
    colours = lab[paint if paint.any() else ~paint]
    histogram = np.histogramdd(colours, COLOUR_BINS)[0].ravel() / len(colours)
    return {
        "colour": np.r_[np.sqrt(histogram), np.quantile(colours, QUANTILES, axis=0).ravel() / 100].astype(
            np.float32
        ),
        "blurred": np.asarray(cv2.resize(lab, (8, 8), interpolation=cv2.INTER_AREA), np.float32).ravel(),
    }
