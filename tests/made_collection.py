"""A simulated collection of any size by two hands, a master and his workshop."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pinxit.demo.gallery import ARTIST, SHAPES, write_csv
from pinxit.demo.landscape import Landscape
from pinxit.demo.painter import paint_landscape
from pinxit.geometry import Box

WORKSHOP = f"Workshop of {ARTIST}"

BY_MASTER = "images/questioned-master.jpg"
BY_WORKSHOP = "images/questioned-workshop.jpg"
BY_BOTH = "images/questioned-both.jpg"
MASTERS_PART, WORKSHOPS_PART = Box(10, 10, 255, 400), Box(295, 10, 255, 400)
REGIONS = {"Master's part": MASTERS_PART, "Workshop's part": WORKSHOPS_PART}


def paint_collection(folder: Path, works_a_side: int = 12, seed: int = 0) -> None:
    """Writes images/, works.csv and regions.csv. More works a side leave the other images as they were."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    works: list[tuple[str, ...]] = []

    def hang(file: str, artist: str, scene: Landscape, pixels: NDArray[np.uint8]) -> None:
        Image.fromarray(pixels).save(folder / file, quality=92)
        title = f"{scene.subject}, {scene.palette.name} (simulated, no. {len(works) + 1})"
        works.append((file, artist, title, "simulated"))

    # Seeds a million apart share a palette and a subject, though not a composition: the sides are matched.
    first = seed * 3_000_000
    for offset, hand, artist in [(1_000_000, "master", ARTIST), (2_000_000, "workshop", WORKSHOP)]:
        for index in range(works_a_side):
            scene = Landscape(first + offset + index, SHAPES[(index + index // 8) % len(SHAPES)])
            hang(f"images/{hand}-{index + 1:02}.jpg", artist, scene, paint_landscape(scene, hand))
    for offset, hand, file in [(1, "master", BY_MASTER), (2, "workshop", BY_WORKSHOP)]:
        scene = Landscape(first + offset, SHAPES[0])
        hang(file, "", scene, paint_landscape(scene, hand))
    # A scene with detail in both halves, so that an entropy sieve keeps tiles in each.
    scene = Landscape(first + 30, SHAPES[0])
    hang(BY_BOTH, "", scene, _by_both(scene))

    write_csv(folder / "works.csv", ("file", "artist", "title", "source"), works)
    regions = [(BY_BOTH, name, *box) for name, box in REGIONS.items()]
    write_csv(folder / "regions.csv", ("file", "region", *Box._fields), regions)


def _by_both(scene: Landscape) -> NDArray[np.uint8]:
    """One hand gives way to the other in the gap between the two regions."""
    gap = MASTERS_PART.left + MASTERS_PART.width, WORKSHOPS_PART.left
    share = np.interp(np.arange(scene.width), gap, (0, 1))[:, None]
    master, workshop = paint_landscape(scene, "master"), paint_landscape(scene, "workshop")
    return np.rint(master * (1 - share) + workshop * share).astype(np.uint8)
