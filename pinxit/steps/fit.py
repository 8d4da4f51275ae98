"""Fit: one model, on the reference works that its split leaves in."""

import dataclasses
import threading
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache, cached
from safetensors.numpy import load, save

from pinxit.evidence.splits import Split
from pinxit.methods.method import Example, Method, Model, Tiles
from pinxit.steps.code_version import code_version
from pinxit.steps.step import Step, computing
from pinxit.steps.tile import read_tiles
from pinxit.store import Store, concurrently

MODEL = ".safetensors"
REMEMBERED_BYTES = 2 * 2**30  # of tiles between folds; a quarter as much of models between photographs


class Reference(NamedTuple):
    tiles: str  # their key
    work: str
    autograph: bool


def _tiles_bytes(tiles: Tiles) -> int:
    return sum(
        array.nbytes
        for array in (tiles.descriptor, tiles.features, *tiles.arrays.values())
        if array is not None
    )


@cached(LRUCache(REMEMBERED_BYTES, _tiles_bytes), condition=threading.Condition())
def _training_tiles(cache: Store, key: str, method: Method) -> Tiles:
    return method.for_training(read_tiles(cache, key))


def _model_bytes(model: Model) -> int:
    return sum(array.nbytes for array in model.values())


@cached(LRUCache(REMEMBERED_BYTES // 4, _model_bytes), condition=threading.Condition())
def read_model(store: Store, key: str) -> Model:
    return load(store.read(key + MODEL))


@dataclass(frozen=True, eq=False)
class Fit(Step[None]):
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
