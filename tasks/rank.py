"""Rank: a probe for each painter, the order of the painters for each questioned work, and the page."""

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from pinxit.experiments.rank.publishing import PublishedRanking, publish_ranking
from pinxit.experiments.rank.ranking import rank_painters
from pinxit.stages.tile import TiledCollection


@task(name="rank", cache_policy=NO_CACHE, persist_result=False)
def _rank(tiled: TiledCollection) -> PublishedRanking:
    return publish_ranking(rank_painters(tiled), tiled)


def rank_and_publish(tiled: TiledCollection) -> PublishedRanking:
    """One task, since every probe draws on all the reference works."""
    return _rank(quote(tiled))  # type: ignore[call-overload]
