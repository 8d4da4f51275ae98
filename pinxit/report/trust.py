"""How each method fared on the reference works, each scored by a model that never saw it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from pinxit.catalogue.entries import Entry
from pinxit.evidence.judgement import Verdict
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.predictions import WHOLE
from pinxit.evidence.splits import SIDES
from pinxit.report.album import Album, Illustration
from pinxit.report.disclosure import Disclosure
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
    verdicts: Counter[str]  # of the reference photographs, by `outcome`
    controls: Counter[str]  # the same, of the controls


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


def showings(told: Disclosure, metrics: dict[str, Any], artist: str) -> dict[str, Showing]:
    entries, works = reference_works(told), held_out_works(told.scores)
    scored = told.scores.filter(pl.col("score").is_not_null(), region=WHOLE)
    made = {}
    for method, measured in metrics.items():
        stacks: Counter[tuple[bool, int]] = Counter()
        places = []
        for _, work, score, autograph in works.filter(method=method).iter_rows():
            stack = autograph, round(score * COLUMNS)
            places.append((entries[work], score, stacks[stack]))
            stacks[stack] += 1
        tallest = max(ROOMY_STACK, *stacks.values()) - 1
        outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        for file, role, verdict in scored.filter(method=method)["file", "role", "verdict"].iter_rows():
            outcomes[role][outcome(verdict, told.entries[file], artist)] += 1
        dots = [Dot(entry, score, place / tallest) for entry, score, place in places]
        made[method] = Showing(
            measured, dots, outcomes["autograph"] + outcomes["comparative"], outcomes["control"]
        )
    return made


def outcome(verdict: Verdict, entry: Entry, artist: str) -> str:
    """Whether a verdict on a known work is "right", "wrong" or "withheld". The circle is "allowed" to resemble."""
    if verdict == "inconclusive":
        return "withheld"
    if verdict == "resembles" and entry.relation:
        return "allowed"
    is_own = entry.artist == artist and not entry.relation
    return "right" if is_own == (verdict != "inconsistent") else "wrong"


def mistakes(shown: dict[str, Showing], album: Album) -> list[Mistake]:
    """The works that a method put on the wrong side: the first method's first, and the furthest astray."""
    wrong: dict[str, dict[str, float]] = defaultdict(dict)
    entries = {}
    for method, showing in shown.items():
        for entry, score, _ in sorted(showing.dots, key=lambda dot: -abs(dot.score - MIDPOINT)):
            if SIDES[score >= MIDPOINT] != entry.role:
                entries[entry.file], wrong[entry.file][method] = entry, score
    return [
        Mistake(
            entries[file], scores, album.ask(file, MISTAKE_PIXELS) if number < PICTURED_MISTAKES else None
        )
        for number, (file, scores) in enumerate(wrong.items())
    ]
