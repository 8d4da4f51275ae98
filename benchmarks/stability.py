"""Held-out works of the five collections as other photographers would give them, and with parts pasted in.

python -m benchmarks.stability PAINTINGS photographs|maps [--works N] [--only COLLECTION...]
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.bench import FIVE, Trial, patches, recast
from benchmarks.features import FOLDER, beside, tiled
from benchmarks.surrounds import barred, framed, snapped
from pinxit.catalogue.entries import Entry
from pinxit.evidence.judgement import Judgement, Query
from pinxit.evidence.metrics import auc
from pinxit.evidence.parts import compare_part, find_areas
from pinxit.evidence.splits import Split, scorer
from pinxit.geometry import Box, Outline
from pinxit.photographs.alterations import ALTERATIONS
from pinxit.photographs.decode import decode
from pinxit.stages.tile import TiledCollection


def _toned(image: Image.Image, gains: np.ndarray, gamma: float) -> Image.Image:
    return Image.fromarray(
        (255 * (np.asarray(image) / 255) ** gamma * gains).clip(0, 255).round().astype(np.uint8)
    )


CHANGES = {
    "framed": lambda image, rng: framed(image, rng)[0],
    "barred": lambda image, rng: barred(image, rng)[0],
    "snapped": lambda image, rng: snapped(image, rng)[0],
    "yellowed": lambda image, rng: _toned(
        image, rng.uniform([0.92, 0.82, 0.55], [1, 0.95, 0.8]), rng.uniform(1, 1.1)
    ),
    "brightened": lambda image, rng: _toned(image, rng.uniform(1.05, 1.25), rng.uniform(0.8, 1)),
}


def picture(study: TiledCollection, entry: Entry, size: tuple[int, int] | None = None) -> Image.Image:
    size = size or study.audited.photographs[entry.file].size
    return Image.fromarray(
        decode(Path(study.audited.study.collection, entry.key), entry.file, None, size)[..., :3]
    )


def shown(study: TiledCollection, images: dict[str, Image.Image]) -> TiledCollection:
    """The study, with these pictures as the questioned works `altered/NAME`."""
    (folder := FOLDER / "altered").mkdir(exist_ok=True)
    for name, image in images.items():
        image.save(folder / name, "PNG", compress_level=1)
    return beside(study, folder, list(images))


def asked(
    trial: Trial, more: TiledCollection, file: str, group: frozenset[str], survive: bool = False
) -> Query:
    tile = more.tiles[file]
    predictions = trial.predict(tile, group, [*map(tile.altered, ALTERATIONS)] if survive else ())
    return Query(file, predictions, group, misfit=more.audited.misfits.get(file))


def judged(trial: Trial, more: TiledCollection, file: str, group: frozenset[str]) -> Judgement:
    """As a questioned work. The test of survival can only withhold, so it is spared where there is no verdict."""
    if file not in more.tiles:
        return Judgement()
    first = trial.calibrated[0].judge(asked(trial, more, file, group))
    is_decided = first.verdict != "inconclusive"
    return trial.calibrated[0].judge(asked(trial, more, file, group, True)) if is_decided else first


def photographs(paintings: Path, works: int, names: Sequence[str]) -> None:
    """Each photograph, clean or changed, is judged without its work."""
    total = Counter()
    for name in names or FIVE:
        study, rng = tiled(paintings / name), np.random.default_rng(1)
        queries = (trial := recast(study, study.audited.entries)).calibrated[1]
        ours, theirs = (
            np.mean([queries[e.file].predictions.score() for e in study.references if e.role == role])
            for role in ("autograph", "comparative")
        )
        own, moves = Counter(), defaultdict(list)
        for number, index in enumerate(rng.choice(len(study.references), works, replace=False)):
            entry, clean = study.references[index], picture(study, study.references[index])
            group = study.audited.groups[entry.file].works
            before = judged(trial, trial.tiled, entry.file, group)
            is_decided = before.verdict != "inconclusive"
            own.update(clean=1, decided=is_decided)
            changed = {f"{name}-{number}-{kind}": change(clean, rng) for kind, change in CHANGES.items()}
            more = shown(study, changed)
            for kind, file in zip(CHANGES, (f"altered/{file}" for file in changed), strict=True):
                after = judged(trial, more, file, group)
                if after.score is not None and file not in more.audited.misfits:
                    moves[kind].append(abs(after.score - before.score) / (ours - theirs))
                is_kept = is_decided and after.verdict == before.verdict
                is_new = after.verdict not in (before.verdict, "inconclusive")
                is_wrong = is_new and (after.verdict == "inconsistent") == (entry.role == "autograph")
                own.update(changed=1, new=is_new, wrong=is_wrong, to_keep=is_decided, kept=is_kept)
        means = ", ".join(f"{kind} {np.mean(each):.3f}" for kind, each in moves.items())
        print(f"{name}, mean moves: {means}; {dict(own)}", flush=True)
        total += own
    print(
        f"Of {total['changed']} changed photographs, {total['new'] / total['changed']:.1%} get a new verdict.",
        f"{total['kept'] / total['to_keep']:.0%} of verdicts are kept.",
        f"{total['decided'] / total['clean']:.0%} of {total['clean']} clean works are decided.",
    )


def pasted(host: Image.Image, donor: Image.Image, box: Box) -> Image.Image:
    """With the donor's part given the colours of what it covers, and its edge blended."""
    ours, theirs = (np.asarray(image, np.float32) for image in (host, donor))
    (mean, spread), (own_mean, own_spread) = (
        (each[box.slices].mean(axis=(0, 1)), each[box.slices].std(axis=(0, 1)) + 1) for each in (ours, theirs)
    )
    mask = cv2.GaussianBlur(Outline.of(box).mask(host.size).astype(np.float32), (0, 0), min(host.size) / 100)[
        ..., None
    ]
    matched = (theirs - own_mean) * spread / own_spread + mean
    return Image.fromarray((mask * matched + (1 - mask) * ours).clip(0, 255).round().astype(np.uint8))


