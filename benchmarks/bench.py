"""What the benchmarks of accuracy and certainty share: a real collection, tiled once by the product's own steps."""

import argparse
import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pinxit.assessment import convene
from pinxit.catalogue.entries import Entry
from pinxit.catalogue.reader import read_catalogue
from pinxit.evidence.panel import Panel, Subject
from pinxit.evidence.splits import final
from pinxit.request import Request
from pinxit.results import CACHE
from pinxit.steps.machine import inspect_machine
from pinxit.steps.step import Runner
from pinxit.store import open_store
from pinxit.study import Study, list_collection, read_study
from pinxit.survey import Survey, audit, survey_collection
from pinxit.trial import Tiling, Trial, fit, plan_splits, predict, tile_study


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
    study: Study
    survey: Survey
    tiling: Tiling
    runner: Runner

    def trial(self, only_final: bool = False) -> Trial:
        splits = [final(self.study.seed)] if only_final else plan_splits(self.tiling, self.study, self.survey)
        tiling = replace(self.tiling, tiles=dict(self.tiling.tiles), left_out={})
        return predict(tiling, fit(tiling, splits, self.runner), self.survey.kin, self.runner)

    def panel(self) -> tuple[Panel, dict[str, Subject]]:
        trial = self.trial()
        return convene(trial, self.survey, trial.readings)

    def truth(self) -> dict[str, bool]:
        """Whether each labelled photograph is the artist's."""
        return {
            entry.file: entry.artist == self.survey.artist for entry in self.survey.entries if entry.artist
        }

    def recast(self, entries: Sequence[Entry], seed: int) -> "Bench":
        """The same photographs in other roles, audited afresh."""
        survey = audit(self.survey.catalogue, list(entries), self.survey.photographs, self.survey.pairs, [])
        tiles = {
            e.file: replace(self.tiling.tiles[e.file], entry=e)
            for e in entries
            if e.file in self.tiling.tiles
        }
        return Bench(
            self.study.model_copy(update={"seed": seed}),
            survey,
            replace(self.tiling, tiles=tiles),
            self.runner,
        )

    def subsets(self, autograph: int, comparative: int, count: int) -> Iterator["Bench"]:
        """Random reference sets, each with its own seed. The other labelled works become controls."""
        labels = self.tiling.labels
        for seed in range(count):
            rng = np.random.default_rng([autograph, comparative, seed])
            chosen = {
                work
                for side, size in ((True, autograph), (False, comparative))
                for work in rng.choice([work for work in labels if labels[work] == side], size, replace=False)
            }
            yield self.recast(
                [e if e.work in chosen else replace(e, role="control") for e in self.survey.references], seed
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
    runner, chosen = Runner(open_store(study.out).inside(CACHE)), study.method(method)
    survey = survey_collection(study, runner)
    return Bench(study, survey, tile_study(chosen, study, survey, inspect_machine([chosen]), runner), runner)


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
