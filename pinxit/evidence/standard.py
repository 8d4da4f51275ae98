"""Where a score stands among the reference works' held-out scores, and whether that places it on a side."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pinxit.evidence import rules
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.rules import SIDES
from pinxit.wording.names import counted


@dataclass(frozen=True)
class ReferenceDistribution:
    scores: NDArray[np.float64]  # a row for each work: its photographs or its passages, padded with NaN
    autograph: NDArray[np.bool_]

    def _lower(self, score: float) -> NDArray[np.float64]:
        """For each work, the share of its photographs or passages that score lower."""
        return (self.scores < score).sum(axis=1) / (~np.isnan(self.scores)).sum(axis=1)

    def standing(self, score: float, of_passages: bool) -> str:
        theirs, ours = (
            f"{lower.sum():.0f} of {counted(len(lower), f'{SIDES[side]} work')}"
            for side in (False, True)
            for lower in [self._lower(score)[self.autograph == side]]
        )
        return f"It scores higher than {'passages of its size in ' * of_passages}{theirs}, and than {ours}."

    def objection(self, score: float, margin: float) -> str:
        """The first reason why a score with this half-width of interval decides nothing, if there is one."""
        ours, distance = score >= MIDPOINT, abs(score - MIDPOINT)
        allied, opposed = self.autograph == ours, self.autograph != ours
        as_far_out = 1 - self._lower(score) if ours else self._lower(score)
        if wanted := rules.works_lacking(ours, allied.sum(), opposed.sum()):
            return f"The reference works are too few: this verdict needs at least {wanted}."
        if not rules.beats_chance(self.autograph, np.nanmean(self.scores, axis=1)):
            return (
                "The reference works that it is judged against are not told apart clearly better than chance."
            )
        if as_far_out[opposed].sum() > rules.passable(opposed.sum()):
            return f"Too many {SIDES[not ours]} works score as {'high' if ours else 'low'} as this."
        if distance <= rules.CLEARANCE * margin:
            return "It is too near 0.5: other reference works could well put it on the other side."
        if distance < np.nanmin(np.abs(self.scores[allied] - MIDPOINT)) / 2:
            return (
                "It scores between the two sides, where no reference work does. It may be by several hands."
            )
        return ""
