"""How each method fared on the reference works, each scored by a model that never saw it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from pinxit.catalogue.entries import Entry
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.predictions import WHOLE
from pinxit.evidence.splits import SIDES
from pinxit.report.album import Album, Illustration
from pinxit.report.disclosure import Disclosure
from pinxit.results import IS_REFERENCE
from pinxit.stages.aggregate import held_out_works

PICTURED_MISTAKES, MISTAKE_PIXELS = 12, 240
COLUMNS = 60  # across the plot; works that share one are stacked
ROOMY_STACK = 5


class Dot(NamedTuple):
    entry: Entry
    score: float
    lift: float  # from 0 to 1, away from the axis


@dataclass(frozen=True)
class Showing:
    """One method's."""

    metrics: dict[str, Any]  # its entry in metrics.json
    dots: list[Dot]  # one for each reference work
    verdicts: Counter[str]  # reference photographs found "right", "wrong" and "inconclusive"


@dataclass(frozen=True)
class Mistake:
    entry: Entry
    scores: dict[str, float]  # by the methods that put it on the wrong side
    picture: Illustration | None


def reference_works(told: Disclosure) -> dict[str, Entry]:
    """The first photograph of each."""
    works: dict[str, Entry] = {}
    for entry in told.entries.values():
        if entry.is_reference:
            works.setdefault(entry.work, entry)
    return works


def showings(told: Disclosure, metrics: dict[str, Any]) -> dict[str, Showing]:
    entries, works = reference_works(told), held_out_works(told.scores)
    scored = told.scores.filter(IS_REFERENCE, pl.col("score").is_not_null())
    made = {}
    for method, measured in metrics.items():
        stacks: Counter[tuple[bool, int]] = Counter()
        places = []
        for _, work, score, autograph in works.filter(method=method).iter_rows():
            stack = autograph, round(score * COLUMNS)
            places.append((entries[work], score, stacks[stack]))
            stacks[stack] += 1
        tallest = max(ROOMY_STACK, *stacks.values()) - 1
        verdicts = Counter(
            "inconclusive" if verdict == "inconclusive" else _mark(verdict != "inconsistent", role)
            for role, verdict in scored.filter(method=method, region=WHOLE)["role", "verdict"].iter_rows()
        )
        made[method] = Showing(
            measured, [Dot(e, score, place / tallest) for e, score, place in places], verdicts
        )
    return made


def mistakes(shown: dict[str, Showing], album: Album) -> list[Mistake]:
    """The works that a method put on the wrong side: the first method's first, and the furthest astray."""
    wrong: dict[str, dict[str, float]] = defaultdict(dict)
    entries = {}
    for method, showing in shown.items():
        for entry, score, _ in sorted(showing.dots, key=lambda dot: -abs(dot.score - MIDPOINT)):
            if _mark(score >= MIDPOINT, entry.role) == "wrong":
                entries[entry.file], wrong[entry.file][method] = entry, score
    return [
        Mistake(
            entries[file], scores, album.ask(file, MISTAKE_PIXELS) if number < PICTURED_MISTAKES else None
        )
        for number, (file, scores) in enumerate(wrong.items())
    ]


def _mark(called_autograph: bool, role: str) -> str:
    return "right" if SIDES[called_autograph] == role else "wrong"
