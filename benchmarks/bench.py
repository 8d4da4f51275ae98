"""Many studies drawn from one real collection, planned and judged by the product but fitted in memory."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pinxit.catalogue.entries import Entry
from pinxit.evidence.calibration import CalibrationSet
from pinxit.evidence.judgement import Judgement, Query
from pinxit.evidence.predictions import read, region_scores
from pinxit.evidence.splits import Split, held_out_from, scorer
from pinxit.stages.assess import calibrate
from pinxit.stages.audit import audit
from pinxit.stages.tile import TiledCollection, TilePhotograph
from pinxit.stages.train import plan_folds, plan_training
from pinxit.stages.views import choose_views, levelled_views
from pinxit.training.examples import Example, Model, PatchSet

FIVE = "van-gogh", "monet", "rembrandt", "raphael", "sisley"
NEAR_HANDS = "antwerp", "venice", "dutch", "cubism"
_loaded: dict[tuple[str, bool], PatchSet] = {}
_keys: dict[tuple, str] = {}


def patches(tile: TilePhotograph, maps: bool) -> PatchSet:
    """Without `maps`, just one patch of a method that scores the whole alone, which is far quicker."""
    if (tile.key, maps) not in _loaded:
        if not tile.cache.suffixes(tile.key):
            tile.run()
        tiles = tile.tiles()
        if not maps and "mean" in tiles.arrays:
            tiles = replace(tiles, boxes=tiles.boxes[:1], features=tiles.features[:1].copy())
        _loaded[tile.key, maps] = tiles
    return _loaded[tile.key, maps]


@dataclass
class Trial:
    """One study. Its photographs are not altered for the test of survival, unless `tiled.altered` says so."""

    tiled: TiledCollection
    halves: bool = False  # for intervals
    maps: bool = False

    @cached_property
    def splits(self) -> list[Split]:
        return [split for split in plan_folds(self.tiled) if self.halves or split.kind != "half"]

    @cached_property
    def models(self) -> dict[str, Model]:
        tiles, models = {tile.key: tile for tile in self.tiled.tiles.values()}, {}
        for step in plan_training(self.tiled, self.splits).steps:
            fitted = step.fit(
                lambda reference: Example(patches(tiles[reference.tiles], False), *reference[1:])
            )
            models |= zip((split.name for split in step.splits), fitted, strict=True)
        return models

    def predict(self, tile: TilePhotograph, group: frozenset[str], altered: Sequence[TilePhotograph] = ()):
        """By the models that saw none of a group's works. None if there is no such model."""
        unseeing, method = held_out_from(self.splits, group), self.tiled.method
        if not (own := scorer(unseeing, group)):
            return None
        tiles, used = patches(tile, self.maps), [own, *(split for split in unseeing if split.kind == "half")]
        by_split = {split.name: method.predict(self.models[split.name], tiles) for split in used}
        found = read(tiles, tile.view.size, tile.regions, by_split, own.name)
        for each in altered:
            prediction = {own.name: method.predict(self.models[own.name], again := patches(each, self.maps))}
            found.altered[each.alteration] = region_scores(again, each.regions, prediction, own.name)
        return found

    @cached_property
    def calibrated(self) -> tuple[CalibrationSet, dict[str, Query]]:
        groups, altered = self.tiled.audited.groups, self.tiled.altered
        found = {
            f: self.predict(tile, groups[f].works, altered.get(f, ())) for f, tile in self.tiled.tiles.items()
        }
        return calibrate(self.tiled, self.splits, {file: each for file, each in found.items() if each})[:2]

    def judged(self, is_reference: bool) -> list[tuple[Entry, Judgement]]:
        calibration, queries = self.calibrated
        entries = [
            e for e in self.tiled.audited.entries if e.is_reference == is_reference and e.file in queries
        ]
        return [(entry, calibration.judge(queries[entry.file])) for entry in entries]


def recast(
    tiled: TiledCollection, entries: Sequence[Entry], seed: int = 0, levelled: bool = True, **options: bool
) -> Trial:
    """The same photographs in other roles, audited afresh. `tiled` may hold those of several collections."""
    files, study = {entry.file for entry in entries}, tiled.audited.study.model_copy(update={"seed": seed})
    pairs = {both: pair for both, pair in tiled.audited.pairs.items() if files.issuperset(both)}
    audited = audit(replace(tiled.audited, study=study), list(entries), pairs, [])
    drawn = choose_views(
        tiled.method,
        audited,
        tiled.machine,
        tiled.scale,
        [e for e in audited.entries if e.file in tiled.tiles],
    )
    for file, planned in drawn.tiles.items():  # which may lie in another folder than the study's
        tile = drawn.tiles[file] = replace(planned, collection=tiled.tiles[file].collection)
        if not tiled.method.reads_regions:  # the key is the same in any role, and slow to compute
            known = tile.photograph.key, tile.scale, tile.method, tile.with_retake
            vars(tile)["key"] = _keys[known] = _keys.get(known) or tile.key
    drawn.altered = levelled_views(drawn) if levelled else {}
    return Trial(drawn, **options)


def draw(sides: Mapping[str, Sequence[Entry]], counts: Mapping[str, int], seed: int) -> list[Entry]:
    """So many works of each side as references, and the rest as controls. The first side is the artist's."""
    rng, entries = np.random.default_rng([seed, *counts.values()]), []
    for number, (name, side) in enumerate(sides.items()):
        chosen = set(rng.permutation(sorted({entry.work for entry in side}))[: counts[name]])
        role = "comparative" if number else "autograph"
        entries += [replace(entry, role=role if entry.work in chosen else "control") for entry in side]
    return entries


def by_artist(tiled: TiledCollection) -> dict[str, list[Entry]]:
    entries = [entry for entry in tiled.audited.entries if entry.file in tiled.tiles]
    return {
        name: [e for e in entries if e.artist == name] for name in dict.fromkeys(e.artist for e in entries)
    }


def tally(outcomes: Iterable[tuple[Judgement, bool]]) -> str:
    """Of judgements, each with whether the work is the artist's."""
    counts = Counter(
        "held" if each.verdict == "inconclusive" else (each.verdict != "inconsistent") == ours
        for each, ours in outcomes
    )
    decided = counts[True] + counts[False]
    wrong = f"{counts[False]} wrongly ({counts[False] / max(decided, 1):.1%} of those)"
    return f"{decided / counts.total():.1%} of {counts.total()} decided, {wrong}"


def cllr(ratios: Sequence[float], ours: Sequence[bool]) -> float:
    """The log-likelihood-ratio cost (Brümmer and du Preez, 2006): 0 is perfect, and saying nothing gets 1."""
    ratio, side = np.array(ratios), np.array(ours)
    return float((np.log2(1 + 1 / ratio[side]).mean() + np.log2(1 + ratio[~side]).mean()) / 2)
