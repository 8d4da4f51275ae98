"""Predict: one photograph, by every model that saw nothing of its leakage group."""

from dataclasses import dataclass
from functools import partial

from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step, computing
from pinxit.evidence.predictions import Predictions, read
from pinxit.evidence.splits import held_out_from, scorer
from pinxit.stages.tile import TiledCollection, TilePhotograph
from pinxit.stages.train import Models, read_model
from pinxit.storage.store import Store, prefetch


@dataclass(frozen=True, eq=False)
class PredictPhotograph(Step[Predictions]):
    stage = "predict"
    result_type = Predictions
    tile: TilePhotograph
    store: Store  # of the models
    models: dict[str, str]  # their keys, by split
    scorer: str

    @property
    def label(self) -> str:
        return self.tile.label

    def inputs(self) -> tuple[object, ...]:
        return self.tile.key, self.tile.regions, self.models, self.scorer, code_version(__name__)

    def run(self) -> bool:
        tile, tiles = self.tile, self.tile.tiles()
        # Other threads only fetch: on a GPU, each would plan the convolutions anew.
        models, predictions = prefetch(partial(read_model, self.store), self.models.values()), {}
        for split, model in zip(self.models, models, strict=True):
            with computing:
                predictions[split] = tile.method.predict(model, tiles)
        return self.keep(read(tiles, tile.view.size, tile.regions, predictions, self.scorer))


@dataclass(frozen=True)
class PredictedCollection:
    """Each photograph's patch probabilities by one method, from models that never saw it."""

    tiled: TiledCollection
    models: Models
    steps: dict[str, PredictPhotograph]  # by file
    predictions: dict[str, Predictions]  # by file


def plan_predictions(tiled: TiledCollection, models: Models) -> Stage[PredictedCollection]:
    """A step for each photograph that some model has not seen."""
    steps, ledger = {}, tiled.audited.ledger
    for file, tile in list(tiled.tiles.items()):
        group = tiled.audited.groups[file].works
        unseeing = held_out_from(models.splits, group)
        if own := scorer(unseeing, group):
            keys = {split.name: models.keys[split.name] for split in unseeing}
            steps[file] = PredictPhotograph(ledger.cache, tile, models.store, keys, own.name)
        else:
            tiled.leave_out(file, "no-model")

    def gather(results: list[Predictions]) -> PredictedCollection:
        return PredictedCollection(tiled, models, steps, dict(zip(steps, results, strict=True)))

    return Stage(f"Scoring with {tiled.method.name}", ledger, list(steps.values()), gather)
