"""Passages: a work's regions and its most and least artist-like, each with the closest in the reference works."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step
from pinxit.drawing.cells import Cells, Template
from pinxit.geometry import Box, Outline, homography, shared_area
from pinxit.photographs.straighten import straighten
from pinxit.stages.ingest import read_preview
from pinxit.stages.predict import PredictedCollection, PredictPhotograph
from pinxit.stages.tile import TilePhotograph
from pinxit.storage.store import prefetch

Kind = Literal["most", "least", "region"]
EACH_END = 2  # most and least artist-like passages for a photograph
NEAREST = 2  # works on each side for a passage
SEARCHED = 100  # photographs on each side, the nearest by descriptor
SAME_NAME = 10  # added to a likeness, so that a region that the user has named alike comes first


@dataclass(frozen=True)
class Match:
    file: str
    box: Box  # in pixels of its upright photograph


@dataclass(frozen=True)
class Passage:
    kind: Kind
    box: Box
    score: float
    autograph: list[Match]  # the closest first
    comparative: list[Match]
    region: str = ""  # its name, if its kind is "region"


def _cells(tile: TilePhotograph) -> Cells:
    grey = np.ascontiguousarray(read_preview(tile.cache, tile.photograph)[..., 1])
    seen = tile.seen.mapped(homography(tile.photograph.frame, Box(0, 0, *grey.shape[::-1])))
    return Cells.of(tile.tiles(), straighten(grey, seen, tile.view.size))


def _in_photograph(tile: TilePhotograph, box: Box) -> Box:
    return Box(*tile.in_photograph(np.array([box]))[0].tolist())


def _own_passages(prediction: PredictPhotograph) -> Iterator[tuple[Passage, Template]]:
    """A photograph's two ends, highest first, and then its regions. They have no matches yet."""
    tile, (_, probabilities) = prediction.tile, prediction.patches()
    cells = _cells(tile)
    boxes, scores, free = cells.passages(probabilities)
    ends: list[tuple[float, Kind, Box]] = []
    for sign in (1, -1) * EACH_END:
        if free.any():
            index = int(np.where(free, sign * scores, -np.inf).argmax())
            box = Box(*boxes[index].tolist()).within(Box(0, 0, *tile.view.size))
            free &= shared_area(boxes, box) == 0
            ends.append((float(scores[index]), "most" if sign > 0 else "least", box))
    for score, kind, box in sorted(ends, reverse=True):
        yield Passage(kind, _in_photograph(tile, box), score, [], []), cells.template(Outline.of(box))
    for name, shape in tile.regions.items():
        if by_split := prediction.result().parts[name].scores:
            box = tile.entry.regions[name].bounds.within(tile.seen.bounds)
            yield Passage("region", box, by_split[prediction.scorer], [], [], name), cells.template(shape)


def _closest(passage: Passage, template: Template, tile: TilePhotograph, cells: Cells) -> tuple[float, Box]:
    """How like a passage the closest in one reference photograph is, and where that lies."""
    for name, shape in tile.regions.items():
        box = tile.entry.regions[name].bounds.within(tile.seen.bounds)
        if name.casefold() == passage.region.casefold() and min(box.size):
            return SAME_NAME + float((cells.template(shape).blocks * template.blocks).sum()), box
    likeness, box = cells.closest(template)
    return likeness, _in_photograph(tile, box.within(Box(0, 0, *tile.view.size)))


@dataclass(frozen=True, eq=False)
class Passages(Step[dict[str, list[Passage]]]):
    """One step for all the photographs, so that each reference is read once. Its result is by file."""

    stage = "passages"
    result_type = dict[str, list[Passage]]
    predicted: PredictedCollection
    files: list[str]  # whose passages are sought

    @property
    def label(self) -> str:
        return "questioned works"

    def inputs(self) -> tuple[object, ...]:
        tiled, steps = self.predicted.tiled, self.predicted.steps
        return (
            [
                (f, steps[f].key, steps[f].tile.entry.regions, sorted(tiled.audited.groups[f].works))
                for f in self.files
            ],
            [(e.file, e.work, e.role, e.regions, tiled.tiles[e.file].key) for e in tiled.references],
            code_version(__name__),
        )

    def run(self) -> bool:
        predicted, files = self.predicted, [entry.file for entry in self.predicted.tiled.references]
        descriptors = np.array(
            [predicted.predictions[file].arrays["descriptor"] for file in files], np.float32
        )
        searched = {file: _searched(predicted, file, files, descriptors) for file in self.files}
        references = [predicted.tiled.tiles[file] for file in sorted(set().union(*searched.values()))]
        found: dict[str, list[Passage]] = {}
        sought: list[tuple[Passage, Template, set[str], list[tuple[float, Box, TilePhotograph]]]] = []
        for file, among in searched.items():
            for passage, template in _own_passages(predicted.steps[file]):
                found.setdefault(file, []).append(passage)
                sought.append((passage, template, among, []))
        for tile, cells in zip(references, prefetch(_cells, references), strict=True):
            for passage, template, among, candidates in sought:
                if tile.entry.file in among:
                    candidates.append((*_closest(passage, template, tile, cells), tile))
        for passage, _, _, candidates in sought:
            shown = set()
            for _, box, tile in sorted(candidates, key=lambda candidate: -candidate[0]):
                matches = passage.autograph if tile.entry.role == "autograph" else passage.comparative
                if len(matches) < NEAREST and tile.entry.work not in shown:
                    matches.append(Match(tile.entry.file, box))
                    shown.add(tile.entry.work)
        return self.keep(found)


def _searched(
    predicted: PredictedCollection, file: str, files: Sequence[str], descriptors: NDArray[np.float32]
) -> set[str]:
    """The nearest references on each side, outside a photograph's leakage group. Like-named regions come first."""
    tiles, group = predicted.tiled.tiles, predicted.tiled.audited.groups[file].works
    names = {name.casefold() for name in tiles[file].entry.regions}
    distances = np.linalg.norm(descriptors - predicted.predictions[file].arrays["descriptor"], axis=1)
    nearest = [tiles[files[index]].entry for index in distances.argsort(kind="stable")]
    nearest.sort(key=lambda entry: names.isdisjoint(map(str.casefold, entry.regions)))
    sides = (
        [entry.file for entry in nearest if entry.role == role and entry.work not in group][:SEARCHED]
        for role in ("autograph", "comparative")
    )
    return {file for side in sides for file in side}


def plan_passages(predicted: PredictedCollection) -> Stage[dict[str, list[Passage]]]:
    """One step, if any work is questioned."""
    ledger = predicted.tiled.audited.ledger
    files = [file for file, step in predicted.steps.items() if step.tile.entry.role == "questioned"]
    steps = [Passages(ledger.cache, predicted, files)] if files else []
    return Stage("Finding like passages", ledger, steps, lambda found: found[0] if found else {})
