"""Ingest: each photograph is decoded once, for its hash, preview, paint mask and signature."""

from pinxit.tasks.fan_out import MANY_TASKS, fan_out

from pinxit.stages.ingest import Collection, IngestedCollection, plan_ingest


def ingest(collection: Collection) -> IngestedCollection:
    """A task for each photograph, or for several of a large collection."""
    return fan_out("ingest", plan_ingest(collection), MANY_TASKS)
