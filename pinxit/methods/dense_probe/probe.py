"""Ridge regression on whitened features, with any works left out in closed form."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import get_lapack_funcs

STEADYING = 0.1  # of a feature's variance within pictures, added to that between few works
CAMERA = 4  # how much more a photograph's departure counts than a passage's of the same size
FREE = 100  # the value of a constant feature, so large that the intercept goes unpenalised
MOST_SUBJECTS = 48  # works from which the covariance within pictures is learned; more add only time
AT_ONCE = 2**17  # numbers in an array of several folds' residuals, so that it stays in the processor's cache
Floats = NDArray[np.float64]


def _inverse_root(products: np.ndarray, ridge: float) -> np.ndarray:
    """The inverse of the Cholesky factor of a matrix of inner products, with the ridge on its diagonal.

    Multiplying by it lets other threads run, which SciPy's triangular solvers do not.
    """
    products[np.diag_indices_from(products)] += ridge
    factor, invert = get_lapack_funcs(("potrf", "trtri"), [products])
    root, failed = factor(products.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The inner products are not positive definite.")
    return invert(root, lower=True, overwrite_c=True)[0]


class Whitening:
    """Within-class covariance normalisation (Hatch et al., 2006), with each picture a class. It sees no label."""

    def __init__(
        self, means: np.ndarray, departures: Sequence[np.ndarray], retakes: np.ndarray, shrinkage: float
    ) -> None:
        """For each work, a row of `means`, and rows whose product with themselves is its passages' covariance.

        Each row of `retakes` is how far another photograph has moved one work's mean.
        """
        subjects = departures[:: math.ceil(len(departures) / MOST_SUBJECTS)]
        within = np.concatenate(subjects, dtype=np.float32) / np.float32(math.sqrt(len(subjects)))
        variance = means.var(axis=0) + STEADYING * np.einsum("ij,ij->j", within, within)
        self.centre = means.mean(axis=0)
        spread = np.sqrt(variance + 0.01 * variance.mean() + 1e-12)  # a constant channel has no scale
        cameras = retakes * (CAMERA / math.sqrt(len(retakes) or 1))
        within = np.vstack([within, cameras], dtype=np.float32)
        within /= spread
        self._matrix = _inverse_root(within.T @ within, shrinkage)
        self._matrix /= spread

    def points(self, features: np.ndarray) -> Floats:
        """Rows of features, centred and whitened."""
        return (np.subtract(features, self.centre, dtype=np.float32) @ self._matrix.T).astype(float)

    def slopes(self, whitened: Floats) -> Floats:
        """Rows of slopes on whitened points, as slopes on centred features."""
        return whitened @ self._matrix


class Space:
    """Works' mean features, each view whitened. Only the works `seen` have had a part in that."""

    def __init__(self, means: np.ndarray, whitenings: Sequence[Whitening], seen: NDArray[np.bool_]) -> None:
        self.means, self.whitenings = means, whitenings
        views = np.hsplit(means, len(whitenings))
        self.points = [each.points(view) for each, view in zip(whitenings, views, strict=True)]
        self._squares = [np.einsum("ij,ij->i", each, each)[seen].mean() for each in self.points]

    def probes(
        self,
        views: Sequence[int],
        positive: NDArray[np.bool_],
        ridge: float,
        folds: Sequence[NDArray[np.bool_]],
        among: NDArray[np.bool_] | slice = slice(None),
    ) -> Floats:
        """As `leave_out_ridge` on the works `among`: slopes on the features of these views, and last an intercept."""
        size = math.sqrt(sum(self._squares[view] for view in views) + 1e-12)
        points = np.hstack([self.points[view][among] for view in views])
        points /= size
        # Against one rival of many, most folds leave out nothing, and are fitted once.
        distinct = {fold[among].tobytes(): fold[among] for fold in folds}
        places = {key: place for place, key in enumerate(distinct)}
        slopes, intercepts = leave_out_ridge(points, positive[..., among], ridge, [*distinct.values()])
        whitenings, flat = (
            [self.whitenings[view] for view in views],
            slopes.reshape(-1, slopes.shape[-1]) / size,
        )
        parts = zip(whitenings, np.hsplit(flat, len(views)), strict=True)
        slopes = np.hstack([each.slopes(part) for each, part in parts]).reshape(slopes.shape)
        intercepts -= slopes @ np.concatenate([each.centre for each in whitenings])
        fitted = np.concatenate([slopes, intercepts[..., None]], axis=-1)
        return fitted[[places[fold[among].tobytes()] for fold in folds]]


def leave_out_ridge(
    points: Floats, positive: NDArray[np.bool_], ridge: float, folds: Sequence[NDArray[np.bool_]]
) -> tuple[Floats, Floats]:
    """Slopes (folds, features) and intercepts that send positive points towards 1 and the rest towards -1.

    Each fold marks the rows that it leaves out, and must keep some of each side. By Woodbury's identity the
    result is that of a fit to which those rows were never given. If `positive` has several labellings
    (labellings, points), the results have that axis after the folds'.
    """
    count, unseen, ours = len(points), np.array(folds), np.atleast_2d(positive)
    labels, rows = np.where(ours, 1.0, -1.0), np.column_stack([points, np.full(count, FREE)])
    # The matrix that turns labels into residuals is too large to hold. It is identity × I + sign × root.T @ root.
    if count < rows.shape[1]:
        identity, sign, root = 0, ridge, _inverse_root(rows @ rows.T, ridge)
    else:
        identity, sign, root = 1, -1, _inverse_root(rows.T @ rows, ridge) @ rows.T
    residuals = identity * labels + sign * (labels @ root.T @ root)
    diagonal = identity + sign * np.einsum("ij,ij->j", root, root)
    left = np.flatnonzero(unseen.any(axis=0))
    lines = sign * root[:, left].T @ root
    lines[np.arange(len(left)), left] += identity

    slopes = np.zeros((len(unseen), len(ours), points.shape[1]))
    intercepts, sizes = np.zeros(slopes.shape[:2]), unseen.sum(axis=1)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for some in np.array_split(alike, min(math.ceil(len(alike) * labels.size / AT_ONCE), len(alike))):
            out, kept = np.nonzero(unseen[some])[1].reshape(len(some), size), ~unseen[some, None]
            own = lines[np.searchsorted(left, out)]  # (folds, rows left out, points)
            update = np.linalg.inv(np.take_along_axis(own, out[:, None], axis=2)) @ own
            residual = (residuals - residuals[:, out].swapaxes(0, 1) @ update) * kept
            leverage = np.where(kept, diagonal - (update * own).sum(axis=1, keepdims=True), 1)
            fitted, held_out = labels - residual, labels - residual / leverage
            first, second = (side / side.sum(axis=2, keepdims=True) for side in (ours & kept, ~ours & kept))
            gain = 2 / np.maximum(np.vecdot(fitted, first - second), 0.1)  # undoes the ridge's shrinking
            duals = gain[..., None] * residual / ridge
            slopes[some] = (duals.reshape(-1, count) @ points).reshape(*gain.shape, -1)
            # The fit leans to the larger side, so zero is put midway between the sides as they score when held out.
            intercepts[some] = FREE**2 * duals.sum(axis=2) - gain * np.vecdot(held_out, first + second) / 2
    shape = len(unseen), *positive.shape[:-1]
    return slopes.reshape(*shape, -1), intercepts.reshape(shape)