def _somewhere(size: tuple[int, int], share: int, rng: np.random.Generator) -> Box:
    width, height = size[0] // share, size[1] // share
    return Box(int(rng.integers(size[0] - width)), int(rng.integers(size[1] - height)), width, height)


def maps(paintings: Path, works: int, names: Sequence[str]) -> None:
    """Parts are pasted into autograph works, and judged by a model that saw neither work."""
    for name in names or (*FIVE, "portraits"):
        study, rng, found = tiled(paintings / name), np.random.default_rng(0), defaultdict(list)
        sides = {
            role: [e for e in study.references if e.role == role] for role in ("autograph", "comparative")
        }
        made, images = {}, {}
        for number, index in enumerate(rng.permutation(len(sides["autograph"]))[:works]):
            host = sides["autograph"][index]
            for role, share in (("comparative", 2), ("comparative", 3), ("autograph", 3)):
                donor, image = (
                    rng.choice([e for e in sides[role] if e.work != host.work]),
                    picture(study, host),
                )
                box, file = _somewhere(image.size, share, rng), f"{name}-{number}-{role}-{share}"
                images[file] = pasted(image, picture(study, donor, image.size), box)
                made[f"altered/{file}"] = role, share, box, frozenset([host.work, donor.work])
        more = shown(study, images)
        entries = [
            replace(
                e, regions={"part": Outline.of(_somewhere(study.audited.photographs[e.file].size, 3, rng))}
            )
            for e in study.audited.entries
        ]
        trial = recast(study, entries, levelled=False, maps=True)
        trial.splits += [Split(file, "without", each[3], 0) for file, each in made.items()]
        calibration, queries = trial.calibrated
        references = calibration.references
        for work in references.photographs:  # so that a part is compared with like passages, and not by name
            work[0] = replace(work[0], parts={"": work[0].parts[""]})

        def mapped(tile, group: frozenset[str], trial: Trial = trial) -> tuple[np.ndarray, np.ndarray]:
            tiles, model = patches(tile, True), trial.models[scorer(trial.splits, group).name]
            return tiles.boxes, trial.tiled.method.predict(model, tiles).patches

        for file, (role, share, box, group) in made.items():
            tile = more.tiles[file] = replace(
                more.tiles[file], entry=replace(more.tiles[file].entry, regions={"part": Outline.of(box)})
            )
            if share == 3:
                part = compare_part(references, asked(trial, more, file, group), "part")
                found[f"a ninth from an{'other' if role == 'autograph' else 'y'} {role} work differs"].append(
                    bool(part and part.differs)
                )
            else:
                boxes, probabilities = mapped(tile, group)
                if (inside := tile.regions["part"].covers(boxes) >= 0.5).any():
                    found["AUC for a quarter"].append(auc(~inside, probabilities))
        for entry in study.references:
            query, tile = queries[entry.file], trial.tiled.tiles[entry.file]
            part = compare_part(references, query, "part")
            found["an untouched ninth differs"].append(bool(part and part.differs))
            found["untouched works with an area"].append(bool(find_areas(references, query)))
            boxes, probabilities = mapped(tile, query.group)
            centres = (boxes[:, :2] + boxes[:, 2:] / 2) / tile.view.size
            if (rim := (np.abs(centres - 0.5) > 5 / 12).any(axis=1)).any() and not rim.all():
                found[f"rim less interior, {entry.role}"].append(
                    probabilities[rim].mean() - probabilities[~rim].mean()
                )
        print(
            f"{name}:", "; ".join(f"{row} {np.mean(values):.3f}" for row, values in found.items()), flush=True
        )


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("paintings", type=Path)
    arguments.add_argument("row", choices=["photographs", "maps"])
    arguments.add_argument("--works", type=int, default=10, help="of each collection")
    arguments.add_argument("--only", nargs="+", default=(), help="collections")
    options = arguments.parse_args()
    {"photographs": photographs, "maps": maps}[options.row](options.paintings, options.works, options.only)
