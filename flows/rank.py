"""Which of the collection's painters each questioned work is closest to."""

from pinxit.flows import log, page
from pinxit.flows.markdown import MOST_ROWS, MOST_SENTENCES, sentences, text
from pinxit.flows.outcome import without_traceback
from pinxit.tasks.audit import audit
from pinxit.tasks.ingest import ingest
from pinxit.tasks.rank import rank_and_publish
from pinxit.tasks.runner import task_runner
from pinxit.tasks.tile import tile
from prefect import flow

from pinxit.cache.stage import running
from pinxit.experiments.rank.publishing import CAVEAT, PublishedRanking
from pinxit.experiments.rank.setting import read_ranking
from pinxit.settings.request import Request
from pinxit.stages.ingest import open_collection


@flow(task_runner=task_runner(), persist_result=False)
@without_traceback
def rank(request: Request) -> PublishedRanking:
    """Put the collection's painters in order for each questioned work and region, and say who cannot be ruled out."""
    study = read_ranking(request)
    with running(study.out) as ledger:
        photographs = audit(ingest(open_collection(study, ledger)))  # in up to 48 tasks
        published = rank_and_publish(tile(study.chosen[0], photographs))  # a study's tiles are used again
    _show(published, study.name)
    return published


def _show(published: PublishedRanking, study: str) -> None:
    ranking, rows = published.ranking, published.ranking.summary
    table = ["| Photograph<br>Region | Closest | Cannot be ruled out |", "| --- | --- | --- |"]
    table += [
        f"| {text(file, 14)}<br>{text(region, 14)} | {text(first)} | {text(kept)} |"
        for file, region, first, kept in rows[:MOST_ROWS]
    ]
    more = f"{len(rows) - MOST_ROWS} more are in rank.csv. " * (len(rows) > MOST_ROWS)
    cautions = sentences("Reference works", [ranking.record, *ranking.cautions])
    link = page.show_at(
        "ranks", study, published.address, "the page", "\n".join(table) * bool(rows), more + CAVEAT, cautions
    )
    lines = [f"{', '.join(filter(None, subject))}: {kept}" for *subject, _, kept in rows[:MOST_SENTENCES]]
    log.say(ranking.record, *lines, link)
