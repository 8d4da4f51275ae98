"""The tests that a verdict must pass. Each looks only at the other reference works' held-out scores."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from pinxit.evidence.metrics import MIDPOINT
from pinxit.wording.names import counted

SIDES = {True: "autograph", False: "comparative"}
FEWEST_OPPOSED = 9  # a work of their own kind lies beyond all nine of them one time in ten
RISK = 0.05  # the same chance, once there are works enough to measure it
FEWEST_ALLIED = 4  # without one of three, no result could beat chance
CLEARANCE = 0.65  # of the interval's half-width: nine reference sets in ten keep such a score on its side
CHANCE = 0.01  # that a method which knows nothing passes for one that does


def passable(opposed: int) -> float:
    """How many of the other side's works may score as far out as a work does, and it still be decided.

    A work counts by the share of its photographs or passages that do, so "none" is under half of one.
    """
    return max(RISK * (opposed + 1) - 1, 0.49)


def works_lacking(side: bool, allied: int, opposed: int) -> str:
    """What must be added before any work can be placed on one side: "3 more comparative works", or ""."""
    lacking = {side: FEWEST_ALLIED - allied, not side: FEWEST_OPPOSED - opposed}
    return " and ".join(
        counted(count, f"more {SIDES[of]} work") for of, count in lacking.items() if count > 0
    )


def beats_chance(autograph: NDArray[np.bool_], scores: NDArray[np.float64]) -> bool:
    """Even without the work of either side that helps most: in a small study, one lucky work can pass a method."""
    if min(autograph.sum(), (~autograph).sum()) < 2:
        return False
    best = np.where(autograph, scores, -np.inf).argmax(), np.where(autograph, np.inf, scores).argmin()
    return all(_is_significant(np.delete(autograph, work), np.delete(scores, work)) for work in best)


def _is_significant(autograph: NDArray[np.bool_], scores: NDArray[np.float64]) -> bool:
    """Mann and Whitney's test, one-sided."""
    from scipy.stats import mannwhitneyu

    test = mannwhitneyu(scores[autograph], scores[~autograph], False, "greater", method="asymptotic")
    return bool(test.pvalue <= CHANCE)


def against_metadata(
    autograph: NDArray[np.bool_], scores: NDArray[np.float64], propensities: NDArray[np.float64]
) -> tuple[int, int, bool]:
    """Of the works whose metadata is no help: how many the method gets right, how many, and whether that will do.

    It must do better on them than a coin would nine times in ten, and get right most of those whose
    metadata points the wrong way.
    """
    right, help_given = (
        (scores >= MIDPOINT) == autograph,
        np.where(autograph, 1, -1) * (propensities - MIDPOINT),
    )
    unhelped, misled = right[help_given <= 0], right[help_given < 0]
    beats_a_coin = unhelped.any() and bdtrc(unhelped.sum() - 1, len(unhelped), 0.5) <= 0.1
    return int(unhelped.sum()), len(unhelped), bool(beats_a_coin and 2 * misled.sum() > len(misled))
