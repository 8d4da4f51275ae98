"""Rank: a probe for each painter, the order of the painters for each questioned work, and the page."""

from dataclasses import replace

from pinxit.tasks.fan_out import fan_out
from pinxit.tasks.tile import inspect
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from pinxit.experiments.rank.publishing import PublishedRanking, publish_ranking
from pinxit.experiments.rank.ranking import rank_painters
from pinxit.methods.method import Method
from pinxit.stages.audit import AuditedCollection
from pinxit.stages.tile import TiledCollection, plan_tiles, study_views


def tile_unaltered(method: Method, photographs: AuditedCollection) -> TiledCollection:
    """A task for each photograph that no study has tiled. The altered copies that test a verdict are not needed."""
    views = study_views(method, photographs, lambda each: inspect.submit(each).result())
    return fan_out("tile", plan_tiles(replace(views, altered={})))


@task(name="rank", cache_policy=NO_CACHE, persist_result=False)
def _rank(tiled: TiledCollection) -> PublishedRanking:
    return publish_ranking(rank_painters(tiled), tiled)


def rank_and_publish(tiled: TiledCollection) -> PublishedRanking:
    """One task, since every probe draws on all the reference works."""
    return _rank(quote(tiled))  # type: ignore[call-overload]
