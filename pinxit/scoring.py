"""Score new photographs against a finished run, with no training and no server.

from pinxit.scoring import score
scored = score("results", ["new.tif"])
print(scored.scores)
"""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path, PurePath

import polars as pl
from pydantic_core import to_json

from pinxit.audit.leakage import join_works
from pinxit.audit.likeness import Pair, keypoint_matches
from pinxit.cache.machine import Machine, inspect_machine
from pinxit.cache.stage import Ledger, Stage, in_threads
from pinxit.catalogue.entries import Catalogue, Entry
from pinxit.catalogue.files import is_photograph
from pinxit.catalogue.regions import read_regions
from pinxit.errors import BadInput
from pinxit.evidence.splits import FINAL
from pinxit.methods.method import Method
from pinxit.methods.registry import DEFAULT_METHOD
from pinxit.results import Run, as_csv, as_parquet, open_run
from pinxit.runs.export import is_export, open_export
from pinxit.runs.tables import TABLES
from pinxit.stages.aggregate import disagreements, tabulate
from pinxit.stages.audit import AuditedCollection, audit
from pinxit.stages.canary import Canary
from pinxit.stages.draw import plan_heatmaps
from pinxit.stages.duplicates import find_pairs
from pinxit.stages.ingest import SIGNATURE, Collection, plan_ingest, read_signature
from pinxit.stages.predict import plan_predictions
from pinxit.stages.tile import plan_tiles
from pinxit.stages.train import Models
from pinxit.stages.views import choose_views, for_verdicts
from pinxit.storage.addresses import Address, normal_address, open_store
from pinxit.storage.store import Store, concurrently
from pinxit.wording.findings import Finding


@dataclass(frozen=True)
class Scored:
    id: str
    scores: pl.DataFrame  # as in scores.csv
    patches: pl.DataFrame
    findings: list[Finding]
    heatmaps: dict[str, bytes]  # PNG files, by their path under a run
    parts: pl.DataFrame  # as in parts.csv
    survival: pl.DataFrame

    def save(self, address: Address) -> str:
        """Write the tables, findings and heatmaps in a new folder under `address`, and give its address."""
        store = open_store(address).inside(f"scored/{self.id}")
        files = {
            **self.heatmaps,
            "findings.json": to_json(self.findings, indent=2),
            "patches.parquet": as_parquet(self.patches),
            **{f"{name}.csv": as_csv(getattr(self, name)) for name in ("scores", "parts", "survival")},
        }
        concurrently(lambda key: store.write(key, files[key]), files)
        return store.address


def score(
    results: Address,
    images: Address | Sequence[Address],
    height_cm: float | None = None,
    weights: str = "",
    regions: Address = "",
) -> Scored:
    """Put photographs or folders of them, each a path or an s3:// address, to every method of a run or an export.

    `height_cm` is the painting's, for a study at a physical scale. `weights` is a folder of pretrained
    weights, where they no longer lie where the run found them. `regions` is a sheet like a collection's regions.csv.
    """
    addresses = [
        os.fspath(image) for image in ([images] if isinstance(images, str | os.PathLike) else images)
    ]
    if not addresses:
        raise BadInput("Give at least one photograph to score.")
    if height_cm is not None and not 0 < height_cm < 1e5:
        raise BadInput(f"A height of {height_cm} cm is not a painting's.")
    with tempfile.TemporaryDirectory(prefix="pinxit-") as folder:
        is_exported = is_export(address := os.fspath(results))
        run = open_export(address, Path(folder, "study")) if is_exported else open_run(results)
        methods = run.record.settings.chosen
        methods = [replace(m, weights=weights) if weights and hasattr(m, "weights") else m for m in methods]  # type: ignore[call-arg]
        collection, ledger = open_store(f"{folder}/photographs"), Ledger(open_store(f"{folder}/cache"))
        entries = _gather(run, addresses, collection, height_cm)
        if regions:
            drawn_on = read_regions(regions, [entry.file for entry in entries])
            entries = [replace(entry, **vars(drawn_on[entry.file])) for entry in entries]
        audited = _audit(run, entries, collection, ledger, is_exported)
        new, assessments = [entry for entry in audited.entries if not entry.is_reference], []
        heatmaps: dict[str, bytes] = {}
        findings = [
            f for f in audited.findings if not f.files or not {e.file for e in new}.isdisjoint(f.files)
        ]
        for method in methods:
            stored, machine = run.record.methods[method.name], inspect_machine(method)
            _require_unchanged(run, method, machine, ledger)
            tiled = in_threads(
                plan_tiles(for_verdicts(choose_views(method, audited, machine, stored.scale, new)))
            )
            predicted = in_threads(plan_predictions(tiled, Models(run.kept, stored.splits, stored.models)))
            assessments.append(found := tabulate(predicted, run.held_out(method.name), stored.withheld))
            findings += [*tiled.findings, *found.findings]
            drawn = in_threads(plan_heatmaps(found))
            heatmaps |= {key: ledger.cache.read(at) for key, at in drawn.heatmaps.items()}
    tables = {name: pl.concat(getattr(each, name) for each in assessments) for name in TABLES}
    return Scored(ledger.id, findings=findings + disagreements(tables["scores"]), heatmaps=heatmaps, **tables)


