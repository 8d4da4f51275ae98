"""What the benchmarks of accuracy and certainty share: a real collection, tiled once by the product's own steps."""

import argparse
import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pinxit.cache.machine import inspect_machine
from pinxit.cache.stage import CACHE, Ledger, in_threads
from pinxit.catalogue.entries import Entry
from pinxit.catalogue.reader import read_catalogue
from pinxit.evidence.calibration import CalibrationSet, Query
from pinxit.evidence.splits import Split
from pinxit.settings.listing import list_collection
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.stages.aggregate import calibrate
from pinxit.stages.audit import AuditedCollection, audit, audit_collection
from pinxit.stages.ingest import open_collection, plan_ingest
from pinxit.stages.predict import PredictedCollection, plan_predictions
from pinxit.stages.tile import TiledCollection, plan_tiles, view_study
from pinxit.stages.train import plan_folds, plan_training
from pinxit.storage.addresses import open_store


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--cache", type=Path, default=Path("pinxit-results/benchmarks"))
    arguments.add_argument("--set", action="append", default=[], dest="settings", metavar="NAME=VALUE")
    arguments.add_argument("--folds", type=int)
    return arguments


def first_artist(collection: Path) -> str:
    with (collection / "works.csv").open(encoding="utf-8-sig") as file:
        return next(csv.DictReader(file))["artist"]


@dataclass(frozen=True)
class Bench:
    tiled: TiledCollection

    @property
    def audited(self) -> AuditedCollection:
        return self.tiled.audited

    def predicted(self, splits: list[Split] | None = None) -> PredictedCollection:
        tiled = replace(self.tiled, tiles=dict(self.tiled.tiles), left_out={})
        return in_threads(
            plan_predictions(tiled, in_threads(plan_training(tiled, splits or plan_folds(tiled))))
        )

    def panel(self) -> tuple[CalibrationSet, dict[str, Query]]:
        predicted = self.predicted()
        return calibrate(predicted, predicted.predictions)

    def truth(self) -> dict[str, bool]:
        """Whether each labelled photograph is the artist's."""
        return {
            entry.file: entry.artist == self.audited.catalogue.artist
            for entry in self.audited.entries
            if entry.artist
        }

    def recast(self, entries: Sequence[Entry], seed: int) -> "Bench":
        """The same photographs in other roles, audited afresh."""
        seeded = replace(self.audited, study=self.audited.study.model_copy(update={"seed": seed}))
        audited = audit(seeded, list(entries), self.audited.pairs, [])
        tiles = {
            e.file: replace(self.tiled.tiles[e.file], entry=e) for e in entries if e.file in self.tiled.tiles
        }
        return Bench(replace(self.tiled, audited=audited, tiles=tiles))

    def subsets(self, autograph: int, comparative: int, count: int) -> Iterator["Bench"]:
        """Random reference sets, each with its own seed. The other labelled works become controls."""
        labels = self.tiled.labels
        for seed in range(count):
            rng = np.random.default_rng([autograph, comparative, seed])
            chosen = {
                work
                for side, size in ((True, autograph), (False, comparative))
                for work in rng.choice([work for work in labels if labels[work] == side], size, replace=False)
            }
            yield self.recast(
                [e if e.work in chosen else replace(e, role="control") for e in self.audited.references], seed
            )


def open_bench(collection: Path, method: str, options: argparse.Namespace, artist: str = "") -> Bench:
    """The artist is that of the catalogue's first row, unless one is given."""
    request = Request(
        collection=str(collection),
        artist=artist or first_artist(collection),
        methods=[method],
        out=str(options.cache),
        folds=options.folds,
        settings=options.settings,
    )
    study = read_study(request)
    ledger, chosen = Ledger(open_store(study.out).inside(CACHE)), study.method(method)
    audited = audit_collection(in_threads(plan_ingest(open_collection(study, ledger))))
    return Bench(in_threads(plan_tiles(view_study(chosen, audited, inspect_machine(chosen)))))


def combine(
    folder: Path, collection: Path, questioned: Mapping[str, Path], artists: Mapping[str, str] | None = None
) -> Path:
    """One collection's works, and more photographs by name. `artists` labels files, or with "skip" drops them."""
    store = open_store(str(collection))
    entries = read_catalogue(store, list_collection(str(collection)), first_artist(collection)).entries
    files = {entry.file: collection / entry.key for entry in entries} | dict(questioned)
    labels = {entry.file: entry.artist for entry in entries} | dict(artists or {})
    rows = [(file, labels.get(file, "")) for file in files if labels.get(file) != "skip"]
    for file, _ in rows:
        if not (folder / file).exists():
            open_store(str(folder)).write(file, files[file].read_bytes())
    with (folder / "works.csv").open("w", newline="", encoding="utf-8") as catalogue:
        csv.writer(catalogue).writerows([("file", "artist"), *rows])
    return folder


def photographs_of(collection: Path) -> dict[str, Path]:
    return {f"{collection.name}/{path.name}": path for path in sorted(collection.glob("images/*"))}
