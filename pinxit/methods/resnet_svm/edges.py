"""The edge test of Ugail et al.: four operators, each reduced to its standard deviation."""

import cv2
import numpy as np
from numpy.typing import NDArray

CANNY_THRESHOLDS = 100, 200


def edge_maps(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Canny, Sobel, Laplacian of Gaussian and Scharr (4, height, width), of an RGB picture's grey."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    levels = grey.astype(np.float32)
    sobel, scharr = (
        np.hypot(operator(levels, -1, 1, 0), operator(levels, -1, 0, 1))
        for operator in (cv2.Sobel, cv2.Scharr)
    )
    laplacian = cv2.Laplacian(cv2.GaussianBlur(levels, (3, 3), 0), -1)
    return np.array([cv2.Canny(grey, *CANNY_THRESHOLDS), sobel, laplacian, scharr], np.float32)


def edge_measures(maps: NDArray[np.float32], paint: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The standard deviation of each map (4,), where no operator reaches off the paint."""
    inside = cv2.erode(paint.astype(np.uint8), np.ones((5, 5), np.uint8))
    return np.array([cv2.meanStdDev(edges, mask=inside)[1].item() for edges in maps])


def calibrate_edges(
    measures: NDArray[np.float64], weights: NDArray[np.float64], percentile: float
) -> dict[str, np.ndarray]:
    """The test, from the measures (n, 4) of autograph photographs and the weight (n,) of each."""
    centre = np.average(measures, axis=0, weights=weights)
    spread = np.sqrt(np.average((measures - centre) ** 2, axis=0, weights=weights))
    test = {"edge_centre": centre, "edge_weights": np.divide(1, spread, np.zeros(4), where=spread > 1e-6)}
    delta = np.percentile(edge_distances(test, measures), percentile, weights=weights, method="inverted_cdf")
    return {**test, "delta": np.array([delta])}


def edge_distances(test: dict[str, np.ndarray], measures: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far the weighted sum of each row of measures lies from the autograph works' mean."""
    return np.abs(((measures - test["edge_centre"]) * test["edge_weights"]).sum(axis=1))