def _photographs_at(address: str) -> list[str]:
    """Those in a folder, or else the address itself."""
    if is_photograph(PurePath(address).name):  # which needs no right to list its bucket
        return [address]
    names = sorted(filter(is_photograph, open_store(address).list()))
    return [f"{address.rstrip('/')}/{name}" for name in names] or [address]


def _gather(run: Run, addresses: Sequence[str], collection: Store, height_cm: float | None) -> list[Entry]:
    """Copy the photographs into one collection."""
    entries, problems = [], []
    for number, given in enumerate(dict.fromkeys(chain(*map(_photographs_at, addresses)))):
        address = normal_address(given)
        folder, _, name = address.rpartition("/")
        try:
            with open_store(folder or "/").local(name) as path:
                if not path.is_file():
                    raise FileNotFoundError
                collection.copy(open_store(str(path.parent)), path.name, str(number))
        except FileNotFoundError:
            problems.append(
                f"{given} is not a file, nor a folder of photographs. Give a path or an s3:// address."
            )
        file = address if given in {*run.record.works, *run.record.works.values()} else given
        entries.append(Entry(file, str(number), file, "", "questioned", height_cm=height_cm))
    if problems:
        raise BadInput(*problems)
    return entries


def _audit(run: Run, new: list[Entry], store: Store, ledger: Ledger, is_exported: bool) -> AuditedCollection:
    """The new photographs, audited against the run's reference works."""
    catalogue = Catalogue(run.record.catalogue.artist, tuple(new))
    ingested = in_threads(
        plan_ingest(Collection(run.record.settings, ledger, store, store.list(), catalogue))
    )
    if ingested.problems:
        raise BadInput(*ingested.problems)
    references = [entry for entry in run.record.entries if entry.is_reference]
    ingested.photographs.update({entry.file: run.record.photographs[entry.file] for entry in references})
    keys = {file: photograph.key for file, photograph in ingested.photographs.items()}
    pairs = {(first, second): pair for first, second, pair in run.record.pairs}
    if is_exported:
        known = [read_signature(run.kept, keys[entry.file]) for entry in references]
        pairs |= find_pairs({entry.file: keys[entry.file] for entry in new}, ledger)
        for entry in new:
            matches = keypoint_matches(read_signature(ledger.cache, keys[entry.file]), known)
            pairs |= {(entry.file, references[index].file): Pair("same-composition") for index in matches}
    else:
        signatures = [keys[entry.file] + SIGNATURE for entry in references]
        run.kept.map(lambda key: ledger.cache.copy(run.kept, key, key), signatures)
        pairs |= find_pairs(keys, ledger, among=list(range(len(new))))
    entries, joined, _ = join_works(new + references, pairs)
    return audit(ingested, entries, pairs, joined)


def _require_unchanged(run: Run, method: Method, machine: Machine, ledger: Ledger) -> None:
    """A model is only good with the features that it was fitted on."""
    stored = run.record.methods[method.name]
    if machine.weights != stored.weights and run.record.format == 1 and method.name == DEFAULT_METHOD:
        raise BadInput(
            f"This run is from pinxit 0.1, whose {method.name} had other features. Run the study again."
        )
    if machine.weights != stored.weights:
        raise BadInput(
            f"The pretrained weights of {method.name} are not those that this run used. "
            "Name their folder with --weights, or run the study again."
        )
    canary = Canary(ledger.cache, method, stored.scale, run.kept, stored.models[FINAL])
    if canary.code != stored.canary.code and not stored.canary.is_like(
        in_threads(Stage("Checking the model", ledger, [canary], list))[0]
    ):
        raise BadInput(
            f"This release of {method.name} sees pictures otherwise than the run did. Run the study again."
        )
