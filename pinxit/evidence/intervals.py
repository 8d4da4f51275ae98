"""95% intervals that include the luck of the reference set and of training.

Models fitted on random halves of the reference works differ from each other about as much as models
fitted on fresh reference sets of the full size would: halving doubles the variance, and drawing the halves
from one set halves it again. Each half has its own seed, so the luck of training counts once, where a
jackknife would multiply it by the number of works. Each model gives a whole score, so it does not matter
how the patches overlap.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

BORROWED = 4  # degrees of freedom that the other works lend to a variance resting on few halves


def margin(by_half: Sequence[float], pairs: int, usual_variance: float, smaller_side: int) -> float:
    """Half the width of the interval round one score.

    `by_half` are its scores by the half models, which come from so many `pairs` of opposite halves: a pair gives
    one degree of freedom. `usual_variance` is the mean variance of such scores over the other reference works, and
    `smaller_side` is the number of works on the side that has fewer.
    """
    if len(by_half) < 2:
        return 1.0
    variance = (pairs * np.var(by_half, ddof=1) + BORROWED * usual_variance) / (pairs + BORROWED)
    # The variance is itself unsure, for want of halves and for want of works.
    freedom = 1 / (1 / (pairs + BORROWED) + 1 / (2 * max(smaller_side - 1, 1)))
    return float(stdtrit(freedom, 0.975) * np.sqrt(variance))


def paper_margin(probabilities: Sequence[float]) -> float:
    """The Veronese paper's: as if patches were independent, and the reference works the only ones possible."""
    if len(probabilities) < 2:
        return 1.0
    return float(1.96 * np.std(probabilities, ddof=1) / np.sqrt(len(probabilities)))
