"""Ridge regression on whitened features. There are more features than rows, so it is solved in the dual."""

import numpy as np
from numpy.typing import NDArray

from pinxit.methods.dense_probe.features import WIDTH

STEADYING = 0.1  # of a feature's variance within pictures, added to that between few works
FREE = 1e4  # the weight of a constant feature, so large that the intercept goes unpenalised


def fit_probe(
    means: NDArray[np.float32],
    within: NDArray[np.float32],
    autograph: NDArray[np.bool_],
    ridge: float,
    shrinkage: float,
) -> tuple[NDArray[np.float32], float]:
    """A slope and an intercept that send autograph works towards 1 and comparative works towards -1.

    `means` is (works, features). `within.T @ within` is the covariance to be discounted.
    """
    count, shares = len(means), np.where(autograph, 0.5 / autograph.sum(), 0.5 / (~autograph).sum())
    rows = np.concatenate([means, within])
    centred, nuisance = rows[:count], rows[count:]
    centred -= (centre := shares.astype(np.float32) @ means)

    weights = np.concatenate([shares, np.full(len(within), STEADYING)], dtype=np.float32)
    variance = np.einsum("i,ij,ij->j", weights, rows, rows).reshape(-1, WIDTH)
    floor = 0.01 * variance.mean(axis=1, keepdims=True) + 1e-12  # a channel that never varies has no scale
    rows /= (spread := np.sqrt(variance + floor).ravel())

    products = rows @ rows.T  # numpy sees that it is symmetric, and computes only half
    overlaps, links = products[count:, count:], products[count:, :count]
    discounted = np.linalg.solve(
        overlaps + np.float32(shrinkage) * np.eye(len(within), dtype=np.float32), links
    )
    kernel = (products[:count, :count] - links.T @ discounted).astype(float)
    size = kernel.diagonal() @ shares + 1e-12
    inverse = np.linalg.inv(kernel / size + FREE + np.diag(ridge / (shares * count)))
    labels = np.where(autograph, 1.0, -1.0)
    duals = inverse @ labels
    # The fit is nearly exact on its own works, and leans to the larger side on any other. So zero is put
    # midway between the two sides as they score when each work is left out.
    left_out = labels - duals / inverse.diagonal()
    scaled = (duals / size).astype(np.float32)
    slope = (scaled @ centred - (discounted @ scaled) @ nuisance) / spread
    return slope, float(FREE * duals.sum() - shares @ left_out - centre @ slope)
