"""Each photograph's verdicts, as they head the report."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, groupby

from pinxit.catalogue.entries import Entry
from pinxit.evidence.judgement import Verdict
from pinxit.evidence.predictions import WHOLE
from pinxit.report.album import Album, Illustration
from pinxit.report.cautions import by_kind, weakening
from pinxit.report.disclosure import Disclosure
from pinxit.results import Run

LARGE_CARDS, PICTURED_CARDS = 12, 120  # how many a report may have
LARGE_PIXELS, SMALL_PIXELS, THUMBNAIL_PIXELS = 560, 200, 96


@dataclass(frozen=True)
class Opinion:
    """A row of the scores: what one method makes of a photograph, or of a region."""

    method: str
    score: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    headline: str
    grounds: str  # the rest of its note
    caveat: str


@dataclass(frozen=True)
class Card:
    number: int  # from 1
    entry: Entry
    opinions: dict[str, list[Opinion]]  # by region, the methods that scored the whole first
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


def cards(entries: list[Entry], told: Disclosure, run: Run, album: Album) -> list[Card]:
    rows, findings = told.scores.rows_by_key("file", named=True, include_key=True), weakening(told.findings)
    photographs = Counter((entry.role, entry.work) for entry in told.entries.values())
    pixels = LARGE_PIXELS if len(entries) <= LARGE_CARDS else SMALL_PIXELS
    made = []
    for number, entry in enumerate(entries, 1):
        unscored = {row["method"] for row in rows[entry.file] if not row["region"] and row["score"] is None}
        opinions: dict[str, list[Opinion]] = {}
        for row in sorted(rows[entry.file], key=lambda row: row["method"] in unscored):
            opinions.setdefault(row["region"], []).append(_opinion(row, run, told))
        cautions = [*chain(*by_kind(findings[None] + findings[entry.file], told).values())]
        cautions[:0] = {opinion.caveat for opinion in chain(*opinions.values())} - {""}
        pictures = [
            album.ask(entry.file, size) if number <= PICTURED_CARDS else None
            for size in (pixels, THUMBNAIL_PIXELS)
        ]
        made.append(Card(number, entry, opinions, cautions, photographs[entry.role, entry.work], *pictures))
    return made


def by_work(judged: list[Card]) -> list[list[Card]]:
    """The cards of each work, which lie together."""
    return [list(group) for _, group in groupby(judged, lambda card: (card.entry.role, card.entry.work))]


def _opinion(row: dict, run: Run, told: Disclosure) -> Opinion:
    said = run.grounds[row["file"], row["method"], row["region"]]
    grounds = " ".join(filter(None, [said.strength, *said.reasons, *said.remarks]))
    scored = row["score"], row["ci_low"], row["ci_high"], row["verdict"]
    return Opinion(row["method"], *scored, said.headline, told.with_titles(grounds), said.caveat)
