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
from pinxit.evidence.neighbourhood import Neighbourhood
from pinxit.evidence.reading import WHOLE, Reading, passage_scores
from pinxit.evidence.splits import Labels, Split, blind_to
from pinxit.evidence.standard import Standard
from pinxit.geometry import Size
from pinxit.naming import counted

Verdict = Literal["consistent", "inconsistent", "inconclusive"]
UNLIKE = (
    "It is less like the autograph works than they are like each other, so its score cannot speak for it."
)
COPY = "It repeats the design of an autograph work, and a copy can score high for its design alone."
PAPER = (
    "The paper's protocol flatters the held-out scores and narrows the interval, so no verdict rests on it."
)


@dataclass(frozen=True)
class Subject:
    """A photograph to be judged. It has no label."""

    work: str
    reading: Reading
    kin: frozenset[str] = frozenset()  # the reference works that it shows or copies
    leaning: float | None = None  # towards autograph, from metadata alone; None without a confound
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


class Panel:
    def __init__(
        self, references: Sequence[Subject], labels: Labels, splits: Sequence[Split], paper: bool = False
    ) -> None:
        by_work: dict[str, list[Subject]] = defaultdict(list)
        for subject in references:
            by_work[subject.work].append(subject)
        self.works, self._photographs = list(by_work), list(by_work.values())
        self.autograph = np.array([labels[work] for work in self.works])
        self._splits, self._paper = splits, paper
        self._halves = [split.name for split in splits if split.kind == "half"]
        self._by_size: dict[Size | None, NDArray[np.float64]] = {}

        self.scores = np.nanmean(self._held_out(None), axis=1)
        self._leanings = np.array(
            [
                np.mean([MIDPOINT if s.leaning is None else s.leaning for s in work])
                for work in self._photographs
            ]
        )
        self._variances = np.array([self._variance(work[0].reading) for work in self._photographs])
        descriptors = [np.mean([s.reading.descriptor for s in work], axis=0) for work in self._photographs]
        self._neighbourhood = Neighbourhood(np.array(descriptors), self.autograph)

    def judge(self, subject: Subject, region: str = WHOLE) -> Judgement:
        part = subject.reading.parts[region]
        if not part.scores:
            return unscored("This region is too small to judge, or lies outside what this method looks at.")
        return self._judge(subject, region, subject.reading.score(region), self._without(subject.kin))

    def is_unlike(self, subject: Subject) -> bool:
        """A work that is merely on the comparative side is no stranger to the study."""
        ours = subject.reading.score() >= MIDPOINT
        return self._neighbourhood.is_unlike(subject.reading.descriptor, self._without(subject.kin), not ours)

    def pivotal(self, subject: Subject) -> dict[frozenset[str], Verdict]:
        """The folds without whose works the verdict would be another, and what it would be."""
        verdict, scores = self.judge(subject).verdict, subject.reading.parts[WHOLE].scores
        others = {
            split.unseen - subject.kin: self._judge(
                subject, WHOLE, scores[split.name], self._without(split.unseen)
            ).verdict
            for split in blind_to(self._splits, subject.kin)
            if split.kind == "fold" and split.name != subject.reading.scorer
        }
        return {works: other for works, other in others.items() if other != verdict}

    def _without(self, works: frozenset[str]) -> NDArray[np.bool_]:
        return np.array([work not in works for work in self.works])

    def _by_half(self, reading: Reading, region: str = WHOLE) -> list[float]:
        scores = reading.parts[region].scores
        return [scores[name] for name in self._halves if name in scores]

    def _variance(self, reading: Reading) -> float:
        return float(np.var(by_half, ddof=1)) if len(by_half := self._by_half(reading)) > 1 else 0.0

    def _held_out(self, size: Size | None) -> NDArray[np.float64]:
        """Held-out scores of whole photographs, or of passages of one size: a row a work, padded with NaN."""
        if size not in self._by_size:
            rows = [
                [x for s in work for x in (passage_scores(s.reading, size) if size else [s.reading.score()])]
                for work in self._photographs
            ]
            widest = max(1, *map(len, rows))
            self._by_size[size] = np.array([row + [np.nan] * (widest - len(row)) for row in rows])
        return self._by_size[size]

    def _margin(self, reading: Reading, region: str, present: NDArray[np.bool_]) -> float:
        if self._paper:
            return paper_margin(reading.within(region))
        smaller_side = min(self.autograph[present].sum(), (~self.autograph[present]).sum())
        return margin(self._by_half(reading, region), self._variances[present].mean(), smaller_side)

    def _judge(self, subject: Subject, region: str, score: float, present: NDArray[np.bool_]) -> Judgement:
        part, ours = subject.reading.parts[region], score >= MIDPOINT
        reach = self._margin(subject.reading, region, present)
        scores = self._held_out(part.box.size if region else None)
        present = present & ~np.isnan(scores[:, 0])
        standard = Standard(scores[present], self.autograph[present])
        if region and part.is_too_small:
            reasons = ["This region is too small to judge."]
        elif self._paper:
            reasons = [PAPER]
        elif subject.misfit:
            reasons = [subject.misfit]
        else:
            reasons = [standard.objection(score, reach) or self._confounded(subject.leaning, ours, present)]
        if ours:
            # A second hand elsewhere in the work says nothing against this region.
            unlike = self._neighbourhood.is_unlike(
                subject.reading.descriptor, present, but_for_hand=bool(region)
            )
            reasons += [UNLIKE * unlike, COPY * subject.is_copy, part.veto]
        verdict: Verdict = "inconclusive" if any(reasons) else "consistent" if ours else "inconsistent"
        interval = max(score - reach, 0.0), min(score + reach, 1.0)
        return Judgement(
            score, *interval, verdict, tuple(filter(None, reasons)), standard.standing(score, bool(region))
        )

    def _confounded(self, leaning: float | None, ours: bool, present: NDArray[np.bool_]) -> str:
        if leaning is None or (leaning < MIDPOINT if ours else leaning > MIDPOINT):
            return ""  # metadata could not have made this verdict
        right, count, stands = rules.against_metadata(
            self.autograph[present], self.scores[present], self._leanings[present]
        )
        if stands:
            return ""
        return (
            "How the photographs were made could alone explain this score, and the method gets right only "
            f"{right} of {counted(count, 'reference work')} "
            "whose files do not point the right way."
        )
