"""How often `rank` puts the right painter first and in its set, and how often a stranger is none of them.

python -m benchmarks.rank PAINTINGS [--works 20] [--draws 20] [--strangers 5]

Each draw takes so many works of each painter as references, and asks about all the others and the strangers.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.bench import NEAR_HANDS
from benchmarks.features import beside, tiled
from pinxit.experiments.rank.probes import PainterProbes, Reference
from pinxit.stages.tile import TiledCollection
from pinxit.training.examples import PatchSet

COLUMNS = ("first", "in the set", "set size", "own works: none", "strangers: none")


def references(study: TiledCollection) -> list[Reference]:
    """One photograph of each design, so that no work that is asked about has a double among the references."""
    designs = {study.audited.groups[entry.file].works: entry for entry in study.references}.values()
    painters = sorted({entry.artist for entry in designs})
    return [
        Reference(
            painters.index(entry.artist), index, [study.method.for_training(study.tiles[entry.file].tiles())]
        )
        for index, entry in enumerate(designs)
    ]


def draw(
    method, works: Sequence[Reference], strangers: Sequence[PatchSet], each: int, seed: int
) -> list[float]:
    """The figures of one draw, as in COLUMNS."""
    painters, random = np.array([work.painter for work in works]), np.random.default_rng(seed)
    taken = {
        int(i)
        for own in np.unique(painters)
        for i in random.permutation(np.flatnonzero(painters == own))[:each]
    }
    probes = PainterProbes(method, [works[index] for index in sorted(taken)])

    def ask(tiles: PatchSet) -> tuple[int, np.ndarray]:
        outputs = probes.outputs(tiles.arrays["mean"])
        return outputs.argmax(), probes.plausible(tiles.arrays["mean"])

    asked = [
        (work.painter, *ask(work.photographs[0])) for index, work in enumerate(works) if index not in taken
    ]
    own = np.mean(
        [(first == true, kept[true], kept.sum(), not kept.any()) for true, first, kept in asked], axis=0
    )
    return [*own, np.mean([not ask(tiles)[1].any() for tiles in strangers])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paintings", type=Path)
    parser.add_argument("--works", type=int, default=20)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--strangers", type=int, default=5, help="works by each of their painters")
    given = parser.parse_args()
    folder, rows = given.paintings / "strangers", {}
    files = sorted(
        f"images/{path.name}"
        for path in (folder / "images").iterdir()
        if int(path.stem[-2:]) <= given.strangers
    )
    for name in NEAR_HANDS:
        study = tiled(given.paintings / name)
        works = references(study)
        added = [
            tile for tile in beside(study, folder, files).tiles.values() if tile.entry.file not in study.tiles
        ]
        strangers = [study.method.for_training(tile.tiles()) for tile in added]
        rows[name] = np.mean(
            [draw(study.method, works, strangers, given.works, n) for n in range(given.draws)], axis=0
        )
    rows["mean"] = np.mean([*rows.values()], axis=0)
    print("| | " + " | ".join(COLUMNS) + " |")
    for name, (first, held, size, own, strange) in rows.items():
        print(f"| {name} | {first:.1%} | {held:.1%} | {size:.2f} | {own:.1%} | {strange:.1%} |")


if __name__ == "__main__":
    main()
