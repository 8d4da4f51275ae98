"""Passages: a work's regions and its most and least artist-like, each with the closest in the reference works."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
from PIL import Image

from pinxit import progress
from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step, digest
from pinxit.drawing.cells import Cells, Template
from pinxit.geometry import Box, Outline, fit_within, homography, shared_area
from pinxit.photographs.straighten import straighten
from pinxit.stages.ingest import PREVIEW
from pinxit.stages.predict import PredictedCollection, PredictPhotograph
from pinxit.stages.tile import TilePhotograph
from pinxit.storage.store import prefetch

Kind = Literal["most", "least", "region"]
EACH_END = 2  # most and least artist-like passages for a photograph
NEAREST = 2  # works on each side for a passage
SEARCHED = 24  # photographs on each side, the nearest by descriptor
GLANCE = 256  # pixels, at which a picture is searched for what gives the eye something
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
    preview = Image.open(io.BytesIO(tile.cache.read(tile.photograph.key + PREVIEW)))
    preview.draft("L", fit_within(preview.size, GLANCE))  # which a JPEG decodes far more quickly
    grey = np.asarray(preview.convert("L"))
    seen = tile.seen.mapped(homography(tile.photograph.frame, Box(0, 0, *grey.shape[::-1])))
    return Cells.of(tile.tiles(), straighten(grey, seen, fit_within(tile.view.size, GLANCE)), tile.view.size)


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
class Passages(Step[list[Passage]]):
    stage = "passages"
    result_type = list[Passage]
    prediction: PredictPhotograph
    predicted: PredictedCollection
    references: str  # a digest of all that there are

    @property
    def label(self) -> str:
        return self.prediction.label

    def inputs(self) -> tuple[object, ...]:
        entry, groups = self.prediction.tile.entry, self.predicted.tiled.audited.groups
        own = self.prediction.key, entry.regions, sorted(groups[entry.file].works)
        return own, self.references, code_version(__name__)

    def run(self) -> bool:
        return _search([self])[0]


def _search(steps: Sequence[Passages]) -> list[bool]:
    """Run these steps together, so that each reference is read once."""
    sought = {step: [*_own_passages(step.prediction)] for step in steps}
    candidates: dict[tuple[Passages, int], list[tuple[float, Box, TilePhotograph]]] = defaultdict(list)
    seeking: dict[TilePhotograph, list[Passages]] = defaultdict(list)
    for step in steps:
        for tile in _searched(step.predicted, step.prediction.tile.entry.file):
            seeking[tile].append(step)
    for tile, cells in zip(seeking, prefetch(_cells, seeking), strict=True):
        for step in seeking[tile]:
            for number, (passage, template) in enumerate(sought[step]):
                candidates[step, number].append((*_closest(passage, template, tile, cells), tile))
    for (step, number), found in candidates.items():
        passage, shown = sought[step][number][0], set()
        for _, box, tile in sorted(found, key=lambda candidate: (-candidate[0], candidate[2].entry.file)):
            matches = passage.autograph if tile.entry.role == "autograph" else passage.comparative
            if len(matches) < NEAREST and tile.entry.work not in shown:
                matches.append(Match(tile.entry.file, box))
                shown.add(tile.entry.work)
    return [step.keep([passage for passage, _ in sought[step]]) for step in steps]


def _searched(predicted: PredictedCollection, file: str) -> list[TilePhotograph]:
    """The nearest references on each side, outside a photograph's leakage group. Like-named regions come first."""
    tiled, predictions = predicted.tiled, predicted.predictions
    references, group = tiled.references, tiled.audited.groups[file].works
    descriptors = np.array([predictions[entry.file].arrays["descriptor"] for entry in references], np.float32)
    distances = np.linalg.norm(descriptors - predictions[file].arrays["descriptor"], axis=1)
    names = {name.casefold() for name in tiled.tiles[file].entry.regions}
    nearest = [references[index] for index in distances.argsort(kind="stable")]
    nearest.sort(key=lambda entry: names.isdisjoint(map(str.casefold, entry.regions)))
    sides = (
        [entry.file for entry in nearest if entry.role == role and entry.work not in group][:SEARCHED]
        for role in ("autograph", "comparative")
    )
    return [tiled.tiles[each] for side in sides for each in side]


def find_passages(predicted: PredictedCollection) -> dict[str, list[Passage]]:
    """Those of each questioned work, by file."""
    tiled, ledger = predicted.tiled, predicted.tiled.audited.ledger
    references = digest(
        [(e.file, e.work, e.role, e.regions, tiled.tiles[e.file].key) for e in tiled.references]
    )
    steps = {
        file: Passages(ledger.cache, step, predicted, references)
        for file, step in predicted.steps.items()
        if step.tile.entry.role == "questioned"
    }
    stage = Stage("Finding like passages", ledger, [*steps.values()], list)
    with stage.missing() as (missing, computed):
        computed += _search(cast(list[Passages], missing))
        for _ in missing:
            progress.tell(progress.Advanced())
    return dict(zip(steps, stage.result(), strict=True))
