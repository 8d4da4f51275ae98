"""Tile: each photograph, as one method sees it, becomes a Parquet file with a row for each patch."""

from pinxit.tasks.fan_out import MANY_TASKS, fan_out
from prefect import task
from prefect.cache_policies import NO_CACHE

from pinxit.cache.machine import inspect_machine
from pinxit.methods.method import Method
from pinxit.stages.audit import AuditedCollection
from pinxit.stages.tile import TiledCollection, plan_tiles
from pinxit.stages.views import study_views

inspect = task(name="inspect machine", cache_policy=NO_CACHE, persist_result=False)(inspect_machine)


def tile(method: Method, photographs: AuditedCollection, verdicts: bool = False) -> TiledCollection:
    """A task for each photograph, or for several. If `verdicts` are wanted, the alterations that test them too."""
    # Submitted, so that it tells of where the tasks will run.
    views = study_views(method, photographs, lambda each: inspect.submit(each).result(), verdicts)
    return fan_out("tile", plan_tiles(views), MANY_TASKS)
