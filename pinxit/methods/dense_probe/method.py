"""Our own method: a linear probe on frozen features, which discounts whatever varies within a picture.

From sky to face to drapery the subject changes and the hand does not. So the directions in which the
passages of one picture differ are the subject's, and even five works a side show them well. Likewise the
directions in which a poorer photograph moves a picture are the camera's.
"""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import ClassVar

import numpy as np
from scipy.special import expit

from pinxit.errors import require
from pinxit.geometry import Box, rescale, tile_grid, wholly_on
from pinxit.methods.dense_probe import cells
from pinxit.methods.dense_probe.probe import Space, Whitening
from pinxit.methods.dense_probe.views import DETAIL, LADDER, OVERVIEW, WIDTH
from pinxit.methods.method import Method, Picture, Prediction, Prior
from pinxit.methods.scale import Extent, Scale, highest_step
from pinxit.methods.weights import weights_hash
from pinxit.training.examples import Example, Model, PatchSet

CELL, MOST_CELLS = 14, 48  # pixels of the detail view; cells along the side of a square picture
STEEPNESS = 3  # turns a probe's output, which aims at ±1, into log odds
MAP_RIDGE, MAP_STEEPNESS = 1.5, 2  # a probe that fits whole pictures closely is mostly noise on a cell
VIEWS = slice(0, WIDTH), slice(WIDTH, 2 * WIDTH)


