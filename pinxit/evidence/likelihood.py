"""Score-based likelihood ratios: how much likelier a model's output is if a work is the artist's than if a rival's."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr

from pinxit.methods.method import Prior

THRESHOLD = 10  # the ratio, either way, at which there is a verdict
MOST_BY_CHANCE = 5  # the ratio from works that are not told apart clearly better than by chance
MANY = 100  # works a side, by which a study has ceased to lean on the prior
SIGNIFICANCE = 0.05
# Held-out scores share their training works. On noise, the gap between the sides then varies 2 to 2.5 times as much
# as it would between independent scores.
DEPENDENCE = 2.5
Floats = NDArray[np.float64]


def _resolution(prior: Prior) -> int:
    """What an unseen tail counts for is one work in this many: half a work where a prior vouches for its shape."""
    return 2 if prior.gap_weight else 1


def fewest_works(prior: Prior) -> int:
    """How many works a side must have before a verdict can go against it."""
    return math.ceil((THRESHOLD - 1) / _resolution(prior))


@dataclass(frozen=True)
class TwoSides:
    """Held-out outputs, in log odds, of the autograph works and of a rival's, as two normals of one variance.

    For a region each is a work's mean over its passages, and `within` has their variances: `ours`' first.
    """

    ours: Floats
    theirs: Floats
    within: Floats | None = None

    @cached_property
    def gap(self) -> float:
        return float(self.ours.mean() - self.theirs.mean())

    @cached_property
    def freedom(self) -> int:
        return len(self.ours) + len(self.theirs) - 2

    @cached_property
    def between(self) -> float:
        """The pooled variance among the works of one side."""
        squares = len(self.ours) * self.ours.var() + len(self.theirs) * self.theirs.var()
        return float(squares / max(self.freedom, 1)) + 1e-9

    @cached_property
    def variance(self) -> float:
        return self.between + (0 if self.within is None else float(self.within.mean()))

    @cached_property
    def beats_chance(self) -> bool:
        """Student's one-sided t-test, allowing for the dependence among held-out scores."""
        error = math.sqrt(DEPENDENCE * self.between * (1 / len(self.ours) + 1 / len(self.theirs)))
        return self.freedom > 1 and bool(stdtr(self.freedom, -self.gap / error) <= SIGNIFICANCE)

    @cached_property
    def midpoint(self) -> float:
        return float(self.ours.mean() + self.theirs.mean()) / 2

    def slope(self, prior: Prior) -> float:
        """Of the log ratio on the output. Few works lean on the prior, and are trusted less."""
        works = 2 / (1 / len(self.ours) + 1 / len(self.theirs))
        lean = max(1 - works / MANY, 0)
        gap_weight, variance_weight = lean * prior.gap_weight, lean * prior.variance_weight
        gap = (works * self.gap + gap_weight * prior.gap) / (works + gap_weight)
        squares = self.freedom * self.variance + variance_weight * prior.variance
        variance = squares / max(self.freedom + variance_weight, 1e-9)
        return works / (works + lean * prior.doubt) * max(gap, 0) / variance if variance else 0

    def higher(self, output: float) -> tuple[float, float]:
        """How many of our works, and of theirs, have a higher output. A work counts by its share of passages."""
        spread = 1e-9 if self.within is None else np.sqrt(self.within) + 1e-9
        shares = ndtr((np.concatenate([self.ours, self.theirs]) - output) / spread)
        return float(shares[: len(self.ours)].sum()), float(shares[len(self.ours) :].sum())

    def ratio(self, output: float, prior: Prior) -> float:
        """The likelihood ratio for the artist, bounded by what so many works can show (Vergeer et al., 2016).

        It cannot exceed the inverse of the share of the other side's works that lie as far out.
        """
        log_ratio, (ours, theirs) = self.slope(prior) * (output - self.midpoint), self.higher(output)
        count, beyond = (
            (len(self.theirs), theirs) if log_ratio > 0 else (len(self.ours), len(self.ours) - ours)
        )
        bound = (_resolution(prior) * count + 1) / (_resolution(prior) * beyond + 1)
        if not self.beats_chance:
            bound = min(bound, MOST_BY_CHANCE)
        size = bound if abs(log_ratio) > math.log(bound) else math.exp(abs(log_ratio))
        return size if log_ratio > 0 else 1 / size
