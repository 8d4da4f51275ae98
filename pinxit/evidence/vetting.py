"""Which reference works a verdict hangs on, and which contradict their own labels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from pinxit.evidence.calibration import CalibrationSet
from pinxit.evidence.judgement import Query, Verdict
from pinxit.evidence.predictions import ALL, WHOLE
from pinxit.evidence.splits import Split

DOUBTFUL = 5  # the likelihood ratio against its own label at which a reference work is named
INDISTINCT = 0.5  # standard deviations between the artist and a painter, below which they may be one
FEWEST_WORKS = 5  # of that painter's
MOST_TRIED = 30  # folds, those that move a score furthest


class Doubts(NamedTuple):
    works: frozenset[str]
    by_chance: float  # how many would be named if every label were right


def doubtful_works(calibration: CalibrationSet) -> Doubts:
    """The works whose held-out outputs favour the other side. A good copy is meant to, so the circle is spared."""
    references = calibration.references
    vetted = (
        ~references.circle
        if (~references.circle & ~references.autograph).any()
        else references.autograph | True
    )
    sides = references.sides(ALL, vetted)
    if not sides or not sides.beats_chance or not (slope := sides.slope(calibration.prior)):
        return Doubts(frozenset(), 0)
    astray = np.where(references.autograph, -1, 1) * (references.outputs[ALL] - sides.midpoint)
    reach, vetted = math.log(DOUBTFUL) / slope, vetted & ~references.circle
    named = frozenset(np.array(references.works)[vetted & (astray >= reach)].tolist())
    return Doubts(named, float(vetted.sum() * ndtr(-(reach + sides.gap / 2) / sides.variance**0.5)))


def indistinct_painters(calibration: CalibrationSet) -> dict[str, frozenset[str]]:
    """The works of each comparative painter who cannot be told from the artist."""
    references, found, by_painter = calibration.references, {}, defaultdict(set)
    for work, rival in references.rivals.items():
        if not rival.in_circle:
            by_painter[rival.name].add(work)
    for painter, works in ((painter, frozenset(works)) for painter, works in by_painter.items()):
        own = references.among(works)
        alone = next((name for name, against in references.against.items() if (against == own).all()), ALL)
        sides = references.sides(alone, references.autograph | own)
        if (
            sides
            and len(works) >= FEWEST_WORKS
            and not sides.beats_chance
            and sides.gap < INDISTINCT * sides.variance**0.5
        ):
            found[painter] = works
    return found


def _folds_that_scored(query: Query, splits: Sequence[Split]) -> list[Split]:
    outputs = query.predictions.parts[WHOLE].outputs
    return [
        s for s in splits if s.kind == "fold" and s.name in outputs and s.name != query.predictions.scorer
    ]


def verdict_without(
    calibration: CalibrationSet, query: Query, folds: Sequence[Split], works: frozenset[str]
) -> Verdict:
    """The verdict, guards aside, without some works: the changes that the folds leaving them out make are summed."""
    predictions = query.predictions
    leaving = [fold for fold in _folds_that_scored(query, folds) if fold.unseen & works]

    def output(contrast: str) -> float:
        own = predictions.output(contrast)
        return own + sum(predictions.output(contrast, split=fold.name) - own for fold in leaving)

    comparison = calibration.comparison(query, ~calibration.references.among(works | query.group))
    return comparison.verdict(comparison.ratios(output))


def pivotal(
    calibration: CalibrationSet, query: Query, splits: Sequence[Split], verdict: Verdict
) -> dict[frozenset[str], Verdict]:
    """The folds without whose works a verdict would be another, and what it would be."""
    predictions = query.predictions
    folds = sorted(
        _folds_that_scored(query, splits),
        key=lambda fold: -abs(predictions.output(split=fold.name) - predictions.output()),
    )
    others = {
        f.unseen - query.group: verdict_without(calibration, query, [f], f.unseen) for f in folds[:MOST_TRIED]
    }
    return {works: other for works, other in others.items() if other != verdict}
