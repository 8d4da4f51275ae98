"""Predict: a probability for each patch, from models that never saw its painting."""

from pinxit.tasks.fan_out import FEW_TASKS, fan_out

from pinxit.stages.predict import PredictedCollection, plan_predictions
from pinxit.stages.tile import TiledCollection
from pinxit.stages.train import Models


def predict(tiles: TiledCollection, models: Models) -> PredictedCollection:
    """A dozen tasks, which share out the photographs."""
    return fan_out("predict", plan_predictions(tiles, models), FEW_TASKS)
