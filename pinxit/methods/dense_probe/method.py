"""Our own method: a linear probe on frozen features, which discounts whatever varies within a picture.

From sky to face to drapery the subject changes and the hand does not. So the directions in which the
passages of one picture differ are the subject's, and even five works a side show them well.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from pinxit.errors import require
from pinxit.geometry import Box, rescale, tile_grid, wholly_on
from pinxit.methods import backbones
from pinxit.methods.dense_probe.features import NETWORKS, TEXTURE_SCALE, WIDTH, dense_features
from pinxit.methods.dense_probe.probe import fit_probe
from pinxit.methods.method import Method, Picture, Prediction
from pinxit.methods.scale import Extent, Scale, highest_step
from pinxit.training.examples import Example, Model, PatchSet
from pinxit.training.streams import retry_if_out_of_memory

LADDER = (128, 192, 256, 336, 448, 672, 1344, 2688)
PATCHES = 12  # along the side of a square picture
PASSAGE = 4  # patches along the side of a passage
MOST_SUBJECTS = 128  # works from which the subject's directions are learned; more add only time
STEEPNESS = 3  # turns the probe's output, which aims at ±1, into a probability


@dataclass(frozen=True)
class DenseProbe(Method):
    name: ClassVar[str] = "dense-probe"
    summary: ClassVar[str] = (
        "Middle-layer features of frozen DINOv2 (Oquab et al., 2023) and ConvNeXt (Liu et al., 2022) "
        "networks were whitened by their covariance within pictures and classified by class-balanced ridge "
        "regression."
    )
    fit_settings: ClassVar[tuple[str, ...]] = ("ridge", "shrinkage")
    halves: ClassVar[int] = 32

    finest: int = 1344
    ridge: float = 0.02
    shrinkage: float = 1.0
    weights: str = ""

    def __post_init__(self) -> None:
        require(self.finest in LADDER, f"finest must be one of {', '.join(map(str, LADDER))}")
        require(1e-4 <= self.ridge <= 1e4, "ridge must be from 0.0001 to 10000")
        require(0.1 <= self.shrinkage <= 1e4, "shrinkage must be from 0.1 to 10000")

    def weights_hash(self) -> str:
        hashes = [backbones.weights_hash(name, self.weights) for name in NETWORKS]
        return hashlib.sha256("".join(hashes).encode()).hexdigest()

    def choose_scale(self, references: Sequence[Extent]) -> Scale:
        ladder = [step for step in LADDER if step <= self.finest]
        return Scale(highest_step(ladder, [extent.side for extent in references]))

    def prepare(self, picture: Picture, scale: Scale) -> PatchSet:
        height, width = picture.paint.shape
        grid = (
            max(1, round(PATCHES * math.sqrt(width / height))),
            max(1, round(PATCHES * math.sqrt(height / width))),
        )
        cells = tile_grid(grid, 1, 0)
        boxes = rescale(cells, Box(0, 0, *grid), Box(0, 0, width, height))
        if min(width, height) < PATCHES or not (kept := wholly_on(boxes, picture.paint)).any():
            return PatchSet(boxes[:0], np.zeros(0, np.float32))
        pixels = picture.pixels
        if not picture.paint.all():  # attention would carry the background into every patch
            pixels = np.where(
                picture.paint[..., None], pixels, pixels[picture.paint].mean(axis=0).astype(np.uint8)
            )
        features = retry_if_out_of_memory(
            lambda: dense_features(pixels, details_at(scale), grid, self.weights)
        )[kept]

        mean, places = features.mean(axis=0), cells[kept, :2]
        layers = mean.reshape(-1, WIDTH)
        descriptor = (layers / np.linalg.norm(layers, axis=1, keepdims=True)).ravel()
        arrays = {"mean": mean, "departures": _departures(features - mean, places).astype(np.float16)}
        return PatchSet(boxes[kept], descriptor, _softened(features, places).astype(np.float16), arrays)

    def for_training(self, tiles: PatchSet) -> PatchSet:
        arrays = {name: array.astype(np.float32) for name, array in tiles.arrays.items()}
        return replace(tiles, features=None, arrays=arrays)

    def fit(self, examples: Sequence[Example], seed: int, stop_on: Sequence[Example] = ()) -> Model:
        by_work: dict[str, list[Example]] = defaultdict(list)
        for example in examples:
            by_work[example.work].append(example)
        works = [[example.tiles.arrays for example in work] for work in by_work.values()]
        means = np.stack([sum(arrays["mean"] for arrays in work) / len(work) for work in works])
        subjects = works[:: math.ceil(len(works) / MOST_SUBJECTS)]
        within = [
            arrays["departures"] / np.float32(math.sqrt(len(work) * len(subjects)))
            for work in subjects
            for arrays in work
        ]
        autograph = np.array([work[0].autograph for work in by_work.values()])
        slope, intercept = fit_probe(means, np.concatenate(within), autograph, self.ridge, self.shrinkage)
        return {"slope": STEEPNESS * slope, "intercept": np.array([STEEPNESS * intercept], np.float32)}

    def predict(self, model: Model, tiles: PatchSet) -> Prediction:
        features, slope = torch.as_tensor(tiles.features).float(), torch.as_tensor(model["slope"])
        return Prediction(expit((features @ slope).numpy() + model["intercept"]))


def details_at(scale: Scale) -> list[int]:
    """The scales at which a study's pictures are seen window by window."""
    return [step for step in LADDER if TEXTURE_SCALE < step <= scale.step] or [TEXTURE_SCALE]


def _softened(features: NDArray[np.float32], places: NDArray[np.int32]) -> NDArray[np.float32]:
    """Each patch borrows from its neighbours, by weights of 1, 2, 1 each way: alone it is too noisy to map."""
    nearness = np.maximum(2 - np.abs(places[:, None] - places), 0).prod(axis=2).astype(np.float32)
    return nearness @ features / nearness.sum(axis=1, keepdims=True)


def _departures(centred: NDArray[np.float32], places: NDArray[np.int32]) -> NDArray[np.float32]:
    """A row for each passage of one picture, scaled so that rows.T @ rows is the passages' covariance."""
    passages = np.maximum(np.rint((places.max(axis=0) + 1) / PASSAGE), 1)
    passage = np.unique(places * passages // (places.max(axis=0) + 1), axis=0, return_inverse=True)[1]
    member = (passage == np.arange(passage.max() + 1)[:, None]).astype(np.float32)
    return member @ centred / np.sqrt(member.sum(axis=1, keepdims=True) * len(centred))
