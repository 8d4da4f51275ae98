"""Draw: each photograph's heatmap."""

from pinxit.tasks.fan_out import FEW_TASKS, fan_out

from pinxit.stages.aggregate import MethodResult
from pinxit.stages.draw import plan_heatmaps


def draw_heatmaps(scores: MethodResult) -> MethodResult:
    """A dozen tasks, which share out the photographs."""
    return fan_out("draw", plan_heatmaps(scores), FEW_TASKS)
