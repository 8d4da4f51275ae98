"""The duplicate search and the confound audit on real paintings: python -m benchmarks.likeness PAINTINGS"""

import csv
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pinxit.audit.confound import AcquisitionMetadata, find_confound
from pinxit.audit.likeness import (
    SAME_DESIGN,
    SAME_SURFACE,
    Agreement,
    Signature,
    agreement,
    shortlist,
    signature,
)
from pinxit.geometry import fit_within
from pinxit.photographs.background import find_paint
from pinxit.photographs.decode import decode, read_header

FIVE = ("van-gogh", "monet", "rembrandt", "raphael", "sisley")
ORIGINAL = "edinburgh-nat-gallery"
ORIGINAL_AGAIN = "raphael-20"  # `raphael` holds the Bridgewater Madonna too
SHUFFLES = 100

Pairs = dict[tuple[str, str], Agreement]


def artists(collection: Path) -> dict[Path, str]:
    with (collection / "works.csv").open(encoding="utf-8") as file:
        return {collection / row["file"]: row["artist"] for row in csv.DictReader(file)}


def signatures(collection: Path) -> dict[str, Signature]:
    found = {}
    for path in artists(collection):
        header = read_header(path, path.name)
        rgba = decode(path, path.name, None, fit_within((header.width, header.height), 1600))
        found[path.stem] = signature(rgba[..., :3], find_paint(rgba))
    return found


def provenances(collection: Path) -> list[AcquisitionMetadata]:
    """The first row's artist is the one studied."""
    labels = artists(collection)
    studied, found = next(iter(labels.values())), []
    for path, artist in labels.items():
        header = read_header(path, path.name)
        size = header.width, header.height
        found.append(AcquisitionMetadata(path.stem, artist == studied, *size, header.traits, ""))
    return found


def search(photographs: dict[str, Signature]) -> Pairs:
    names, items = list(photographs), list(photographs.values())
    return {(names[i], names[j]): agreement(items[i], items[j]) for i, j in shortlist(items)}


def tally(title: str, pairs: Iterable[Agreement]) -> None:
    found = list(pairs)
    kinds, (design, surface) = [pair.likeness for pair in found], np.array(found).T
    print(
        f"{title}: {len(found)} compared, {kinds.count('same-work')} same-work, "
        f"{kinds.count('same-composition')} same-composition; "
        f"design {design.min():.2f} to {design.max():.2f}, surface {surface.min():.2f} to {surface.max():.2f}"
    )


def main(paintings: Path) -> None:
    print(f"Thresholds: design {SAME_DESIGN}, surface {SAME_SURFACE}")
    every = {name: signatures(paintings / name) for name in (*FIVE, "van-gogh-twice", "bridgewater")}
    twice = search(every["van-gogh-twice"])
    tally("van-gogh-twice, the 28 pairs", (pair for (a, b), pair in twice.items() if a[:-1] == b[:-1]))
    tally("van-gogh-twice, others", (pair for (a, b), pair in twice.items() if a[:-1] != b[:-1]))

    copies = every["bridgewater"].keys() - {ORIGINAL}
    mixed = search(every["bridgewater"] | every["raphael"])
    for original in (ORIGINAL, ORIGINAL_AGAIN):
        tally(
            f"{original}, the 10 copies",
            (p for names, p in mixed.items() if original in names and copies & {*names}),
        )
    tally("copy with copy", (pair for names, pair in mixed.items() if copies >= {*names}))

    for name in FIVE:
        pairs = search(every[name])
        tally(name, pairs.values())
        for names, pair in pairs.items():
            if pair.likeness:
                print(f"  {pair.likeness}: {' and '.join(names)}, design {pair.design:.2f}")

    rng = np.random.default_rng(0)
    for name in FIVE:
        works = provenances(paintings / name)
        confound, raised = find_confound(works), 0
        for _ in range(SHUFFLES):
            labels = [works[i].autograph for i in rng.permutation(len(works))]
            raised += bool(
                find_confound([replace(w, autograph=a) for w, a in zip(works, labels, strict=True)])
            )
        found = f"{confound.accuracy:.2f}, by {confound.cause}" if confound else "none"
        print(f"Confound in {name}: {found}; raised in {raised} of {SHUFFLES} shuffles")

    items = [item for collection in every.values() for item in collection.values()]
    for count in (100, 1000):  # there are fewer than 1,000, so some come twice
        start = time.perf_counter()
        pairs_found = len(shortlist((items * 2)[:count]))
        print(f"Shortlist of {count}: {pairs_found} pairs in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
