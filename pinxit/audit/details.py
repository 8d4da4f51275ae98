"""A close-up is no picture of its own: it is a region of the whole that it shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pinxit.audit.leakage import Pairs
from pinxit.catalogue.entries import Entry
from pinxit.geometry import Box, Outline, homography

GRID = 10_000  # on which shares of a picture become whole numbers


@dataclass(frozen=True)
class Detail:
    whole: str  # the file of the photograph on which it lies
    outline: Outline  # in that photograph's pixels


def region_name(close_up: str) -> str:
    return f"detail {close_up}"


def find_details(entries: Sequence[Entry], pairs: Pairs, corners: Mapping[str, Outline]) -> dict[str, Detail]:
    """By the close-up's file. Its own work comes first.

    `corners` are those of the painting in each photograph where they are sure: no other can be a whole.
    """
    work = {entry.file: entry.work for entry in entries}
    placed = [
        (files[pair.close_up], files[1 - pair.close_up], pair.corners)
        for files, pair in pairs.items()
        if pair.close_up is not None
        and pair.corners
        and work.keys() >= set(files)
        and files[1 - pair.close_up] in corners
    ]
    close_ups, details = {close_up for close_up, _, _ in placed}, {}
    for close_up, whole, shares in sorted(
        placed, key=lambda p: (p[1] not in close_ups, work[p[0]] == work[p[1]], p[1])
    ):
        outline = Outline.through(np.clip(shares, 0, 1) * GRID).mapped(
            homography(Box(0, 0, GRID, GRID), corners[whole])
        )
        details[close_up] = Detail(whole, outline)
    return details


def placed_on_own_work(entries: Sequence[Entry], details: Mapping[str, Detail]) -> dict[str, Detail]:
    """The close-ups whose whole is another photograph of their own work."""
    work = {entry.file: entry.work for entry in entries}
    return {file: d for file, d in details.items() if work[file] == work[d.whole] and d.whole not in details}


def with_details(entries: Sequence[Entry], details: Mapping[str, Detail]) -> list[Entry]:
    """Each whole, with its close-ups among its regions."""
    return [
        replace(
            entry,
            regions=entry.regions
            | {region_name(f): d.outline for f, d in details.items() if d.whole == entry.file},
        )
        for entry in entries
    ]
