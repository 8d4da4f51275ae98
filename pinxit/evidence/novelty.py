"""Whether a work is like some reference works at all. A classifier must put every stranger on some side."""

import math

import numpy as np
from numpy.typing import NDArray

USUAL = 0.9  # the share of a side's own works that count as like the others
MOST = 100  # works, evenly chosen: the test holds for any sample of them, and costs its cube
SLACK = 0.1  # of their variance: what it costs to reach a work only by an extreme blend of them
FREE = 1e4  # the weight of a constant feature, which makes each blend's weights sum to one


def _sample(descriptors: np.ndarray, among: NDArray[np.bool_]) -> np.ndarray:
    return descriptors[np.flatnonzero(among)[:: math.ceil(among.sum() / MOST)]]


def is_unlike(
    descriptor: np.ndarray,
    descriptors: np.ndarray,
    among: NDArray[np.bool_],
    present: NDArray[np.bool_] | None = None,
    allowance: float = 1,
) -> bool:
    """Conformal novelty test: whether its leave-one-out residual exceeds that of 90% of the rows `among`.

    The residual is the squared distance to the best blend of those rows, which are reference works' descriptors. It is
    first divided by `allowance`. Features are standardised over the rows `present`, and the work itself.
    """
    if among.sum() < 3:
        return False  # too few for any verdict
    spread = np.vstack([_sample(descriptors, among if present is None else present), descriptor]).std(axis=0)
    spread += 0.05 * spread.mean() + 1e-12
    missed, each_missed = residuals(descriptor / spread, _sample(descriptors, among) / spread)
    # Counting the work itself, or few works would turn away more than their share of their own kind.
    return bool(
        (each_missed < missed / allowance).sum() >= min(USUAL * (len(each_missed) + 1), len(each_missed))
    )


def residuals(descriptor: np.ndarray, descriptors: np.ndarray) -> tuple[float, NDArray[np.float64]]:
    """By how much the best blend of two or more rows misses a descriptor, and each row is missed by the others."""
    points = np.vstack([descriptors[:: math.ceil(len(descriptors) / MOST)], descriptor], dtype=float)
    points -= points[:-1].mean(axis=0)
    products = points @ points.T
    kernel = products / max(products.diagonal()[:-1].mean(), 1e-12) + FREE + SLACK * np.eye(len(points))
    inverse, link = np.linalg.inv(kernel[:-1, :-1]), kernel[-1, :-1]
    return float(kernel[-1, -1] - link @ inverse @ link), 1 / inverse.diagonal()
