"""Predict: one photograph, by every model that saw nothing of its leakage group."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json
from safetensors.numpy import load, save

from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step, adapter, computing
from pinxit.evidence.predictions import Predictions, RegionScore, read, region_scores
from pinxit.evidence.splits import Split, held_out_from, scorer
from pinxit.geometry import Boxes
from pinxit.stages.tile import TiledCollection, TilePhotograph
from pinxit.stages.train import Models, read_model, read_models
from pinxit.storage.store import RESULT, Store
from pinxit.training.examples import PatchSet

ARRAYS, PATCHES = ".safetensors", ".patches.safetensors"


@dataclass(frozen=True)
class Scores:
    """`Predictions` as JSON holds them: without their arrays, which lie beside it."""

    scorer: str
    contrasts: list[str]
    parts: dict[str, RegionScore]
    altered: dict[str, dict[str, RegionScore]] = field(default_factory=dict)


def read_predictions(store: Store, key: str) -> Predictions:
    scores = adapter(Scores).validate_json(store.read(key + RESULT))
    return Predictions(**vars(scores), arrays=load(store.read(key + ARRAYS)))


def _saved(arrays: Mapping[str, np.ndarray]) -> bytes:
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def prediction_files(found: Predictions) -> dict[str, bytes]:
    """What `read_predictions` reads, by suffix."""
    return {RESULT: to_json(_scores(found)), ARRAYS: _saved(found.arrays)}


def _scores(found: Predictions) -> Scores:
    return Scores(found.scorer, found.contrasts, found.parts, found.altered)


def _widened(tiles: PatchSet) -> PatchSet:
    """With its features converted once, and not by every model."""
    return tiles if tiles.features is None else replace(tiles, features=tiles.features.astype(np.float32))


@dataclass(frozen=True, eq=False)
class PredictPhotograph(Step[Scores]):
    stage = "predict"
    result_type = Scores
    tile: TilePhotograph
    altered: Sequence[TilePhotograph]
    store: Store  # of the models
    models: dict[str, str]  # their keys, by split
    scorer: str
    folds: list[str]  # those among the splits

    @property
    def label(self) -> str:
        return self.tile.label

    def inputs(self) -> tuple[object, ...]:
        views = [(tile.key, tile.regions) for tile in (self.tile, *self.altered)]
        return views, self.models, self.scorer, code_version(__name__)

    def patches(self) -> tuple[Boxes, NDArray[np.float32]]:
        """Each patch's box, in the picture's pixels, and its probability."""
        arrays = load(self.cache.read(self.key + PATCHES))
        return arrays["boxes"], arrays["probabilities"]

    def run(self) -> bool:
        # Even while it reads: with more threads at work, short predictions would take turns more than they compute.
        with computing:
            method, tiles = self.tile.method, _widened(self.tile.tiles())
            regions, folds, predictions = self.tile.regions, set(self.folds) - {self.scorer}, {}
            keys = dict(
                sorted(self.models.items(), key=itemgetter(1))
            )  # so that each file of folds is read once
            for split, model in zip(keys, read_models(self.store, keys.values()), strict=True):
                is_mapped = split == self.scorer or (regions and split not in folds)
                predictions[split] = (method.predict if is_mapped else method.predict_whole)(model, tiles)
            found = read(tiles, self.tile.view.size, regions, predictions, self.scorer, self.folds)
            for tile in self.altered:
                again, model = _widened(tile.tiles()), read_model(self.store, self.models[self.scorer])
                prediction = {self.scorer: method.predict(model, again)}
                found.altered[tile.alteration] = region_scores(again, tile.regions, prediction, self.scorer)
        patches = {"boxes": tiles.boxes, "probabilities": predictions[self.scorer].patches.astype(np.float32)}
        return self.keep(_scores(found), {ARRAYS: _saved(found.arrays), PATCHES: _saved(patches)})


@dataclass(frozen=True)
class PredictedCollection:
    """Each photograph's patch probabilities by one method, from models that never saw it."""

    tiled: TiledCollection
    models: Models
    steps: dict[str, PredictPhotograph]  # by file

    @cached_property
    def predictions(self) -> dict[str, Predictions]:
        """By file. A run that has nothing to compute does not read them."""
        cache = self.tiled.audited.ledger.cache
        found = cache.map(lambda step: read_predictions(cache, step.key), self.steps.values())
        return dict(zip(self.steps, found, strict=True))


def plan_predictions(tiled: TiledCollection, models: Models) -> Stage[PredictedCollection]:
    """A step for each photograph that some model has not seen."""
    steps, ledger, without = {}, tiled.audited.ledger, defaultdict[str, list[Split]](list)
    for split in models.splits:
        for work in split.unseen:
            without[work].append(split)
    for file, tile in list(tiled.tiles.items()):
        group = tiled.audited.groups[file].works
        unseeing = held_out_from(without[min(group)] if group else models.splits, group)
        if own := scorer(unseeing, group):
            keys = {split.name: models.keys[split.name] for split in unseeing}
            folds = [split.name for split in unseeing if split.kind == "fold"]
            altered = tiled.altered.get(file, [])
            steps[file] = PredictPhotograph(ledger.cache, tile, altered, models.store, keys, own.name, folds)
        else:
            tiled.leave_out(file, "no-model")
    predicted = PredictedCollection(tiled, models, steps)
    # Those whose folds share a file go together, since a large study's are too many to remember.
    ordered = sorted(steps.values(), key=lambda step: step.models[step.scorer])
    return Stage(f"Scoring with {tiled.method.name}", ledger, ordered, lambda _: predicted)
