"""A ranking's files: its rows, the painter-by-painter confusion, and one page that needs nothing else."""

import io
from base64 import b64encode
from dataclasses import dataclass
from importlib.resources import files

import polars as pl

from pinxit.drawing.closest import HUES, closest_map
from pinxit.experiments.rank.probes import MISSED_AS_NOVEL, MISSED_BY_PROBES
from pinxit.experiments.rank.ranking import Ranked, Ranking
from pinxit.results import as_csv
from pinxit.stages.ingest import read_preview
from pinxit.stages.tile import TiledCollection
from pinxit.storage.addresses import open_store
from pinxit.storage.store import concurrently
from pinxit.wording.sentences import page_templates

RANKS, PAGE = "ranks", "report.html"
MOST_MAPS = 60
CAVEAT = (
    "A rank measures resemblance among these painters only. It is not an attribution: "
    "a good copy is closest to the painter whom it copies."
)


@dataclass(frozen=True)
class PublishedRanking:
    ranking: Ranking
    address: str
    page: str  # its address


def publish_ranking(ranking: Ranking, tiled: TiledCollection) -> PublishedRanking:
    """Write a new folder under the study's results. The page is written last."""
    audited = tiled.audited
    store = open_store(audited.study.out).inside(f"{RANKS}/{audited.ledger.id}")
    confusion = [
        (painter, first, int(count))
        for painter, row in zip(ranking.painters, ranking.confusion, strict=True)
        for first, count in zip(ranking.painters, row, strict=True)
    ]
    store.write("rank.csv", as_csv(ranking.rows))
    store.write("confusion.csv", as_csv(pl.DataFrame(confusion, ["painter", "first", "works"], orient="row")))
    store.write(PAGE, _page(ranking, tiled).encode())
    return PublishedRanking(ranking, store.address, store.address_of(PAGE))


def _page(ranking: Ranking, tiled: TiledCollection) -> str:
    def pictures(ranked: Ranked) -> tuple[str, list[str]]:
        photograph, uris = tiled.audited.photographs[ranked.entry.file], []
        preview, shapes = (
            read_preview(tiled.audited.ledger.cache, photograph),
            [*ranked.entry.regions.values()],
        )
        assert ranked.boxes is not None
        for picture in closest_map(preview, photograph.frame, ranked.boxes, [*ranked.cells.values()], shapes):
            picture.save(file := io.BytesIO(), "JPEG", quality=80)
            uris.append(f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}")
        return ranked.entry.file, uris

    return (
        page_templates(__package__, ".")
        .get_template("page.html")
        .render(
            ranking=ranking,
            maps=dict(concurrently(pictures, [each for each in ranking.ranked if each.cells][:MOST_MAPS])),
            sizes={file: tile.view.size for file, tile in tiled.tiles.items()},
            coverage=f"{1 - MISSED_BY_PROBES - MISSED_AS_NOVEL:.0%}",
            hues=HUES,
            caveat=CAVEAT,
            id=tiled.audited.ledger.id,
            style=files("pinxit.report").joinpath("assets", "page.css").read_text("utf-8"),
        )
    )
