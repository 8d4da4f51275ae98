"""Train: one model, on the reference works that its split leaves in."""

import dataclasses
import threading
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache, cached
from safetensors.numpy import load, save

from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step, computing
from pinxit.evidence import splits as splitting
from pinxit.evidence.splits import Split
from pinxit.methods.method import Method
from pinxit.stages.tile import TiledCollection, read_tiles
from pinxit.storage.store import Store, concurrently
from pinxit.training.examples import Example, Model, PatchSet

MODEL = ".safetensors"
REMEMBERED_BYTES = 2 * 2**30  # of tiles between folds; a quarter as much of models between photographs


class Reference(NamedTuple):
    tiles: str  # their key
    work: str
    autograph: bool


def _tiles_bytes(tiles: PatchSet) -> int:
    return sum(
        array.nbytes
        for array in (tiles.descriptor, tiles.features, *tiles.arrays.values())
        if array is not None
    )


@cached(LRUCache(REMEMBERED_BYTES, _tiles_bytes), condition=threading.Condition())
def _training_tiles(cache: Store, key: str, method: Method) -> PatchSet:
    return method.for_training(read_tiles(cache, key))


def _model_bytes(model: Model) -> int:
    return sum(array.nbytes for array in model.values())


@cached(LRUCache(REMEMBERED_BYTES // 4, _model_bytes), condition=threading.Condition())
def read_model(store: Store, key: str) -> Model:
    return load(store.read(key + MODEL))


@dataclass(frozen=True, eq=False)
class TrainModel(Step[None]):
    stage = "fit"
    result_type = None
    method: Method
    references: list[Reference]  # all of the study's
    split: Split

    @property
    def label(self) -> str:
        return f"{self.split.name} ({self.method.name})"

    def _parted(self) -> tuple[list[Reference], list[Reference]]:
        """Those to learn from, and those to stop on: none, unless the paper's protocol was asked for."""
        unseen = self.split.unseen
        peeks = self.method.follows_paper and self.split.kind == "fold"
        return (
            [reference for reference in self.references if reference.work not in unseen],
            [reference for reference in self.references if peeks and reference.work in unseen],
        )

    def inputs(self) -> tuple[object, ...]:
        settings = dataclasses.asdict(self.method) | {"weights": None}  # the tiles' keys hold their hash
        return self._parted(), settings, self.split.seed, code_version(__name__, type(self.method).__module__)

    def run(self) -> bool:
        def example(reference: Reference) -> Example:
            tiles = _training_tiles(self.cache, reference.tiles, self.method)
            return Example(tiles, reference.work, reference.autograph)

        # Even while it reads: tiles that are too many to remember would be held once for every fit that waits.
        with computing:
            examples, stop_on = (concurrently(example, part) for part in self._parted())
            model = self.method.fit(examples, self.split.seed, stop_on)
        return self.keep(None, {MODEL: save({name: array.copy(order="C") for name, array in model.items()})})


@dataclass(frozen=True)
class Models:
    """Fitted models: where they are, and what each did not see."""

    store: Store
    splits: list[Split]
    keys: dict[str, str]  # by the split's name


def held_out_folds(tiled: TiledCollection) -> list[Split]:
    """The same folds for every method, unless what one leaves out would rob a fold of a side."""
    tiled.require_enough()
    labels, study = tiled.labels, tiled.audited.study
    folds = splitting.folds(tiled.audited.labels, study.folds, study.seed)
    shared = [fold for fold in folds if fold.unseen & labels.keys()]
    sound = all(splitting.leaves_both_sides(fold, labels) for fold in shared)
    return shared if sound else splitting.folds(labels, study.folds, study.seed)


def plan_folds(tiled: TiledCollection) -> list[Split]:
    """Every model that a study needs: the final one, the folds, the halves, and one without each source."""
    method, labels, seed, sources = tiled.method, tiled.labels, tiled.audited.study.seed, defaultdict(set)
    for entry in tiled.references:
        if entry.source:
            sources[entry.source].add(entry.work)
    splits = [splitting.final(seed), *held_out_folds(tiled)]
    splits += splitting.for_groups(splits, (tiled.audited.groups[file].works for file in tiled.tiles), seed)
    splits += splitting.halves(labels, 0 if method.follows_paper else method.halves, seed)
    splits += splitting.by_source(sources, seed)
    return [split for split in splits if splitting.leaves_both_sides(split, labels)]


def plan_training(tiled: TiledCollection, splits: list[Split]) -> Stage[Models]:
    """A step for each split."""
    references = [Reference(tiled.tiles[e.file].key, e.work, e.role == "autograph") for e in tiled.references]
    ledger = tiled.audited.ledger
    steps = [TrainModel(ledger.cache, tiled.method, references, split) for split in splits]
    models = Models(ledger.cache, splits, {step.split.name: step.key for step in steps})
    return Stage(f"Training {tiled.method.name}", ledger, steps, lambda _: models)
