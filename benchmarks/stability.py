"""How far held-out scores move when a photograph is altered, and whether the map finds a pasted-in quarter.

python -m benchmarks.stability COLLECTION... [--method NAME]
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, open_bench, parser
from pinxit.audit.leakage import LeakageGroup
from pinxit.cache.stage import in_threads
from pinxit.catalogue.entries import Catalogue, Entry
from pinxit.evidence.metrics import auc
from pinxit.evidence.predictions import WHOLE, Predictions, inside
from pinxit.evidence.splits import Split
from pinxit.geometry import Box
from pinxit.methods.registry import DEFAULT_METHOD
from pinxit.photographs.decode import decode
from pinxit.stages.ingest import Collection, plan_ingest
from pinxit.stages.predict import plan_predictions
from pinxit.stages.tile import choose_views, plan_tiles
from pinxit.stages.train import plan_training
from pinxit.storage.addresses import open_store

ALTERED, PASTED = 10, 20  # works of a collection
CAST = 1.05, 1.0, 0.95  # of red, green and blue
ALTERATIONS: dict[str, Callable[[Image.Image, Path], None]] = {
    "JPEG 75": lambda image, path: image.save(path, "JPEG", quality=75),
    "shrunk by a fifth": lambda image, path: _png(
        image.resize([round(0.8 * n) for n in image.size], Image.Resampling.LANCZOS), path
    ),
    "colour cast": lambda image, path: _png(
        Image.fromarray(np.rint(np.asarray(image) * CAST).clip(0, 255).astype(np.uint8)), path
    ),
}


def _png(image: Image.Image, path: Path) -> None:
    image.save(path, "PNG", compress_level=1)


def picture(bench: Bench, entry: Entry, size: tuple[int, int] | None = None) -> Image.Image:
    size = size or bench.audited.photographs[entry.file].size
    return Image.fromarray(
        decode(Path(bench.audited.study.collection, entry.key), entry.file, None, size)[..., :3]
    )


def read_folder(bench: Bench, folder: Path, group: dict[str, frozenset[str]]) -> dict[str, Predictions]:
    """Score each file in the folder by a model that saw none of the works that it was made from."""
    entries, store = [Entry(file, file, file, "", "questioned") for file in group], open_store(str(folder))
    study, ledger, known = bench.audited.study, bench.audited.ledger, bench.tiled
    ingested = in_threads(
        plan_ingest(Collection(study, ledger, store, store.list(), Catalogue("", tuple(entries))))
    )
    groups = {file: LeakageGroup(works) for file, works in group.items()}
    audited = replace(bench.audited, store=store, photographs=ingested.photographs, groups=groups)
    tiled = in_threads(plan_tiles(choose_views(known.method, audited, known.machine, known.scale, entries)))
    splits = [Split(" ".join(sorted(works)), "without", works, study.seed) for works in set(group.values())]
    return in_threads(plan_predictions(tiled, in_threads(plan_training(known, splits)))).predictions


def movements(bench: Bench, folder: Path) -> dict[str, float]:
    """The mean change in score under each alteration, as a share of the gap between the two sides' means."""
    references, predictions = bench.tiled.references, bench.predicted().predictions
    sides = [
        [predictions[e.file].score() for e in references if e.role == role]
        for role in ("autograph", "comparative")
    ]
    chosen = [
        references[index]
        for index in np.random.default_rng(0).choice(len(references), ALTERED, replace=False)
    ]
    moved = {}
    for name, alter in ALTERATIONS.items():
        files = {f"{name} {number}": entry for number, entry in enumerate(chosen)}
        for file, entry in files.items():
            alter(picture(bench, entry), folder / file)
        altered = read_folder(bench, folder, {file: frozenset([entry.work]) for file, entry in files.items()})
        changes = [
            abs(predictions.score() - predictions[files[file].file].score())
            for file, predictions in altered.items()
        ]
        moved[name] = float(np.mean(changes) / (np.mean(sides[0]) - np.mean(sides[1])))
    return moved


def quarter(bench: Bench, folder: Path, donor_role: str) -> float:
    """The map's AUC for finding a quarter taken from another work. The model saw neither work."""
    rng, references = np.random.default_rng(0), bench.tiled.references
    hosts = [entry for entry in references if entry.role == "autograph"]
    group, corners = {}, {}
    for number, index in enumerate(rng.choice(len(hosts), PASTED, replace=False)):
        host, file = hosts[index], f"{donor_role} quarter {number}"
        donors = [entry for entry in references if entry.role == donor_role and entry.work != host.work]
        donor, image = donors[rng.integers(len(donors))], picture(bench, host)
        group[file], corners[file] = frozenset([host.work, donor.work]), (number % 2, number // 2 % 2)
        box = _quarter(image.size, corners[file])
        part = picture(bench, donor, image.size).crop(
            (box.left, box.top, box.left + box.width, box.top + box.height)
        )
        image.paste(part, box[:2])
        _png(image, folder / file)
    predictions = read_folder(bench, folder, group)
    pasted = {
        file: inside(np.array(r.boxes), _quarter(r.parts[WHOLE].box.size, corners[file]))
        for file, r in predictions.items()
    }
    return float(
        np.mean([auc(~pasted[file], predictions.probabilities) for file, predictions in predictions.items()])
    )


def _quarter(size: tuple[int, int], corner: tuple[int, int]) -> Box:
    width, height = size[0] // 2, size[1] // 2
    return Box(corner[0] * width, corner[1] * height, width, height)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("collections", nargs="+", type=Path)
    arguments.add_argument("--method", default=DEFAULT_METHOD)
    options = arguments.parse_args()
    rows = []
    for collection in options.collections:
        bench, folder = (
            open_bench(collection, options.method, options),
            options.cache / "altered" / collection.name,
        )
        folder.mkdir(parents=True, exist_ok=True)
        rows.append(
            movements(bench, folder)
            | {f"{role} quarter": quarter(bench, folder, role) for role in ("comparative", "autograph")}
        )
        print(
            collection.name, ", ".join(f"{name} {value:.3f}" for name, value in rows[-1].items()), flush=True
        )
    print("mean", ", ".join(f"{name} {np.mean([row[name] for row in rows]):.3f}" for name in rows[0]))


if __name__ == "__main__":
    main()
