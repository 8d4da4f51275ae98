"""For a referee: how well the sides are told apart by colour alone, and by pictures too blurred to show a stroke."""

import numpy as np

from pinxit.evidence.references import References
from pinxit.evidence.splits import Split
from pinxit.methods.dense_probe.probe import leave_out_ridge

RIDGE = 0.3
BATCHES = 4  # of folds, each standardised by the works that none of its folds leaves out


def baseline_accuracy(references: References, array: str, splits: list[Split]) -> float:
    """The held-out accuracy of ridge regression on one of the predictions' arrays, over the study's own folds."""
    folds = [references.among(split.unseen) for split in splits if split.kind == "fold"]
    features, autograph, right = references.mean(array).astype(float), references.autograph, []
    for start in range(min(BATCHES, len(folds))):
        batch = folds[start::BATCHES]
        seen = features[~np.any(batch, axis=0)]
        points = (
            (features - seen.mean(axis=0))
            / (seen.std(axis=0) + 0.01 * seen.std() + 1e-9)
            / features.shape[1] ** 0.5
        )
        for fold, slope, intercept in zip(
            batch, *leave_out_ridge(points, autograph, RIDGE, batch), strict=True
        ):
            right += ((points[fold] @ slope + intercept >= 0) == autograph[fold]).tolist()
    return float(np.mean(right))
