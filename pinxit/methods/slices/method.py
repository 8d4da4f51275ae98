"""Salient slices: large tiles at one physical scale, sifted by entropy. The Leonardo paper's method."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from pinxit.errors import BadInput, require
from pinxit.geometry import Box, Boxes, tile_origins
from pinxit.methods.descriptor import describe
from pinxit.methods.method import Method, Picture, Prediction
from pinxit.methods.scale import Extent, Scale, highest_step
from pinxit.methods.slices.network import EIGHT, FIVE, Block, SlicesNetwork
from pinxit.methods.slices.sieve import sift
from pinxit.training.examples import Example, Model, PatchSet
from pinxit.training.layers import initialise
from pinxit.training.loop import Recipe, probabilities, train
from pinxit.training.patches import gather_pixels
from pinxit.training.stopping import Mask, PatchSplit, fair_split

PX_PER_CM = (25, 20, 16, 12.5, 10, 8, 6.4, 5, 4, 1)
SIDES = (1600, 1280, 1024, 800, 640, 512, 400, 320, 256, 200, 160, 128)
FULL_TILE_SIDE = 1024  # the smallest common size at which the largest tile still fits a long picture
SMALLEST_TILE, LARGEST_TILE = 100, 650
# The strides tried for the side with more tiles, as multiples of the other's.
WIDER = np.geomspace(1, 32, 200)


@dataclass(frozen=True)
class Slices(Method):
    blocks: ClassVar[tuple[Block, ...]]
    fit_settings = ("epochs", "patience", "batch", "learning_rate")
    colouring = "four-colour"

    tile: int = 350
    overlap: float = 0.94
    regions: bool = False
    epochs: int = 50
    patience: int = 5
    batch: int = 16
    learning_rate: float = 1e-3

    def __post_init__(self) -> None:
        require(SMALLEST_TILE <= self.tile <= LARGEST_TILE, "tile must be from 100 to 650")
        require(0 <= self.overlap <= 0.95, "overlap must be from 0 to 0.95")
        self.recipe()

    @property
    def reads_regions(self) -> bool:
        return self.regions

    def recipe(self) -> Recipe:
        return Recipe(self.epochs, self.patience, self.batch, self.learning_rate)

    def tile_at(self, scale: Scale) -> int:
        """The tile's side in pixels: it shrinks with the scale, to cover as much of the painting."""
        full = PX_PER_CM[0] if scale.unit == "px/cm" else FULL_TILE_SIDE
        return max(SMALLEST_TILE, round(self.tile * min(1, scale.step / full)))

    def choose_scale(self, references: Sequence[Extent]) -> Scale:
        reaches = [extent.px_per_cm or 0 for extent in references]
        physical = Scale(highest_step(PX_PER_CM, reaches), "px/cm")
        if reaches.count(0) > len(reaches) // 10:
            reason = "the catalogue gives no usable size for some works"
        elif self.tile * physical.step / PX_PER_CM[0] < SMALLEST_TILE:
            reason = f"at the scale that the photographs allow, tiles would be under {SMALLEST_TILE} px"
        elif physical.step == PX_PER_CM[0]:
            return physical
        else:
            allowed = f"{physical.step:g} px per cm, with tiles of {self.tile_at(physical)} px"
            return replace(physical, remark=f"The photographs allow {allowed}; the paper had 25 px per cm.")
        common = Scale(highest_step(SIDES, [extent.side for extent in references]))
        seen = f"the area of a {common.step:g} px square, with tiles of {self.tile_at(common)} px"
        return replace(common, remark=f"The scale is not physical: {reason}. Each work is seen at {seen}.")

    def reach(self, extent: Extent, scale: Scale) -> float:
        # A photograph of unknown size cannot be brought to a physical scale.
        return (extent.px_per_cm or 0) if scale.unit == "px/cm" else extent.side

    def prepare(self, picture: Picture, scale: Scale) -> PatchSet:
        parts = (
            [*map(picture.within, picture.regions.values())] if self.regions else [(Box(0, 0, 0, 0), picture)]
        )
        found = [np.empty((0, 4), np.int32)]
        for box, part in parts:
            boxes = sift(part.pixels, part.paint, self.tile_at(scale), self.overlap)
            found.append(boxes + np.array([box.left, box.top, 0, 0], np.int32))
        boxes = np.unique(np.concatenate(found), axis=0)
        return PatchSet(boxes, describe(picture), arrays={"pixels": picture.pixels})

    def fit(self, examples: Sequence[Example], seed: int, stop_on: Sequence[Example] = ()) -> Model:
        if self.regions and len({each.autograph for each in examples if len(each.tiles.boxes)}) < 2:
            raise BadInput(
                f"{self.name} is set to use regions alone, and on one side no reference work has a region "
                "that holds a tile. Name larger regions in regions.csv, or set a smaller tile."
            )
        split, overlaps = balance(fair_split(examples, seed), self.overlap)
        tiles = split.examples[0].tiles
        model = train(
            lambda: initialise(self._network(tiles), seed), gather_pixels, split, self.recipe(), seed
        )
        return model | {"overlaps": np.array(overlaps)}

    def predict(self, model: Model, tiles: PatchSet) -> Prediction:
        return Prediction(
            probabilities(lambda: self._network(tiles), model, gather_pixels, tiles, self.batch)
        )

    def _network(self, tiles: PatchSet) -> SlicesNetwork:
        return SlicesNetwork(self.blocks, int(tiles.boxes[0, 2]))


