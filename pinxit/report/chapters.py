"""The close look at one photograph: its maps, and its passages beside those of the reference works."""

import math
import zlib
from base64 import b64encode
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pinxit.drawing.colours import COLOURINGS, DEFAULT_COLOURING, Pixels
from pinxit.drawing.maps import flat_cells, probability_map
from pinxit.drawing.triptych import STACKED_ABOVE, three_panels
from pinxit.geometry import Box, Boxes, Outline, Size
from pinxit.report.album import Album, Illustration
from pinxit.report.outlines import Labelled, labelled
from pinxit.report.verdicts import Card
from pinxit.results import Run
from pinxit.stages.passages import Match, Passage

MOST_CHAPTERS, MOST_COMPARISONS = 24, 192
AT_FULL_SIZE = 5  # more chapters than this share the same number of pixels
LEAST_SHRINK = 0.55
PHOTOGRAPH_PIXELS, STILL_PIXELS, LOCATOR_PIXELS, PASSAGE_PIXELS = 1500, 560, 260, 200
# A label's radius over the longer side, where the picture is smallest.
MAP_LABEL, LOCATOR_LABEL = 0.028, 0.045
STEPS = 1000  # the map keeps, and shows, three decimals


@dataclass(frozen=True)
class Comparison:
    label: str  # empty for a region, which has its number
    passage: Passage
    picture: Illustration
    matches: dict[str, list[tuple[str, Illustration]]]  # files and their passages, by side


@dataclass(frozen=True)
class Chapter:
    card: Card
    photograph: Illustration
    still: Illustration  # the first method's overlay, for readers without scripts
    maps: dict[str, dict[str, Any]]  # by method
    regions: list[Labelled]  # in the order of the entry's
    areas: list[Labelled]  # in the order of the card's
    comparisons: list[Comparison]
    locator: Illustration | None  # shows where the passages lie

    @property
    def passages(self) -> list[Labelled]:
        outlines = {each.label: Outline.of(each.passage.box) for each in self.comparisons if each.label}
        return labelled(outlines, self.photograph.box, LOCATOR_LABEL)

    @property
    def is_wide(self) -> bool:
        return self.photograph.box.width > STACKED_ABOVE * self.photograph.box.height


def chapters(cards: list[Card], run: Run, album: Album) -> list[Chapter]:
    """For the first of the cards that have a map."""
    cards = [card for card in cards if card.methods][:MOST_CHAPTERS]
    shrink = max(math.sqrt(AT_FULL_SIZE / max(len(cards), AT_FULL_SIZE)), LEAST_SHRINK)
    # Filtered as it is read, since a large study has many millions of patches.
    patches = (
        pl.scan_parquet(run.store.read("patches.parquet"))
        .filter(pl.col("file").is_in([card.entry.file for card in cards]))
        .collect()
        .partition_by("file", "method", as_dict=True)
    )

    def passage(match: Match) -> tuple[str, Illustration]:
        return match.file, album.ask(match.file, PASSAGE_PIXELS * shrink, match.box)

    made = []
    for card in cards:
        file = card.entry.file
        photograph = run.record.photographs[file]
        own = [
            (table.select(Box._fields).to_numpy(), table["probability"].to_numpy())
            for table in (patches[file, method] for method in card.methods)
        ]
        passages = [each for each in run.passages.get(file, []) if each.region in ("", *card.entry.regions)]
        comparisons = [
            Comparison(
                "" if each.region else ascii_uppercase[index],
                each,
                passage(Match(file, each.box))[1],
                {
                    "autograph": [*map(passage, each.autograph)],
                    "comparative": [*map(passage, each.comparative)],
                },
            )
            for index, each in enumerate(passages[: MOST_COMPARISONS // len(cards)])
        ]
        regions = [*card.entry.regions.values()]
        shapes = enumerate(regions + [area.outline for area in card.areas], 1)
        outlines = labelled({str(number): shape for number, shape in shapes}, photograph.frame, MAP_LABEL)
        made.append(
            Chapter(
                card,
                album.ask(file, PHOTOGRAPH_PIXELS * shrink),
                album.ask(file, STILL_PIXELS * shrink, retouch=partial(_overlay, *own[0], photograph.frame)),
                {name: _packed(*each, photograph.size) for name, each in zip(card.methods, own, strict=True)},
                outlines[: len(regions)],
                outlines[len(regions) :],
                comparisons,
                album.ask(file, LOCATOR_PIXELS) if any(each.label for each in comparisons) else None,
            )
        )
    return made


def _overlay(boxes: Boxes, probabilities: NDArray[np.floating], frame: Box, picture: Pixels) -> Pixels:
    heat = probability_map(boxes, probabilities, frame, (picture.shape[1], picture.shape[0]))
    return three_panels(picture, heat, COLOURINGS[DEFAULT_COLOURING], em=12)[-1]


def _packed(boxes: Boxes, probabilities: NDArray[np.floating], photograph: Size) -> dict[str, Any]:
    """A map for viewer.js, exact to the photograph's pixel: where its cells end, and each one's mean.

    Means are in thousandths, and -1 where nothing was scored. Their differences deflate far better than they.
    """
    means, widths, heights = flat_cells(boxes, probabilities, photograph)
    steps = np.nan_to_num(np.rint(means.astype(float) * STEPS), nan=-1).ravel()
    return {
        "rights": widths.cumsum().tolist(),
        "bottoms": heights.cumsum().tolist(),
        "cells": b64encode(zlib.compress(np.diff(steps, prepend=0).astype("<i2").tobytes())).decode(),
    }
