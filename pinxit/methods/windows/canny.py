"""Canny's edges with the thresholds that MATLAB's `edge` picks by default."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

SIGMA = math.sqrt(2)
BINS = 64
NOT_EDGES = 0.7
LOW_TO_HIGH = 0.4
STEEPEST = 2**14  # OpenCV takes gradients as 16-bit integers


def high_threshold(gradient: NDArray[np.floating]) -> float:
    """The first of 64 bins by which over 70% of the gradients, from 0 to 1, have been counted."""
    counts = np.bincount(np.rint(gradient * (BINS - 1)).astype(np.intp).ravel())
    return float(np.argmax(counts.cumsum() > NOT_EDGES * gradient.size) + 1) / BINS


def canny(grey: NDArray[np.uint8], paint: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Where the edges are. What is not paint neither makes an edge nor moves the thresholds."""
    total, weight = (
        cv2.GaussianBlur(plane.astype(np.float64), (0, 0), SIGMA, borderType=cv2.BORDER_REPLICATE)
        for plane in (grey * paint, paint)
    )
    down, across = (slope * paint for slope in np.gradient(total / np.maximum(weight, 1e-9)))
    gradient = np.hypot(down, across)
    if (steepest := gradient.max()) < 1e-6:
        return np.zeros_like(paint)
    high = high_threshold(gradient[paint] / steepest) * STEEPEST
    dx, dy = (np.rint(slope * (STEEPEST / steepest)).astype(np.int16) for slope in (across, down))
    return cv2.Canny(dx, dy, LOW_TO_HIGH * high, high, L2gradient=True) > 0
