"""The reference works' held-out scores, as the standard against which any photograph is judged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pinxit.evidence import rules
from pinxit.evidence.intervals import margin, paper_margin
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.novelty import NoveltyTest
from pinxit.evidence.predictions import WHOLE, Predictions, passage_scores
from pinxit.evidence.splits import Labels, Split, held_out_from
from pinxit.evidence.standard import ReferenceDistribution
from pinxit.geometry import Size
from pinxit.wording.caveat import PAPER
from pinxit.wording.names import counted

Verdict = Literal["consistent", "inconsistent", "inconclusive"]
UNLIKE = (
    "It is less like the autograph works than they are like each other, so its score cannot speak for it."
)
COPY = "It repeats the design of an autograph work, and a copy can score high for its design alone."


@dataclass(frozen=True)
class Query:
    """A photograph to be judged. It has no label."""

    work: str
    predictions: Predictions
    group: frozenset[str] = frozenset()  # the reference works that it shows or copies
    propensity: float | None = None  # towards autograph, from metadata alone; None without a confound
    is_copy: bool = False  # of an autograph work's design
    misfit: str = ""  # why the references cannot judge a photograph of its kind


@dataclass(frozen=True)
class Judgement:
    score: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    reasons: tuple[str, ...]  # why it is inconclusive
    standing: str = ""

    def withheld(self, reason: str) -> "Judgement":
        return replace(self, verdict="inconclusive", reasons=(*self.reasons, reason))


def unscored(reason: str) -> Judgement:
    return Judgement(None, None, None, "inconclusive", (reason,))


class CalibrationSet:
    def __init__(
        self, references: Sequence[Query], labels: Labels, splits: Sequence[Split], paper: bool = False
    ) -> None:
        by_work: dict[str, list[Query]] = defaultdict(list)
        for query in references:
            by_work[query.work].append(query)
        self.works, self._photographs = list(by_work), list(by_work.values())
        self.autograph = np.array([labels[work] for work in self.works])
        self._splits, self._paper = splits, paper
        self._halves = [split.name for split in splits if split.kind == "half"]
        self._by_size: dict[Size | None, NDArray[np.float64]] = {}

        self.scores = np.nanmean(self._held_out(None), axis=1)
        self._propensities = np.array(
            [
                np.mean([MIDPOINT if s.propensity is None else s.propensity for s in work])
                for work in self._photographs
            ]
        )
        self._variances = np.array([self._variance(work[0].predictions) for work in self._photographs])
        descriptors = [
            np.mean([s.predictions.descriptor for s in work], axis=0) for work in self._photographs
        ]
        self._novelty = NoveltyTest(np.array(descriptors), self.autograph)

    def judge(self, query: Query, region: str = WHOLE) -> Judgement:
        part = query.predictions.parts[region]
        if not part.scores:
            return unscored("This region is too small to judge, or lies outside what this method looks at.")
        return self._judge(query, region, query.predictions.score(region), self._without(query.group))

    def is_unlike(self, query: Query) -> bool:
        """A work that is merely on the comparative side is no stranger to the study."""
        ours = query.predictions.score() >= MIDPOINT
        return self._novelty.is_unlike(query.predictions.descriptor, self._without(query.group), not ours)

    def pivotal(self, query: Query) -> dict[frozenset[str], Verdict]:
        """The folds without whose works the verdict would be another, and what it would be."""
        verdict, scores = self.judge(query).verdict, query.predictions.parts[WHOLE].scores
        others = {
            split.unseen - query.group: self._judge(
                query, WHOLE, scores[split.name], self._without(split.unseen)
            ).verdict
            for split in held_out_from(self._splits, query.group)
            if split.kind == "fold" and split.name != query.predictions.scorer
        }
        return {works: other for works, other in others.items() if other != verdict}

    def _without(self, works: frozenset[str]) -> NDArray[np.bool_]:
        return np.array([work not in works for work in self.works])

    def _by_half(self, predictions: Predictions, region: str = WHOLE) -> list[float]:
        scores = predictions.parts[region].scores
        return [scores[name] for name in self._halves if name in scores]

    def _variance(self, predictions: Predictions) -> float:
        return float(np.var(by_half, ddof=1)) if len(by_half := self._by_half(predictions)) > 1 else 0.0

    def _held_out(self, size: Size | None) -> NDArray[np.float64]:
        """Held-out scores of whole photographs, or of passages of one size: a row a work, padded with NaN."""
        if size not in self._by_size:
            rows = [
                [
                    x
                    for s in work
                    for x in (passage_scores(s.predictions, size) if size else [s.predictions.score()])
                ]
                for work in self._photographs
            ]
            widest = max(1, *map(len, rows))
            self._by_size[size] = np.array([row + [np.nan] * (widest - len(row)) for row in rows])
        return self._by_size[size]

    def _margin(self, predictions: Predictions, region: str, present: NDArray[np.bool_]) -> float:
        if self._paper:
            return paper_margin(predictions.within(region))
        smaller_side = min(self.autograph[present].sum(), (~self.autograph[present]).sum())
        return margin(self._by_half(predictions, region), self._variances[present].mean(), smaller_side)

    def _judge(self, query: Query, region: str, score: float, present: NDArray[np.bool_]) -> Judgement:
        part, ours = query.predictions.parts[region], score >= MIDPOINT
        reach = self._margin(query.predictions, region, present)
        scores = self._held_out(part.box.size if region else None)
        present = present & ~np.isnan(scores[:, 0])
        distribution = ReferenceDistribution(scores[present], self.autograph[present])
        if region and part.is_too_small:
            reasons = ["This region is too small to judge."]
        elif self._paper:
            reasons = [PAPER]
        elif query.misfit:
            reasons = [query.misfit]
        else:
            reasons = [
                distribution.objection(score, reach) or self._confounded(query.propensity, ours, present)
            ]
        if ours:
            # A second hand elsewhere in the work says nothing against this region.
            unlike = self._novelty.is_unlike(query.predictions.descriptor, present, but_for_hand=bool(region))
            reasons += [UNLIKE * unlike, COPY * query.is_copy, part.veto]
        verdict: Verdict = "inconclusive" if any(reasons) else "consistent" if ours else "inconsistent"
        interval = max(score - reach, 0.0), min(score + reach, 1.0)
        return Judgement(
            score,
            *interval,
            verdict,
            tuple(filter(None, reasons)),
            distribution.standing(score, bool(region)),
        )

    def _confounded(self, propensity: float | None, ours: bool, present: NDArray[np.bool_]) -> str:
        if propensity is None or (propensity < MIDPOINT if ours else propensity > MIDPOINT):
            return ""  # metadata could not have made this verdict
        right, count, stands = rules.against_metadata(
            self.autograph[present], self.scores[present], self._propensities[present]
        )
        if stands:
            return ""
        return (
            "How the photographs were made could alone explain this score, and the method gets right only "
            f"{right} of {counted(count, 'reference work')} "
            "whose files do not point the right way."
        )
