"""A fixed picture, put to a model, so that a later release can tell whether it still reads that model alike."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from pinxit.cache.code_version import code_version
from pinxit.cache.step import Step
from pinxit.geometry import Box, Outline
from pinxit.methods.method import Method, Picture
from pinxit.methods.scale import Extent, Scale
from pinxit.stages.train import read_model
from pinxit.storage.store import Store

TOLERANCE = 0.03  # above what another device or precision does


@dataclass(frozen=True)
class Response:
    code: str
    score: float
    descriptor: list[float]

    def is_like(self, other: "Response") -> bool:
        ours, theirs = np.array(self.descriptor), np.array(other.descriptor)
        alike = ours.shape == theirs.shape and np.linalg.norm(ours - theirs) <= TOLERANCE * np.linalg.norm(
            ours
        )
        return bool(alike and abs(self.score - other.score) <= TOLERANCE)


@dataclass(frozen=True, eq=False)
class Canary(Step[Response]):
    stage = "canary"
    result_type = Response
    method: Method
    scale: Scale
    store: Store
    model: str

    @property
    def label(self) -> str:
        return self.method.name

    @property
    def code(self) -> str:
        return code_version(__name__, type(self.method).__module__)

    def inputs(self) -> tuple[object, ...]:
        return self.model, self.code

    def run(self) -> bool:
        size = self.method.view(Extent(1000, 1000, 20), self.scale).size
        # Blotches of every size. The old generator is the one whose stream numpy promises to keep.
        layers = [
            np.random.RandomState(side).randint(0, 256, (side, side, 3), np.uint8) for side in (4, 16, 64)
        ]
        blotches = [
            np.asarray(Image.fromarray(layer).resize(size, Image.Resampling.BICUBIC)) for layer in layers
        ]
        pixels = np.mean(blotches, axis=0).astype(np.uint8)
        picture = Picture(pixels, np.ones(size[::-1], bool), {"all": Outline.of(Box(0, 0, *size))})
        tiles = self.method.prepare(picture, self.scale)
        score = (
            self.method.predict(read_model(self.store, self.model), tiles).patches.mean()
            if len(tiles.boxes)
            else 0
        )
        return self.keep(Response(self.code, float(score), tiles.descriptor.tolist()))
