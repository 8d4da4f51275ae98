"""A part against the rest of its picture, judged by how far like passages differ within accepted works."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from pinxit.evidence.judgement import Query
from pinxit.evidence.predictions import PASSAGES, Predictions
from pinxit.evidence.references import References
from pinxit.geometry import Box, shared_area

FEWEST_WORKS = 5  # to be compared with
MOST_WORKS = 200  # evenly chosen
CONFIDENCE = 0.98  # nominal: passages' differences have long tails, so that this holds for about 95%
LIKEST = 3  # passages of each work
SEARCHED = 4  # sizes of passage, the largest
FEWEST_SEARCHED = 9  # works: an untouched picture outdoes all nine one time in ten
USUAL = 0.94  # of accepted works, the share in which no area stands out
MOST_AREAS = 3


class Part(NamedTuple):
    difference: float  # the region's mean probability less that of the rest
    margin: float | None  # half the width of its interval; None with too few works to compare with
    works: int  # that it was compared with
    by_name: bool  # whether with their regions of its name, or else with the passages most like it

    @property
    def differs(self) -> bool:
        return self.margin is not None and abs(self.difference) > self.margin


def _accepted(references: References, query: Query) -> list[Predictions]:
    """A photograph of each work that is by one hand, as a workshop's need not be."""
    rows = np.flatnonzero(~references.circle & ~references.among(query.group))
    return [references.photographs[row][0] for row in rows[:: math.ceil(len(rows) / MOST_WORKS) or 1]]


def compare_part(references: References, query: Query, region: str) -> Part | None:
    """Student's interval round a region's difference from the rest. None if it is too small, or leaves no rest."""
    part, works = query.predictions.parts[region], _accepted(references, query)
    if part.difference is None or part.is_too_small:
        return None
    named = [
        [
            each.difference
            for name, each in work.parts.items()
            if name.casefold() == region.casefold() and each.difference
        ]
        for work in works
    ]
    differences: list = [found for found in named if found]
    if not (by_name := len(differences) >= FEWEST_WORKS):
        differences = []
        for work in works:
            if (sized := work.passages_like(min(part.share, 1 - part.share))).any():
                apart = np.linalg.norm(work.arrays["embeddings"][sized] - np.array(part.embedding), axis=1)
                differences.append(
                    work.arrays["differences"][sized][apart.argsort()[: LIKEST if apart.any() else None]]
                )
    if len(differences) < FEWEST_WORKS:
        return Part(part.difference, None, len(differences), by_name)
    # About zero and not about their mean, so that what heads share in every picture is no difference of hand.
    spread = math.sqrt(np.mean([np.mean(np.square(each)) for each in differences]))
    return Part(
        part.difference,
        float(stdtrit(len(differences), (1 + CONFIDENCE) / 2) * spread),
        len(differences),
        by_name,
    )


def find_areas(references: References, query: Query) -> list[tuple[Box, float]]:
    """Passages that stand out from the rest, and by how much: a scan statistic with a conformal threshold.

    Each must outdo the most extreme passage of nearly every accepted work, which allows for the search.
    """
    tables = [work.arrays for work in _accepted(references, query) if len(work.arrays["sizes"])]
    if len(tables) < FEWEST_SEARCHED:
        return []
    sizes, differences = (
        np.concatenate([table[name] for table in tables]) for name in ("sizes", "differences")
    )
    counts = np.bincount(sizes, minlength=len(PASSAGES))
    spreads = np.sqrt(np.bincount(sizes, differences**2, len(PASSAGES)) / np.maximum(counts, 1)) + 1e-6
    spreads[SEARCHED:] = spreads[counts == 0] = np.inf

    def standardised(table: dict[str, np.ndarray]) -> np.ndarray:
        return table["differences"] / spreads[table["sizes"]]

    extremes = sorted(np.abs(standardised(table)).max() for table in tables)
    threshold = extremes[min(math.ceil(USUAL * (len(extremes) + 1)), len(extremes)) - 1]
    own, areas = query.predictions.arrays, list[tuple[Box, float]]()
    if len(heights := standardised(own)):
        heights *= np.sign(heights[np.abs(heights).argmax()])  # the rest must stand out the other way
    while len(areas) < MOST_AREAS and heights.max(initial=0) > threshold:
        box = Box(*own["boxes"][heights.argmax()].tolist())
        areas.append((box, float(own["differences"][heights.argmax()])))
        heights[shared_area(own["boxes"], box) > 0] = 0
    return areas
