"""Ridge regression on whitened features, with any works left out in closed form."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dpotri

STEADYING = 0.1  # of a feature's variance within pictures, added to that between few works
CAMERA = 4  # how much more a photograph's departure counts than a passage's of the same size
FREE = 100  # the value of a constant feature, so large that the intercept goes unpenalised
MOST_SUBJECTS = 48  # works from which the covariance within pictures is learned; more add only time
Floats = NDArray[np.float64]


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
        self.centre = means.mean(axis=0, dtype=float)
        self._spread = np.sqrt(variance + 0.01 * variance.mean() + 1e-12)  # a constant channel has no scale
        cameras = retakes * (CAMERA / math.sqrt(len(retakes) or 1))
        within = np.vstack([within, cameras], dtype=np.float32)
        within /= self._spread
        covariance = within.T @ within
        covariance[np.diag_indices_from(covariance)] += shrinkage
        self._root = cholesky(covariance, lower=True, check_finite=False).astype(float)

    def points(self, features: np.ndarray) -> Floats:
        """Rows of features, centred and whitened."""
        return solve_triangular(
            self._root, ((features - self.centre) / self._spread).T, lower=True, check_finite=False
        ).T

    def slopes(self, whitened: Floats) -> Floats:
        """Rows of slopes on whitened points, as slopes on centred features."""
        return (
            solve_triangular(self._root, whitened.T, lower=True, trans="T", check_finite=False).T
            / self._spread
        )


class Space:
    """Works' mean features, each view whitened. Only the works `seen` have had a part in that."""

    def __init__(self, means: np.ndarray, whitenings: Sequence[Whitening], seen: NDArray[np.bool_]) -> None:
        self.means, self.whitenings, self._seen = means, whitenings, seen
        views = np.hsplit(means, len(whitenings))
        self.points = [each.points(view) for each, view in zip(whitenings, views, strict=True)]

    def probes(
        self,
        views: Sequence[int],
        positive: NDArray[np.bool_],
        ridge: float,
        folds: Sequence[NDArray[np.bool_]],
        among: NDArray[np.bool_] | slice = slice(None),
    ) -> Floats:
        """As `leave_out_ridge` on the works `among`: slopes on the features of these views, and last an intercept."""
        points = np.hstack([self.points[view] for view in views])
        points /= (size := math.sqrt((points[self._seen] ** 2).sum(axis=1).mean() + 1e-12))
        slopes, intercepts = leave_out_ridge(
            points[among], positive[..., among], ridge, [f[among] for f in folds]
        )
        whitenings, flat = (
            [self.whitenings[view] for view in views],
            slopes.reshape(-1, slopes.shape[-1]) / size,
        )
        parts = zip(whitenings, np.hsplit(flat, len(views)), strict=True)
        slopes = np.hstack([each.slopes(part) for each, part in parts]).reshape(slopes.shape)
        intercepts -= slopes @ np.concatenate([each.centre for each in whitenings])
        return np.concatenate([slopes, intercepts[..., None]], axis=-1)


def _inverse(products: Floats, ridge: float) -> Floats:
    """Of a matrix of inner products, with the ridge on its diagonal."""
    products[np.diag_indices_from(products)] += ridge
    lower = np.tril(dpotri(np.linalg.cholesky(products), lower=True)[0])
    return lower + np.tril(lower, -1).T


def leave_out_ridge(
    points: Floats, positive: NDArray[np.bool_], ridge: float, folds: Sequence[NDArray[np.bool_]]
) -> tuple[Floats, Floats]:
    """Slopes (folds, features) and intercepts that send positive points towards 1 and the rest towards -1.

    Each fold marks the rows that it leaves out, and must keep some of each side. By Woodbury's identity the
    result is that of a fit to which those rows were never given. If `positive` has several labellings
    (labellings, points), the results have that axis after the folds'.
    """
    count, labels = len(points), np.where(positive, 1.0, -1.0)
    rows = np.column_stack([points, np.full(count, FREE)])
    left = np.flatnonzero(np.any(folds, axis=0))
    # Of the matrix that turns labels into residuals: its product with the labels, its diagonal, and some columns.
    if count < rows.shape[1]:
        matrix = ridge * _inverse(rows @ rows.T, ridge)
        residuals, diagonal, columns = labels @ matrix, matrix.diagonal(), matrix[:, left]
    else:  # it is I - rows @ solved, and too large to hold
        solved = _inverse(rows.T @ rows, ridge) @ rows.T
        residuals, diagonal = labels - labels @ solved.T @ rows.T, 1 - np.einsum("ij,ji->i", rows, solved)
        columns = (np.arange(count)[:, None] == left) - rows @ solved[:, left]

    duals, offsets = np.zeros((len(folds), *labels.shape)), np.zeros((len(folds), *labels.shape[:-1]))
    for number, fold in enumerate(folds):
        own, kept = columns[:, fold[left]], ~fold
        update = np.linalg.solve(own[fold], own[kept].T)
        residual, ours = residuals[..., kept] - residuals[..., fold] @ update, positive[..., kept]
        fitted = labels[..., kept] - residual
        held_out = labels[..., kept] - residual / (diagonal[kept] - (update.T * own[kept]).sum(axis=1))
        gap = fitted.mean(axis=-1, where=ours) - fitted.mean(axis=-1, where=~ours)
        gain = 2 / np.maximum(gap, 0.1)  # undoes the ridge's shrinking
        duals[number][..., kept] = gain[..., None] * residual / ridge
        # The fit leans to the larger side, so zero is put midway between the sides as they score when held out.
        offsets[number] = (
            gain * (held_out.mean(axis=-1, where=ours) + held_out.mean(axis=-1, where=~ours)) / 2
        )
    slopes = (duals.reshape(-1, count) @ points).reshape(*offsets.shape, -1)
    return slopes, FREE**2 * duals.sum(axis=-1) - offsets
