"""A linear SVM with Platt's probabilities, calibrated on works that it has not seen.

`SVC(probability=True)` splits rows at random, so it would calibrate on copies of its own training pictures.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.svm import SVC

CALIBRATION_FOLDS = 5
LEAST_SLOPE = 0.1  # a few works may by chance calibrate to a slope that would turn the SVM round


def fit_svm(
    views: NDArray[np.float32],
    autograph: NDArray[np.bool_],
    works: NDArray[np.intp],
    weights: NDArray[np.float64],
    cost: float,
    seed: int,
) -> NDArray[np.float32]:
    """Coefficients and then the intercept (d + 1,) of the log odds of autograph.

    `views` (photographs, views, d) has each photograph's own features and then its copies'. The other
    arrays have a value for each photograph, and `works` counts from 0.
    """
    each, count = views.shape[1], works.max() + 1
    rows, labels = views.reshape(-1, views.shape[2]), autograph.repeat(each)
    centre = weights.astype(np.float32) @ views.mean(axis=1)
    rows = rows - centre
    kernel = (rows @ rows.T).astype(np.float64)  # once, for every fold

    def solve(chosen: NDArray[np.bool_]) -> tuple[NDArray[np.float64], float]:
        """A coefficient for every row, and the intercept."""
        used, share = np.flatnonzero(chosen.repeat(each)), weights * chosen
        share /= np.where(autograph, share[autograph].sum(), share[~autograph].sum())
        svm = SVC(C=cost, kernel="precomputed")
        svm.fit(kernel[np.ix_(used, used)], labels[used], share.repeat(each)[used] * count / 2)
        dual = np.zeros(len(rows))
        dual[used[svm.support_]] = svm.dual_coef_[0]
        return dual, svm.intercept_[0]

    dual, intercept = solve(np.ones(len(views), bool))
    sides = [np.unique(works[side]) for side in (autograph, ~autograph)]
    # With one work on a side none can be held out. Platt's targets then keep the scores modest.
    margins = kernel[::each] @ dual + intercept
    if (folds := min(CALIBRATION_FOLDS, *map(len, sides))) > 1:
        rng, fold_of = np.random.default_rng(seed), np.zeros(count, int)
        for side in sides:
            fold_of[rng.permutation(side)] = np.arange(len(side)) % folds
        for fold in range(folds):
            held = fold_of[works] == fold
            fold_dual, fold_intercept = solve(~held)
            margins[held] = kernel[::each][held] @ fold_dual + fold_intercept

    targets = np.where(autograph, (len(sides[0]) + 1) / (len(sides[0]) + 2), 1 / (len(sides[1]) + 2))
    slope, offset = _platt(margins, targets, weights)
    direction = dual.astype(np.float32) @ rows
    return np.append(slope * direction, slope * (intercept - direction @ centre) + offset).astype(np.float32)


def _platt(
    margins: NDArray[np.float64], targets: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The slope and offset that turn margins into log odds."""
    design = np.column_stack([margins, np.ones(len(margins))])

    def loss(line: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds = design @ line
        likelihood = targets * log_expit(odds) + (1 - targets) * log_expit(-odds)
        return -weights @ likelihood, (weights * (expit(odds) - targets)) @ design

    return minimize(loss, [1.0, 0.0], jac=True, bounds=[(LEAST_SLOPE, None), (None, None)]).x
