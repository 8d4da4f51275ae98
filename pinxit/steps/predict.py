"""Predict: one photograph, by every model that saw none of its kin."""

from dataclasses import dataclass
from functools import partial

from pinxit.evidence.reading import Reading, read
from pinxit.steps.code_version import code_version
from pinxit.steps.fit import read_model
from pinxit.steps.step import Step, computing
from pinxit.steps.tile import Tile
from pinxit.store import Store, ahead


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
        tile, tiles = self.tile, self.tile.tiles()
        # Other threads only fetch: on a GPU, each would plan the convolutions anew.
        models, predictions = ahead(partial(read_model, self.store), self.models.values()), {}
        for split, model in zip(self.models, models, strict=True):
            with computing:
                predictions[split] = tile.method.predict(model, tiles)
        return self.keep(read(tiles, tile.view.size, tile.regions, predictions, self.scorer))
