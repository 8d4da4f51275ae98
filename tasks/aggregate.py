"""Aggregate: patch probabilities become scores, 95% intervals, verdicts and metrics."""

from pinxit.tasks.fan_out import fan_out

from pinxit.stages.aggregate import MethodResult, plan_aggregation
from pinxit.stages.predict import PredictedCollection


def aggregate(predictions: PredictedCollection) -> MethodResult:
    """One task for the method."""
    return fan_out("aggregate", plan_aggregation(predictions))
