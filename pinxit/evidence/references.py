"""The reference works' held-out predictions, as arrays with a row for each work."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from pinxit.evidence.judgement import Query
from pinxit.evidence.likelihood import TwoSides
from pinxit.evidence.predictions import ALL, Predictions
from pinxit.evidence.rivals import Contrast, Rival, plan_contrasts
from pinxit.evidence.splits import shuffled

LEVELLED = "levelled"  # the alteration that saves photographs of both sides alike
Mask = NDArray[np.bool_]


class References:
    """`rivals` has an entry for each comparative work; the others are autograph."""

    def __init__(self, queries: Sequence[Query], rivals: Mapping[str, Rival]) -> None:
        by_work: dict[str, list[Predictions]] = defaultdict(list)
        for query in queries:
            by_work[query.work].append(query.predictions)
        self.works = shuffled(by_work)
        self.photographs = [by_work[work] for work in self.works]
        self.rivals = {work: rivals[work] for work in self.works if work in rivals}
        self._rows = {work: row for row, work in enumerate(self.works)}
        self._counts = Counter(self.rivals.values())
        self.autograph = ~self.among(self.rivals)
        self.circle = self.among(work for work, rival in self.rivals.items() if rival.in_circle)
        self.against = {ALL: ~self.autograph} | {
            each.name: self.among(work for work, rival in self.rivals.items() if each.has(rival))
            for each in plan_contrasts(self._counts, spare=True)
        }
        self.outputs = {
            name: np.array([np.mean([each.output(name) for each in work]) for work in self.photographs])
            for name in self.against
        }
        self.levelled = np.array(
            [
                next((each.output(alteration=LEVELLED) for each in work if LEVELLED in each.altered), np.nan)
                for work in self.photographs
            ]
        )
        self.descriptors = self.mean("descriptor")
        self._passages, self._rivals_of = cache(self._passage_moments), cache(self._rivals_described)
        # To most works' verdicts, most contrasts bring the same sides.
        self._sides = lru_cache(64)(self._sides_without)

    def mean(self, array: str) -> np.ndarray:
        """One of the predictions' arrays, averaged over each work's photographs."""
        return np.array([np.mean([each.arrays[array] for each in work], axis=0) for work in self.photographs])

    def contrasts(self, present: Mask) -> dict[str, Contrast]:
        """Those that the works `present` call for, by name."""
        absent = Counter(self.rivals[self.works[row]] for row in np.flatnonzero(~present & ~self.autograph))
        return {
            each.name: each for each in plan_contrasts(self._counts - absent) if each.name in self.against
        }

    def among(self, works: Iterable[str]) -> Mask:
        mask = np.zeros(len(self.works), bool)
        mask[[self._rows[work] for work in works if work in self._rows]] = True
        return mask

    def _rivals_described(self, contrast: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows of a contrast's comparative works, their descriptors, and half those descriptors' squares."""
        rows = np.flatnonzero(self.against[contrast])
        descriptors = self.descriptors[rows]
        return rows, descriptors, np.vecdot(descriptors, descriptors) / 2

    def closest_rival(self, contrast: str, present: Mask, descriptor: np.ndarray) -> str:
        """The name of the rival who has the nearest work, among a contrast's that are `present`."""
        rows, descriptors, halves = self._rivals_of(contrast)
        apart = np.where(present[rows], halves - descriptors @ descriptor, np.inf)
        return self.rivals[self.works[rows[apart.argmin()]]].name

    def _passage_moments(self, contrast: str, share: float) -> np.ndarray:
        """Each work's mean and variance over its passages of one size. NaN for a work that has none."""
        moments = np.full((2, len(self.works)), np.nan)
        for row, (first, *_) in enumerate(self.photographs):
            column = first.contrasts.index(contrast) if contrast in first.contrasts else 0
            if len(outputs := first.arrays["outputs"][first.passages_like(share), column]):
                moments[:, row] = outputs.mean(), outputs.var()
        return moments

    def sides(self, contrast: str, present: Mask, share: float | None = None) -> TwoSides | None:
        """The outputs of the works `present`, or of their passages of a size. None if a side has no work."""
        absent = np.flatnonzero(~present & (self.autograph | self.against[contrast]))
        # A share is taken to two figures, so that regions of about one size share the work.
        return self._sides(contrast, tuple(absent.tolist()), share and float(f"{share:.2g}"))

    def _sides_without(self, contrast: str, absent: tuple[int, ...], share: float | None) -> TwoSides | None:
        means, within = (self.outputs[contrast], None) if share is None else self._passages(contrast, share)
        present = ~np.isnan(means)
        present[list(absent)] = False
        ours, theirs = self.autograph & present, self.against[contrast] & present
        if not (ours.any() and theirs.any()):
            return None
        return TwoSides(
            means[ours], means[theirs], None if within is None else np.r_[within[ours], within[theirs]]
        )
