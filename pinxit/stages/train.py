"""Train: models, each on the reference works that its split leaves in."""

import dataclasses
import random
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from cachetools.keys import hashkey
from safetensors.numpy import load, save

from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step, computing
from pinxit.evidence import splits as splitting
from pinxit.evidence.rivals import fitted_contrasts
from pinxit.evidence.splits import Split
from pinxit.methods.method import Method
from pinxit.stages.audit import rivals_of
from pinxit.stages.tile import TiledCollection, read_tiles
from pinxit.storage.store import Store, prefetch
from pinxit.training.examples import Example, Model, PatchSet
from pinxit.wording.names import counted

MODEL = ".safetensors"
REMEMBERED_BYTES = 2 * 2**30  # of tiles between folds; a quarter as much of models between photographs


class Reference(NamedTuple):
    tiles: str  # their key
    work: str
    autograph: bool
    contrasts: tuple[str, ...]


def _tiles_bytes(tiles: PatchSet) -> int:
    return sum(
        array.nbytes
        for array in (tiles.descriptor, tiles.features, *tiles.arrays.values())
        if array is not None
    )


_tiles: LRUCache[object, PatchSet] = LRUCache(REMEMBERED_BYTES, _tiles_bytes)


@cached(_tiles, condition=threading.Condition())
def _training_tiles(cache: Store, key: str, method: Method) -> PatchSet:
    return method.for_training(read_tiles(cache, key))


def _model_bytes(model: Model) -> int:
    return sum(array.nbytes for array in model.values())


_remembered: LRUCache[object, Model] = LRUCache(REMEMBERED_BYTES // 4, _model_bytes)


@cached(_remembered, condition=threading.Condition())
def _read_arrays(store: Store, key: str) -> Model:
    return load(store.read(key + MODEL))


def model_file(model: str) -> str:
    """A model's key is its file's. Where folds share a file, `#` and the model's place in it follow."""
    return model.partition("#")[0]


def read_model(store: Store, model: str) -> Model:
    arrays, place = _read_arrays(store, model_file(model)), model.partition("#")[2]
    return {name: array[int(place)] for name, array in arrays.items()} if place else arrays


def read_models(store: Store, models: Collection[str]) -> Iterator[Model]:
    """In order. Other threads fetch ahead, unless all are remembered: starting those takes longer than predicting."""
    is_remembered = all(hashkey(store, model_file(model)) in _remembered for model in models)
    return (map if is_remembered else prefetch)(partial(read_model, store), models)


@dataclass(frozen=True, eq=False)
class TrainModel(Step[None]):
    """One split's model, or those of a batch of folds that the method fits together."""

    stage = "fit"
    result_type = None
    method: Method
    references: list[Reference]  # all of the study's
    splits: list[Split]

    @property
    def label(self) -> str:
        more = f", and {counted(len(self.splits) - 1, 'more fold')}" if self.splits[1:] else ""
        return f"{self.splits[0].name}{more} ({self.method.name})"

    @property
    def keys(self) -> dict[str, str]:
        """Its models', by split."""
        return {s.name: f"{self.key}#{n}" if self.splits[1:] else self.key for n, s in enumerate(self.splits)}

    def _parted(self) -> tuple[list[Reference], list[Reference]]:
        """Those to learn from, and those to stop on: none, unless the paper's protocol was asked for."""
        unseen, kind = frozenset.intersection(*(split.unseen for split in self.splits)), self.splits[0].kind
        peeks, scores_only = self.method.follows_paper and kind == "fold", kind in ("half", "source")
        return (
            [r._replace(contrasts=()) if scores_only else r for r in self.references if r.work not in unseen],
            [reference for reference in self.references if peeks and reference.work in unseen],
        )

    def inputs(self) -> tuple[object, ...]:
        settings = dataclasses.asdict(self.method) | {"weights": None}  # the tiles' keys hold their hash
        folds = [sorted(split.unseen) for split in self.splits] if self.splits[1:] else None
        return (
            self._parted(),
            folds,
            settings,
            self.splits[0].seed,
            code_version(__name__, type(self.method).__module__),
        )

    def fit(self, example: Callable[[Reference], Example]) -> list[Model]:
        """A model for each split, given a way to read a reference's tiles."""
        examples, stop_on = ([*map(example, part)] for part in self._parted())
        if self.splits[1:]:
            return self.method.fit_folds(examples, [split.unseen for split in self.splits])
        return [self.method.fit(examples, self.splits[0].seed, stop_on)]

    def run(self) -> bool:
        def example(reference: Reference) -> Example:
            return Example(_training_tiles(self.cache, reference.tiles, self.method), *reference[1:])

        # Even while it reads: tiles that are too many to remember would be held once for every fit that waits.
        with computing:
            unread = [
                r for r in chain(*self._parted()) if hashkey(self.cache, r.tiles, self.method) not in _tiles
            ]
            random.shuffle(unread)  # so that fits that start together share the reading
            fetched = dict(zip(unread, self.cache.map(example, unread), strict=True))
            models = self.fit(lambda reference: fetched.get(reference) or example(reference))
        model = (
            {name: np.stack([each[name] for each in models]) for name in models[0]}
            if models[1:]
            else models[0]
        )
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
    labels, study, groups = tiled.labels, tiled.audited.study, tiled.audited.designs
    folds = splitting.folds(tiled.audited.labels, study.folds, study.seed, groups)
    shared = [fold for fold in folds if not labels.keys().isdisjoint(fold.unseen)]
    sound = all(splitting.leaves_both_sides(fold, labels) for fold in shared)
    return shared if sound else splitting.folds(labels, study.folds, study.seed, groups)


def plan_folds(tiled: TiledCollection) -> list[Split]:
    """Every model that a study needs: the final one, the folds, the halves, and one without each source."""
    method, labels, seed, sources = (
        tiled.method,
        tiled.labels,
        tiled.audited.study.seed,
        defaultdict[str, set[str]](set),
    )
    for entry in tiled.references:
        if entry.source:
            sources[entry.source] |= tiled.audited.groups[entry.file].works
    splits = [splitting.final(seed), *held_out_folds(tiled)]
    splits += splitting.halves(
        labels, 0 if method.follows_paper else method.halves, seed, tiled.audited.designs
    )
    splits += splitting.by_source(sources, seed)
    return [split for split in splits if splitting.leaves_both_sides(split, labels)]


def plan_training(tiled: TiledCollection, splits: list[Split]) -> Stage[Models]:
    """A step for each split, or for each batch of folds."""
    method, ledger = tiled.method, tiled.audited.ledger
    apart = fitted_contrasts(rivals_of(tiled.references))
    references = [
        Reference(tiled.tiles[e.file].key, e.work, e.role == "autograph", apart.get(e.work, ()))
        for e in tiled.references
    ]
    folds = [split for split in splits if split.kind == "fold"] if method.fold_batches else []
    batches = [folds[start :: method.fold_batches] for start in range(min(method.fold_batches, len(folds)))]
    batches += [[split] for split in splits if split.kind != "fold" or not folds]
    steps = [TrainModel(ledger.cache, method, references, batch) for batch in batches]
    models = Models(ledger.cache, splits, {name: key for step in steps for name, key in step.keys.items()})
    return Stage(f"Training {tiled.method.name}", ledger, steps, lambda _: models)
