"""How well held-out scores tell autograph from comparative. Shares run from 0 to 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pinxit.evidence.likelihood import DEPENDENCE

MIDPOINT = 0.5  # a score from here up is on the artist's side


def from_confusion(counts: ArrayLike) -> dict[str, np.ndarray]:
    """The papers' metrics from counts (TP, FN, FP, TN), along the last axis. NaN where undefined."""
    tp, fn, fp, tn = np.moveaxis(np.asarray(counts, float), -1, 0)
    total = tp + fn + fp + tn
    with np.errstate(invalid="ignore", divide="ignore"):
        sensitivity, specificity, accuracy = tp / (tp + fn), tn / (tn + fp), (tp + tn) / total
        chance = ((tp + fn) * (tp + fp) + (tn + fp) * (tn + fn)) / total**2
        return {
            "accuracy": accuracy,
            "precision": tp / (tp + fp),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "g_mean": np.sqrt(sensitivity * specificity),
            "kappa": (accuracy - chance) / (1 - chance),
        }


def auc(autograph: NDArray[np.bool_], scores: ArrayLike) -> float:
    """The chance that an autograph item outscores a comparative one. Importing scikit-learn's takes a second."""
    ours, theirs = np.asarray(scores)[autograph], np.sort(np.asarray(scores)[~autograph])
    below, not_above = (np.searchsorted(theirs, ours, side) for side in ("left", "right"))
    return float((below + not_above).mean() / (2 * len(theirs)))


def measure(autograph: NDArray[np.bool_], scores: ArrayLike) -> dict[str, Any]:
    called = np.asarray(scores) >= MIDPOINT
    cells = {
        "tp": autograph & called,
        "fn": autograph & ~called,
        "fp": ~autograph & called,
        "tn": ~autograph & ~called,
    }
    confusion = {name: int(cell.sum()) for name, cell in cells.items()}
    shares = from_confusion(list(confusion.values()))
    return {
        "count": len(called),
        **{name: None if np.isnan(value) else float(value) for name, value in shares.items()},
        "auc": auc(autograph, scores),
        "confusion": confusion,
    }


def guessing(confusion: Mapping[str, int]) -> float:
    """The accuracy of always naming the larger side."""
    return max(confusion["tp"] + confusion["fn"], confusion["fp"] + confusion["tn"]) / sum(confusion.values())


def measure_works(autograph: NDArray[np.bool_], scores: ArrayLike) -> dict[str, Any]:
    """With 95% intervals, which suit works but not patches. A perfect record still gets a wide one."""
    metrics = measure(autograph, scores)
    counts = np.array(list(metrics["confusion"].values()))
    plausible = from_confusion(np.random.default_rng(0).dirichlet(counts + 0.5, 10_000))  # Jeffreys' prior
    intervals = {"auc": _auc_interval(metrics["auc"], int(autograph.sum()), int((~autograph).sum()))}
    for name, draws in plausible.items():
        if (value := metrics[name]) is not None:
            low, high = np.quantile(draws, [0.025, 0.975])
            intervals[name] = [min(float(low), value), max(float(high), value)]
    return {**metrics, "intervals": intervals}


def _auc_interval(observed: float, ours: int, theirs: int) -> list[float]:
    """Every true AUC under which the observed one is no surprise, with Hanley and McNeil's variance.

    That is multiplied, most where a method knows nothing, because held-out scores are not independent.
    """
    true = np.linspace(0, 1, 2001)
    spread = 1 + ((ours + theirs) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    spread *= 1 + (DEPENDENCE - 1) * 4 * true * (1 - true)
    plausible = true[(true - observed) ** 2 <= 1.96**2 * true * (1 - true) * spread / (ours * theirs)]
    return [float(plausible.min(initial=observed)), float(plausible.max(initial=observed))]
