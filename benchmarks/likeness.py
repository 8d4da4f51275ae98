"""The duplicate search and the confound audit on real paintings: python -m benchmarks.likeness PAINTINGS"""

import csv
import sys
import time
import tracemalloc
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.bench import FIVE
from pinxit.audit.confound import AcquisitionMetadata, Labelled, file_confounds
from pinxit.audit.likeness import (
    SAME_DESIGN,
    SAME_SURFACE,
    Agreement,
    Signature,
    agreement,
    keypoint_matches,
    keypoints_only,
    signature,
    sketch,
)
from pinxit.audit.shortlist import closest_partners, shortlist
from pinxit.geometry import fit_within
from pinxit.photographs.background import find_paint
from pinxit.photographs.decode import decode, read_header

ORIGINAL = "edinburgh-nat-gallery"
ORIGINAL_AGAIN = "raphael-20"  # `raphael` holds the Bridgewater Madonna too
SHUFFLES = 100
CROWDS = (500, 1500)  # pictures

Pairs = dict[tuple[str, str], Agreement]


def artists(collection: Path) -> dict[Path, str]:
    with (collection / "works.csv").open(encoding="utf-8") as file:
        return {collection / row["file"]: row["artist"] for row in csv.DictReader(file)}


def signatures(collection: Path, most: int | None = None) -> dict[str, Signature]:
    found = {}
    for path in list(artists(collection))[:most]:
        header = read_header(path, path.name)
        rgba = decode(path, path.name, None, fit_within((header.width, header.height), 1600))
        found[path.stem] = signature(rgba[..., :3], find_paint(rgba))
    return found


def acquisitions(collection: Path) -> tuple[list[Labelled], list[AcquisitionMetadata]]:
    """The first row's artist is the one studied."""
    labels = artists(collection)
    studied, headers = next(iter(labels.values())), [read_header(path, path.name) for path in labels]
    return (
        [Labelled(path.stem, artist == studied, False) for path, artist in labels.items()],
        [AcquisitionMetadata(header.width, header.height, header.traits, "") for header in headers],
    )


def shortlisted(items: Iterable[Signature], among: list[int] | None = None) -> list[tuple[int, int]]:
    return closest_partners(shortlist([sketch(item) for item in items], among))


def search(photographs: dict[str, Signature]) -> Pairs:
    names, items = list(photographs), list(photographs.values())
    return {(names[i], names[j]): agreement(items[i], items[j]) for i, j in shortlisted(items)}


def tally(title: str, pairs: Iterable[Agreement]) -> None:
    found = list(pairs)
    if not found:
        print(f"{title}: none compared")
        return
    kinds, (design, surface) = [pair.likeness for pair in found], np.array([pair[:2] for pair in found]).T
    print(
        f"{title}: {len(found)} compared, {kinds.count('same-work')} same-work, "
        f"{kinds.count('same-composition')} same-composition; "
        f"design {design.min():.2f} to {design.max():.2f}, surface {surface.min():.2f} to {surface.max():.2f}"
    )


def without_pictures(photographs: dict[str, Signature], pairs: Pairs) -> None:
    """How the keypoints alone agree with the whole search, for each photograph put to each other one."""
    names, stripped = list(photographs), [keypoints_only(item) for item in photographs.values()]
    matched = {(a, names[i]) for a in names for i in keypoint_matches(photographs[a], stripped)}
    matched -= {(name, name) for name in names}
    alike = {order for (a, b), pair in pairs.items() if pair.likeness for order in ((a, b), (b, a))}
    others = len(names) * (len(names) - 1) - len(alike)
    print(
        f"  keypoints only: {len(matched & alike)} of {len(alike)} found, "
        f"and {len(matched - alike)} of {others} others"
    )


def scaling(crowd: list[Signature], versions: dict[str, Signature]) -> None:
    """The shortlist's cost, and whether the copies of one design are still found in a crowd."""
    for count in CROWDS:
        sketches = [sketch(item) for item in [*versions.values(), *crowd][:count]]
        start = time.process_time()
        pairs = closest_partners(shortlist(sketches))
        whole = time.process_time()
        shortlist(sketches, [count - 1])
        added = time.process_time()
        tracemalloc.start()
        shortlist(sketches, range(64))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"Shortlist of {count}: {len(pairs)} pairs in {whole - start:.0f} s of CPU, "
            f"{sum(j < len(versions) for _, j in pairs)} of them among the versions; "
            f"one added in {added - whole:.1f} s; {peak / 1e6:.0f} MB beside the sketches"
        )


def main(paintings: Path) -> None:
    print(f"Thresholds: design {SAME_DESIGN}, surface {SAME_SURFACE}")
    every = {
        name: signatures(paintings / name) for name in (*FIVE, "cezanne", "van-gogh-twice", "bridgewater")
    }
    twice = search(every["van-gogh-twice"])
    tally("van-gogh-twice, the 28 pairs", (pair for (a, b), pair in twice.items() if a[:-1] == b[:-1]))
    tally("van-gogh-twice, others", (pair for (a, b), pair in twice.items() if a[:-1] != b[:-1]))

    without_pictures(every["van-gogh-twice"], twice)

    copies = every["bridgewater"].keys() - {ORIGINAL}
    mixed = search(every["bridgewater"] | every["raphael"])
    for original in (ORIGINAL, ORIGINAL_AGAIN):
        tally(
            f"{original}, the 10 copies",
            (p for names, p in mixed.items() if original in names and copies & {*names}),
        )
    tally("copy with copy", (pair for names, pair in mixed.items() if copies >= {*names}))
    without_pictures(every["bridgewater"] | every["raphael"], mixed)

    for name in (*FIVE, "cezanne"):
        pairs = search(every[name])
        tally(name, pairs.values())
        for names, pair in pairs.items():
            if pair.likeness:
                print(f"  {pair.likeness}: {' and '.join(names)}, design {pair.design:.2f}")

    rng = np.random.default_rng(0)
    for name in FIVE:
        (works, files) = acquisitions(paintings / name)
        confounds = file_confounds(works, files)
        raised = sum(
            bool(file_confounds([works[i] for i in rng.permutation(len(works))], files))
            for _ in range(SHUFFLES)
        )
        found = f"{confounds[0].accuracy:.2f}, by {confounds[0].cause}" if confounds else "none"
        print(f"Confound in {name}: {found}; raised in {raised} of {SHUFFLES} shuffles")

    scaling(list(signatures(paintings / "painters", max(CROWDS)).values()), every["bridgewater"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
