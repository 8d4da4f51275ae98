"""Each photograph's verdicts, as they head the report."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

from pinxit.catalogue.entries import Entry
from pinxit.evidence.judgement import Verdict
from pinxit.evidence.predictions import WHOLE
from pinxit.report.album import Album, Illustration
from pinxit.report.cautions import by_kind, weakening
from pinxit.report.disclosure import Disclosure
from pinxit.results import Run
from pinxit.runs.tables import Area
from pinxit.wording.verdicts import Grounds

LARGE_CARDS, PICTURED_CARDS = 12, 120  # how many a report may have
LARGE_PIXELS, SMALL_PIXELS, THUMBNAIL_PIXELS = 560, 200, 96
Row = dict[str, Any]


@dataclass(frozen=True)
class Opinion:
    """What one method makes of a photograph, or of a region."""

    method: str
    score: float | None
    low: float | None
    high: float | None
    ratio: float | None
    verdict: Verdict
    grounds: Grounds
    part: Row | None  # of parts.csv: the region against the rest
    survival: dict[str, Row]  # by alteration

    @property
    def differs(self) -> bool:
        return self.part is not None and self.part["verdict"] == "differs"


@dataclass(frozen=True)
class Card:
    number: int  # from 1
    entry: Entry
    opinions: dict[str, list[Opinion]]  # by region, the methods that scored the whole first
    areas: list[Area]
    cautions: list[str]
    photographs: int  # of its work
    picture: Illustration | None
    thumbnail: Illustration | None

    @property
    def lead(self) -> Opinion:
        return self.opinions[WHOLE][0]

    @property
    def methods(self) -> list[str]:
        """Those that have a map of it."""
        return [opinion.method for opinion in self.opinions[WHOLE] if opinion.score is not None]

    @property
    def differing(self) -> list[str]:
        """The regions that the leading method finds to differ from the rest of the picture."""
        return [region for region in self.entry.regions if self.opinions[region][0].differs]


def cards(entries: list[Entry], told: Disclosure, run: Run, album: Album) -> list[Card]:
    rows, findings = told.scores.rows_by_key("file", named=True, include_key=True), weakening(told)
    key = ["file", "method", "region"]
    parts, survival = (table.rows_by_key(key, named=True) for table in (run.parts, run.survival))
    photographs = Counter((entry.role, entry.work) for entry in told.entries.values())
    pixels = LARGE_PIXELS if len(entries) <= LARGE_CARDS else SMALL_PIXELS

    def opinion(row: Row) -> Opinion:
        at = row["file"], row["method"], row["region"]
        scored = (
            row["method"],
            row["score"],
            row["ci_low"],
            row["ci_high"],
            row["likelihood_ratio"],
            row["verdict"],
        )
        altered = {each["alteration"]: each for each in survival[at]}
        return Opinion(*scored, told.worded(run.grounds[at]), next(iter(parts[at]), None), altered)

    made = []
    for number, entry in enumerate(entries, 1):
        own = rows[entry.file]
        unscored = {row["method"] for row in own if not row["region"] and row["score"] is None}
        opinions: dict[str, list[Opinion]] = {}
        for row in sorted(own, key=lambda row: row["method"] in unscored):
            opinions.setdefault(row["region"], []).append(opinion(row))
        # What the verdict's own grounds say is not said again.
        said = run.grounds[entry.file, opinions[WHOLE][0].method, WHOLE].reasons
        others = [
            finding
            for finding in findings[None] + findings[entry.file]
            if finding.message not in said
            and (finding.facts.get("region") or finding.facts.get("why") not in said)
        ]
        cautions = [*chain(*by_kind(others, told).values())]
        areas = [area for area in run.areas if area.file == entry.file]
        pictures = [
            album.ask(entry.file, size) if number <= PICTURED_CARDS else None
            for size in (pixels, THUMBNAIL_PIXELS)
        ]
        made.append(
            Card(number, entry, opinions, areas, cautions, photographs[entry.role, entry.work], *pictures)
        )
    return made


def by_work(judged: list[Card]) -> list[list[Card]]:
    """The cards of each work, which lie together. One that was not scored counts only if none was."""
    works = [list(group) for _, group in groupby(judged, lambda card: (card.entry.role, card.entry.work))]
    return [[card for card in work if card.methods] or work for work in works]
