"""Publish: tables, heatmaps and the report go to the store, and last the pointer to them."""

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from pinxit.results import Run
from pinxit.stages.aggregate import MethodResult
from pinxit.stages.audit import AuditedCollection
from pinxit.stages.publish import publish_run

_publish = task(name="publish", task_run_name="publish", cache_policy=NO_CACHE, persist_result=False)(
    publish_run
)


def publish(photographs: AuditedCollection, results: list[MethodResult]) -> Run:
    """One task, in the flow's own process."""
    return _publish(quote(photographs), quote(results))  # type: ignore[call-overload]
