"""Publish: write a run. It appears whole or not at all, because the pointer to it is written last."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from time import monotonic

import polars as pl
from pydantic_core import to_json

from pinxit import progress
from pinxit.cache.entries import Damaged
from pinxit.cache.machine import Machine
from pinxit.cache.stage import Ledger, Stage, in_threads
from pinxit.evidence.splits import FINAL
from pinxit.report.page import render_report
from pinxit.results import (
    CACHE_KEYS,
    KEPT,
    RECORD,
    Run,
    as_csv,
    as_json,
    as_parquet,
    point_to,
    pointed_to,
)
from pinxit.runs.changes import input_changes, moves
from pinxit.runs.environment import REQUIREMENTS, environment, requirements, versions
from pinxit.runs.manifest import Changes, Manifest, MethodRecord
from pinxit.runs.tables import TABLES, Explanations
from pinxit.stages.aggregate import MethodResult, disagreements
from pinxit.stages.audit import AuditedCollection
from pinxit.stages.canary import Canary
from pinxit.stages.draw import draw_roc
from pinxit.stages.ingest import PREVIEW, SIGNATURE
from pinxit.stages.passages import Passage, find_passages
from pinxit.stages.predict import ARRAYS
from pinxit.stages.train import MODEL, model_file
from pinxit.storage.addresses import open_store
from pinxit.storage.pointers import RUNS, read_pointer
from pinxit.storage.store import RESULT, concurrently
from pinxit.wording.findings import Finding

PASSAGES_FROM = "dense-probe"


def publish_run(audited: AuditedCollection, results: Sequence[MethodResult]) -> Run:
    """Write the methods' results as a new run, with its report."""
    study, ledger = audited.study, audited.ledger
    run, methods = Run(open_store(study.out), ledger.id), {}
    kept = {
        photograph.key + suffix
        for photograph in audited.photographs.values()
        for suffix in (PREVIEW, SIGNATURE)
    }
    copies: dict[str, str] = {}  # a key in the cache for each key in the run
    findings = list(audited.findings)
    for result in results:
        methods[result.predicted.tiled.method.name] = record = _method_record(result)
        copies |= result.heatmaps
        kept |= {model_file(key) + MODEL for key in record.models.values()}
        kept |= {key + suffix for key in record.readings.values() for suffix in (RESULT, ARRAYS)}
        findings += [*result.predicted.tiled.findings, *result.findings]
    copies |= {f"{KEPT}/{key}": key for key in kept}
    scores = pl.concat(result.scores for result in results)
    files = {
        **tables_of(results),
        "explanations.json": to_json(
            Explanations(
                [row for each in results for row in each.grounds], [a for each in results for a in each.areas]
            )
        ),
        "metrics.json": as_json(
            {name: result.metrics for name, result in zip(methods, results, strict=True)}
        ),
        "passages.json": to_json(_passages(results)),
        "roc.png": draw_roc(results),
        REQUIREMENTS: requirements(),
        CACHE_KEYS: "\n".join(sorted(ledger.keys)).encode(),
    }

    progress.tell(progress.Begun("Writing the results", 1))
    _write_files(run, ledger, copies, files)
    changes = None
    if before := pointed_to(run.results):
        changes = Changes(
            before.id, input_changes(before.record, study, audited), moves(before.scores, scores)
        )
    findings += disagreements(scores)
    manifest = _record(audited, results[0].predicted.tiled.machine, methods, findings, changes)
    _finish(run, ledger, manifest)
    progress.tell(progress.Advanced())
    return run


def tables_of(results: Sequence[MethodResult]) -> dict[str, bytes]:
    """The files of the methods' tables, by name."""
    tables = {name: pl.concat(getattr(result, name) for result in results) for name in TABLES}
    files = {f"{name}.parquet": as_parquet(table) for name, table in tables.items()}
    return files | {f"{name}.csv": as_csv(tables[name]) for name in ("scores", "parts")}


def _write_files(run: Run, ledger: Ledger, copies: Mapping[str, str], files: Mapping[str, bytes]) -> None:
    try:
        run.store.copy_all(ledger.cache, copies)
    except Damaged:  # the study starts again, under another id
        concurrently(run.results.delete, run.results.list(f"{RUNS}/{run.id}"))
        raise
    run.store.write_all(files)


def _finish(run: Run, ledger: Ledger, manifest: Manifest) -> None:
    """The report; then run.json, which marks the run as finished; and last the pointer."""
    record = manifest.model_dump_json(indent=1).encode()
    run.store.write("report.html", render_report(replace(run, draft=record)).encode())
    run.store.write(RECORD, record)
    # A slow run must not displace one that began after it. Ids alone cannot tell, since a clock may be wrong.
    latest = read_pointer(run.results)
    if not latest or latest == ledger.follows or latest < run.id:
        point_to(run)


def _method_record(result: MethodResult) -> MethodRecord:
    tiled, models, ledger = (
        result.predicted.tiled,
        result.predicted.models,
        result.predicted.tiled.audited.ledger,
    )
    step = Canary(ledger.cache, tiled.method, tiled.scale, models.store, models.keys[FINAL])
    [canary] = in_threads(Stage(f"Sealing {tiled.method.name}", ledger, [step], list))
    return MethodRecord(
        tiled.method.summary,
        tiled.method.colouring,
        tiled.scale,
        tiled.machine.weights,
        models.splits,
        models.keys,
        {entry.file: result.predicted.steps[entry.file].key for entry in tiled.references},
        canary,
        {file: tile.view.size for file, tile in tiled.tiles.items()},
        result.withheld,
    )


def _passages(results: Sequence[MethodResult]) -> dict[str, list[Passage]]:
    for result in results:
        if result.predicted.tiled.method.name == PASSAGES_FROM:
            return find_passages(result.predicted)
    return {}


def _record(
    audited: AuditedCollection,
    machine: Machine,
    methods: Mapping[str, MethodRecord],
    findings: list[Finding],
    changes: Changes | None,
) -> Manifest:
    study, ledger = audited.study, audited.ledger
    tallies, references = ledger.tallies, {entry.file for entry in audited.references}
    return Manifest(
        id=ledger.id,
        created=datetime.now(UTC),
        settings=study,
        versions=versions(),
        environment=environment(),
        device=machine.device,
        precision=machine.precision,
        inputs={file: photograph.sha256 for file, photograph in audited.photographs.items()},
        timings={stage: round(tally.seconds, 2) for stage, tally in tallies.items()}
        | {"total": round(monotonic() - ledger.started, 2)},
        steps={
            stage: {"computed": tally.computed, "reused": tally.reused} for stage, tally in tallies.items()
        },
        findings=findings,
        changes=changes,
        catalogue=audited.catalogue,
        works={entry.file: entry.work for entry in audited.entries},
        pairs=[(*files, pair) for files, pair in audited.pairs.items() if references.issuperset(files)],
        details=audited.details,
        photographs=audited.photographs,
        methods=dict(methods),
    )
