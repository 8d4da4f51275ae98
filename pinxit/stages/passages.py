"""Passages: a work's most and least artist-like, each with the closest in the reference works."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pinxit.cache.code_version import code_version
from pinxit.cache.step import Step
from pinxit.geometry import Box, Boxes, rescale, shared_area
from pinxit.stages.ingest import read_preview
from pinxit.stages.predict import PredictPhotograph
from pinxit.stages.tile import TilePhotograph
from pinxit.storage.store import prefetch
from pinxit.training.examples import PatchSet

End = Literal["most", "least"]
EACH_END = 2  # passages of each kind for a photograph
NEAREST = 2  # works on each side for a passage


@dataclass(frozen=True)
class Match:
    file: str
    box: Box  # in pixels of its upright photograph


@dataclass(frozen=True)
class Passage:
    kind: End
    box: Box
    score: float
    autograph: list[Match]  # the closest first
    comparative: list[Match]


def _passages(
    tile: TilePhotograph, tiles: PatchSet
) -> tuple[Boxes, NDArray[np.float32], NDArray[np.float32]]:
    """The fullest blocks of up to 3 × 3 patches: their boxes, their features, and each one's weights on the patches."""
    corners, sizes = tiles.boxes[:, :2], tiles.boxes[:, 2:]
    member = (np.abs(corners[:, None] - corners) < 1.5 * np.median(sizes, axis=0)).all(axis=2)
    member = member[member.sum(axis=1) == member.sum(axis=1).max()]
    starts = np.array([corners[row].min(axis=0) for row in member])
    ends = np.array([(corners + sizes)[row].max(axis=0) for row in member])
    weights = (member / member.sum(axis=1, keepdims=True)).astype(np.float32)
    return (
        tile.in_photograph(np.hstack([starts, ends - starts])),
        weights @ np.asarray(tiles.features, np.float32),
        weights,
    )


def _worth_showing(tile: TilePhotograph, boxes: Boxes) -> NDArray[np.bool_]:
    """A passage of plain dark background gives the eye nothing to compare."""
    grey = read_preview(tile.cache, tile.photograph)[..., 1]
    shown = rescale(boxes, tile.photograph.frame, Box(0, 0, *grey.shape[::-1]))
    contrast = np.array([grey[Box(*box).slices].std() for box in shown])
    return contrast >= np.median(contrast) / 2


def _extremes(boxes: Boxes, scores: NDArray[np.float64], free: NDArray[np.bool_]) -> list[tuple[End, int]]:
    """The highest and the lowest of those that are `free`, in turn, none overlapping another."""
    chosen: list[tuple[End, int]] = []
    for sign in (1, -1) * EACH_END:
        if free.any():
            index = int(np.where(free, sign * scores, -np.inf).argmax())
            free &= shared_area(boxes, Box(*boxes[index])) == 0
            chosen.append(("most" if sign > 0 else "least", index))
    return sorted(chosen, key=lambda pair: -scores[pair[1]])


@dataclass(frozen=True, eq=False)
class Passages(Step[dict[str, list[Passage]]]):
    """One step for all the photographs, so that each reference is read once. Its result is by file."""

    stage = "passages"
    result_type = dict[str, list[Passage]]
    subjects: list[
        tuple[PredictPhotograph, frozenset[str]]
    ]  # each with its kin, which it is not compared with
    references: list[TilePhotograph]

    @property
    def label(self) -> str:
        return "questioned works"

    def inputs(self) -> tuple[object, ...]:
        return (
            [
                (prediction.tile.entry.file, prediction.key, sorted(group))
                for prediction, group in self.subjects
            ],
            [(tile.entry.file, tile.entry.work, tile.entry.role, tile.key) for tile in self.references],
            code_version(__name__),
        )

    def run(self) -> bool:
        found: dict[str, list[Passage]] = {}
        asked, queries = [], []
        for prediction, group in self.subjects:
            boxes, features, weights = _passages(prediction.tile, prediction.tile.tiles())
            scores = weights @ np.array(prediction.result().probabilities)
            for kind, index in _extremes(boxes, scores, _worth_showing(prediction.tile, boxes)):
                passage = Passage(kind, Box(*boxes[index].tolist()), float(scores[index]), [], [])
                found.setdefault(prediction.tile.entry.file, []).append(passage)
                asked.append((passage, group))
                queries.append(features[index])

        wanted, distances, places = np.array(queries), [], []
        for boxes, features, _ in map(
            _passages, self.references, prefetch(TilePhotograph.tiles, self.references)
        ):
            # The distance squared, less the query's own length squared, which changes no order.
            apart = (features**2).sum(axis=1) - 2 * wanted @ features.T
            distances.append(apart.min(axis=1))
            places.append(boxes[apart.argmin(axis=1)].tolist())
        for query, (passage, group) in enumerate(asked):
            shown = set(group)
            for index in np.argsort([row[query] for row in distances]):
                entry = self.references[index].entry
                matches = passage.autograph if entry.role == "autograph" else passage.comparative
                if len(matches) < NEAREST and entry.work not in shown:
                    matches.append(Match(entry.file, Box(*places[index][query])))
                    shown.add(entry.work)
        return self.keep(found)
