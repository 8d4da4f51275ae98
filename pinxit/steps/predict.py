"""Predict: one photograph, by every model that saw none of its kin."""

from dataclasses import dataclass

from pinxit.evidence.reading import Reading, read
from pinxit.steps.code_version import code_version
from pinxit.steps.fit import read_model
from pinxit.steps.step import Step
from pinxit.steps.tile import Tile, read_tiles
from pinxit.store import Store


@dataclass(frozen=True, eq=False)
class Predict(Step[Reading]):
    stage = "predict"
    result_type = Reading
    tile: Tile
    store: Store  # of the models
    models: dict[str, str]  # their keys, by split
    scorer: str

    @property
    def label(self) -> str:
        return self.tile.label

    def inputs(self) -> tuple[object, ...]:
        return self.tile.key, self.tile.regions, self.models, self.scorer, code_version(__name__)

    def run(self) -> bool:
        tile = self.tile
        tiles = read_tiles(self.cache, tile.key)
        predictions = {
            split: tile.method.predict(read_model(self.store, key), tiles)
            for split, key in self.models.items()
        }
        return self.keep(read(tiles, tile.view.size, tile.regions, predictions, self.scorer))
