"""The demo's collection: a master, two other painters and a copyist. All is simulated, so each hand is known."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pinxit.cores import usable_cores
from pinxit.demo.frame import snapshot
from pinxit.demo.landscape import Landscape
from pinxit.demo.painter import paint_landscape
from pinxit.geometry import Outline

ARTIST = "Master of the Poplars"
ATTRIBUTIONS = {  # by hand: the artist and the relation
    "master": (ARTIST, ""),
    "hatcher": ("Painter of the Hatched Skies", ""),
    "stippler": ("Painter of the Stippled Fields", ""),
    "copyist": ("The Careful Copyist", "copy"),
}
SHAPES = ((560, 420), (420, 520), (620, 410), (520, 430))
AUTOGRAPH_WORKS, OTHER_WORKS = 10, 8
COPIED = (0, 1, 10, 11, 12, 13, 14, 15)  # the master's designs; those from 10 on are of lost works
# Seeds a million apart share a palette and a subject, though not a composition: the sides are matched.
MASTERS, OTHERS = 1_000_000, 2_000_000

BY_MASTER = "images/questioned-master.jpg"
BY_COPYIST = "images/questioned-copy.jpg"
FRAMED = "images/questioned-framed.jpg"
BY_TWO_HANDS = "images/questioned-two-hands.jpg"
PART_NAME = "Foreground on the right"
SECOND_HANDS_PART = Outline(((250, 420), (275, 270), (350, 165), (455, 125), (560, 140), (560, 420)))


class Picture(NamedTuple):
    file: str
    hand: str  # empty for a questioned work
    scene: Landscape
    pixels: NDArray[np.uint8]


def paint_demo(folder: Path) -> None:
    """Write the collection, unless the folder holds one: the user may have added to it."""
    if (folder / "works.csv").exists():
        return
    (folder / "images").mkdir(parents=True, exist_ok=True)
    works = []
    for number, (file, hand, scene, pixels) in enumerate([*_references(), *_questioned()], 1):
        Image.fromarray(pixels).save(folder / file, quality=92)
        title = f"{scene.subject}, {scene.palette.name} (simulated, no. {number})"
        works.append((file, *ATTRIBUTIONS.get(hand, ("", "")), title, "simulated"))
    points = " ".join(f"{x},{y}" for x, y in SECOND_HANDS_PART.points)
    (folder / "study.toml").write_text(f'artist = "{ARTIST}"\n')
    write_csv(folder / "regions.csv", ("file", "region", "points"), [(BY_TWO_HANDS, PART_NAME, points)])
    write_csv(folder / "works.csv", ("file", "artist", "relation", "title", "source"), works)


def _design(seed: int) -> Landscape:
    return Landscape(seed, SHAPES[(seed + seed // 8) % len(SHAPES)])


def _references() -> list[Picture]:
    designs = [("master", MASTERS + index) for index in range(AUTOGRAPH_WORKS)]
    designs += [(("hatcher", "stippler")[index % 2], OTHERS + index) for index in range(OTHER_WORKS)]
    designs += [("copyist", MASTERS + index) for index in COPIED]
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(_reference, count(1), *zip(*designs, strict=True)))


def _reference(number: int, hand: str, seed: int) -> Picture:
    scene = _design(seed).copied() if hand == "copyist" else _design(seed)
    return Picture(f"images/{number:02}-{hand}.jpg", hand, scene, paint_landscape(scene, hand))


def _questioned() -> Iterator[Picture]:
    scene = Landscape(1, SHAPES[0])
    yield Picture(BY_MASTER, "", scene, paint_landscape(scene, "master"))
    scene = _design(MASTERS + 3).copied()
    yield Picture(BY_COPYIST, "", scene, paint_landscape(scene, "copyist"))
    scene = Landscape(2, SHAPES[0])
    yield Picture(FRAMED, "", scene, snapshot(paint_landscape(scene, "master"), scene.random))
    scene = Landscape(30, SHAPES[0])
    share = cv2.blur(SECOND_HANDS_PART.mask(SHAPES[0]).astype(np.float32), (9, 9))
    both = cv2.blendLinear(
        paint_landscape(scene, "master"), paint_landscape(scene, "hatcher"), 1 - share, share
    )
    yield Picture(BY_TWO_HANDS, "", scene, np.asarray(both, np.uint8))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
