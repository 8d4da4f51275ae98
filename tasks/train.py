"""Train: a model for each fold, on the reference works that the fold leaves in."""

from pinxit.tasks.fan_out import fan_out

from pinxit.evidence.splits import Split
from pinxit.stages.tile import TiledCollection
from pinxit.stages.train import Models, plan_training


def train(tiles: TiledCollection, folds: list[Split]) -> Models:
    """A task for each fold, on a GPU where there is one; or for each batch of folds, if they share their arithmetic."""
    return fan_out("train", plan_training(tiles, folds))