@dataclass(frozen=True)
class Slices5(Slices):
    name = "slices-5"
    blocks = FIVE
    summary = (
        "Overlapping tiles whose entropy reached that of the whole picture were classified by a five-layer "
        "convolutional network trained from scratch (Frank and Frank, 2021)."
    )


@dataclass(frozen=True)
class Slices8(Slices):
    name = "slices-8"
    blocks = EIGHT
    summary = (
        "Overlapping tiles whose entropy reached that of the whole picture were classified by a "
        "reconstruction of the eight-layer network of Frank and Frank (2021), trained from scratch."
    )


def balance(split: PatchSplit, overlap: float) -> tuple[PatchSplit, tuple[float, float]]:
    """Lower the training overlap of the side with more tiles until both have about as many.

    Also returns the overlaps: comparative, then autograph. The other side keeps the scoring overlap.
    """
    tile = int(split.examples[0].tiles.boxes[0, 2])
    stride = int(tile_origins(2 * tile, tile, overlap)[1])
    pairs = list(zip(split.examples, split.training, strict=True))
    counts = [sum(mask.sum() for each, mask in pairs if each.autograph == side) for side in (False, True)]
    richer = bool(counts[1] > counts[0])

    def thinned(wider: float) -> list[Mask]:
        return [
            _thin(each.tiles.boxes, mask, stride, wider) if each.autograph == richer else mask
            for each, mask in pairs
        ]

    def shortfall(wider: float) -> int:
        return 2 * min(counts) - sum(int(mask.sum()) for mask in thinned(wider))

    after = bisect_left(WIDER, 0, hi=len(WIDER) - 1, key=shortfall)
    wider = min(WIDER[max(after - 1, 0) : after + 1], key=lambda wider: abs(shortfall(wider)))
    kept, lowered = 1 - stride / tile, 1 - stride * wider / tile
    return replace(split, training=thinned(wider)), (kept, lowered) if richer else (lowered, kept)


def _thin(boxes: Boxes, mask: Mask, stride: int, wider: float) -> Mask:
    """The tiles of a grid with a wider stride, each moved to the next that was sifted. At least one stays."""
    lines = boxes[:, :2] // stride
    kept = mask & (lines // wider > (lines - 1) // wider).all(axis=1)
    return kept if kept.any() else mask & (mask.cumsum() == (mask.sum() + 1) // 2)