@dataclass(frozen=True)
class DenseProbe(Method):
    name: ClassVar[str] = "dense-probe"
    summary: ClassVar[str] = (
        "Each colour channel was stretched to a fixed range. Middle-layer features of two frozen DINOv2 networks "
        "(Oquab et al., 2023) were whitened by their covariance within pictures and between photographs of one "
        "picture, and classified by ridge regression, with one probe for the whole picture and another for its map."
    )
    fit_settings: ClassVar[tuple[str, ...]] = ("ridge", "shrinkage")
    halves: ClassVar[int] = 32
    fold_batches: ClassVar[int] = 8
    retakes: ClassVar[int] = 16
    # Fitted by `python -m benchmarks.fit_prior`, which tests/test_prior.py holds to these features.
    prior: ClassVar[Prior] = Prior(
        gap=3.01, gap_weight=15.43, variance=2.77, variance_weight=8.18, doubt=2.41
    )

    finest: int = 1344
    ridge: float = 0.05
    shrinkage: float = 3.0
    weights: str = ""

    def __post_init__(self) -> None:
        require(self.finest in LADDER, f"finest must be one of {', '.join(map(str, LADDER))}")
        require(1e-4 <= self.ridge <= 1e4, "ridge must be from 0.0001 to 10000")
        require(0.1 <= self.shrinkage <= 1e4, "shrinkage must be from 0.1 to 10000")

    def weights_hash(self) -> str:
        hashes = [weights_hash(name, self.weights) for name in (OVERVIEW, DETAIL)]
        return hashlib.sha256("".join(hashes).encode()).hexdigest()

    def choose_scale(self, references: Sequence[Extent]) -> Scale:
        ladder = [step for step in LADDER if step <= self.finest]
        return Scale(highest_step(ladder, [extent.side for extent in references]))

    def prepare(self, picture: Picture, scale: Scale) -> PatchSet:
        # These import torch, which fitting does not need.
        from pinxit.methods.dense_probe.features import dense_features, glance

        height, width = picture.paint.shape
        side, shape = min(LADDER[int(scale.step)] / CELL, MOST_CELLS), math.sqrt(width / height)
        grid = max(1, round(side * shape)), max(1, round(side / shape))
        places = tile_grid(grid, 1, 0)
        boxes = rescale(places, Box(0, 0, *grid), Box(0, 0, width, height))
        nothing = PatchSet(boxes[:0], np.zeros(0, np.float32))
        if min(width, height) < CELL or not (on_paint := wholly_on(boxes, picture.paint)).any():
            return nothing
        pixels = cells.stretched(picture)
        if not (kept := on_paint & ~cells.is_plain(pixels, grid)).any():
            return nothing
        features, places = dense_features(pixels, int(scale.step), grid, self.weights)[kept], places[kept, :2]
        mean = features.mean(axis=0)
        arrays = {
            "mean": mean,
            "departures": cells.departures(features - mean, places, grid).astype(np.float16),
            **glance(pixels, self.weights)._asdict(),
        }
        if picture.retake is not None:
            retake = cells.stretched(Picture(picture.retake, picture.paint))
            again = dense_features(retake, int(scale.step), grid, self.weights)
            again = again[on_paint & ~cells.is_plain(retake, grid)]
            arrays["retake"] = (again.mean(axis=0) if len(again) else mean) - mean
        descriptor = np.concatenate([mean[view] / np.linalg.norm(mean[view]) for view in VIEWS])
        detail = cells.smoothed(features[:, VIEWS[1]], places, pixels, grid)
        return PatchSet(boxes[kept], descriptor, detail.astype(np.float16), arrays)

    def for_training(self, tiles: PatchSet) -> PatchSet:
        arrays = {
            name: array for name, array in tiles.arrays.items() if name in ("mean", "departures", "retake")
        }
        return replace(tiles, features=None, arrays=arrays)

    def fit(self, examples: Sequence[Example], seed: int, stop_on: Sequence[Example] = ()) -> Model:
        return self.fit_folds(examples, [frozenset()])[0]

    def fit_folds(self, examples: Sequence[Example], folds: Sequence[frozenset[str]]) -> list[Model]:
        """A model has a row for each contrast: a probe's slope, and last its intercept.

        The folds share one whitening, which is learned from the works that none of them leaves out.
        """
        by_work: dict[str, list[Example]] = defaultdict(list)
        for example in examples:
            by_work[example.work].append(example)
        works = [work[0] for work in by_work.values()]
        rows, unseen = (
            {work: row for row, work in enumerate(by_work)},
            np.zeros((len(folds), len(works)), bool),
        )
        for marks, fold in zip(unseen, folds, strict=True):
            marks[[rows[work] for work in fold if work in rows]] = True
        seen, autograph = np.asarray(~unseen.any(axis=0)), np.array([work.autograph for work in works])
        space = self.whitened([[each.tiles for each in work] for work in by_work.values()], seen)
        names = ["", *sorted({name for work in works for name in work.contrasts})]

        def probes(views: list[int], ridge: float) -> np.ndarray:
            """(folds, contrasts, features + 1). A contrast that a fold robs of its rival keeps the first's probe."""
            fitted = np.zeros((len(folds), len(names), len(views) * WIDTH + 1), np.float32)
            for row, name in enumerate(names):
                part = autograph | [not name or name in work.contrasts for work in works]
                fitted[:, row] = fitted[:, 0]
                if (sound := (part & ~autograph & ~unseen).any(axis=1)).any():
                    fitted[sound, row] = space.probes(views, autograph, ridge, [*unseen[sound]], part)
            return fitted

        listed = np.frombuffer(json.dumps(names).encode(), np.uint8)
        both = zip(
            STEEPNESS * probes([0, 1], self.ridge), MAP_STEEPNESS * probes([1], MAP_RIDGE), strict=True
        )
        return [{"names": listed, "whole": whole, "map": local} for whole, local in both]

    def whitened(self, works: Sequence[Sequence[PatchSet]], seen: np.ndarray) -> Space:
        """Each work's mean features, from its photographs, with a whitening of each view from the works `seen`."""
        means = np.array([sum(tiles.arrays["mean"] for tiles in work) / len(work) for work in works])
        used = [work[0].arrays for work in compress(works, seen)]
        retakes = np.reshape([each["retake"] for each in used if "retake" in each], (-1, 2 * WIDTH))
        whitenings = [
            Whitening(
                means[seen, view], [e["departures"][:, view] for e in used], retakes[:, view], self.shrinkage
            )
            for view in VIEWS
        ]
        return Space(means, whitenings, seen)

    def predict(self, model: Model, tiles: PatchSet) -> Prediction:
        local = model["map"]
        maps = expit(np.asarray(tiles.features, np.float32) @ local[:, :-1].T + local[:, -1]).T
        return _prediction(model, tiles, maps)

    def predict_whole(self, model: Model, tiles: PatchSet) -> Prediction:
        return _prediction(model, tiles, np.zeros((len(model["whole"]), 0), np.float32))


def _prediction(model: Model, tiles: PatchSet, maps: np.ndarray) -> Prediction:
    """`maps` has a row for each contrast."""
    slopes, intercepts = model["whole"][:, :-1], model["whole"][:, -1]
    scores = expit(np.einsum("ij,j->i", slopes, tiles.arrays["mean"], dtype=float) + intercepts).tolist()
    _, *names = json.loads(model["names"].tobytes())
    against = zip(names, maps[1:], scores[1:], strict=True)
    return Prediction(maps[0], {"": scores[0]}, against={n: Prediction(m, {"": s}) for n, m, s in against})
