"""Whether something other than the hand, which also tells the sides apart, could explain a method's success."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from pinxit.evidence.splits import shuffled

MOST_LEVELLED = 6  # works a side
AUDITED = 1000  # works, summed over the searches that each leave some out
FEWEST_BATCHES = 4
KEPT_GAP = 0.7  # of that between the sides, once their photographs are levelled, for encoding to be ruled out


@dataclass(frozen=True, eq=False)
class Confound:
    """A clue that tells the autograph works from the other painters', or from the circle's."""

    kind: Literal["confound", "subject"]  # of its finding
    cause: str  # in words: "pixel size"
    accuracy: float  # balanced, each work held out
    in_circle: bool
    is_encoding: bool  # so that saving every photograph alike removes it
    propensity: dict[str, float]  # by work: log odds of autograph, from the clue alone


@dataclass(frozen=True)
class Confounds:
    """Those of the whole study; and those found without each batch of reference works, by which these are judged."""

    overall: list[Confound] = field(default_factory=list)
    without: list[tuple[list[str], list[Confound]]] = field(default_factory=list)

    @classmethod
    def found(cls, find: Callable[[Container[str]], list[Confound]], works: Iterable[str]) -> "Confounds":
        """`find` searches among all the works but those that it is given. In a small study each is left out alone."""
        order = shuffled(works)
        count = min(len(order), max(AUDITED // len(order), FEWEST_BATCHES))
        return cls(find(()), [(batch := order[start::count], find({*batch})) for start in range(count)])

    def judging(self, work: str) -> list[Confound]:
        """Those to which a work's own label has added nothing."""
        return self._by_work.get(work, self.overall)

    @cached_property
    def _by_work(self) -> dict[str, list[Confound]]:
        return {work: found for batch, found in self.without for work in batch}

    @property
    def every(self) -> list[Confound]:
        return [*self.overall, *(each for _, found in self.without for each in found)]


def right_without_help(autograph: NDArray[np.bool_], outputs: np.ndarray, propensities: np.ndarray) -> bool:
    """Whether a method holds up on the works for which a clue is no help. All three are by work; two are log odds.

    It must do better on them than a coin would nine times in ten, and get right most of those that the clue misleads.
    """
    right, help_given = (outputs >= 0) == autograph, np.where(autograph, propensities, -propensities)
    unhelped, misled = right[help_given <= 0], right[help_given < 0]
    beats_a_coin = unhelped.any() and bdtrc(unhelped.sum() - 1, len(unhelped), 0.5) <= 0.1
    return bool(beats_a_coin and (not len(misled) or 2 * misled.sum() > len(misled)))


def gap_kept(autograph: NDArray[np.bool_], outputs: np.ndarray, levelled: np.ndarray) -> float:
    """The share of the gap between the sides that is left when they are saved alike. NaN marks works not tried."""
    ours, theirs = (
        np.flatnonzero(side & ~np.isnan(levelled))[:MOST_LEVELLED] for side in (autograph, ~autograph)
    )
    if min(len(ours), len(theirs)) < 2:
        return 0
    before, after = (each[ours].mean() - each[theirs].mean() for each in (outputs, levelled))
    return float(after / before) if before > 0 else 0
