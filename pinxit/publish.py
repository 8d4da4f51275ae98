"""Write a run. It appears whole or not at all, because the pointer to it is written last."""

import platform
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from time import monotonic

import polars as pl
from pydantic_core import to_json

from pinxit import progress
from pinxit.assessment import Assessment, assess, disagreements, held_out_works, measure_trial
from pinxit.changes import input_changes, moves
from pinxit.drawing.plots import roc_plot
from pinxit.evidence.splits import FINAL
from pinxit.findings import Finding
from pinxit.record import Changes, MethodRecord, Record
from pinxit.report.page import render_report
from pinxit.results import (
    CACHE_KEYS,
    KEPT,
    Run,
    as_csv,
    as_json,
    as_parquet,
    heatmap_key,
    point_to,
    pointed_to,
)
from pinxit.steps.canary import Canary
from pinxit.steps.code_version import library_versions
from pinxit.steps.draw import MAP, TRIPTYCH, Draw
from pinxit.steps.fit import MODEL
from pinxit.steps.ingest import PREVIEW, SIGNATURE
from pinxit.steps.machine import Machine
from pinxit.steps.passages import Passage, Passages
from pinxit.steps.step import Runner
from pinxit.store import concurrently, open_store
from pinxit.study import Study
from pinxit.survey import Survey
from pinxit.trial import Trial, tiling_findings

PASSAGES_FROM = "dense-probe"


def draw(trial: Trial, scores: pl.DataFrame, runner: Runner) -> dict[str, str]:
    """Draw the heatmaps. Gives each one's key in the cache, by its key in a run."""
    name, rows = trial.tiling.method.name, scores.rows_by_key("file", named=True)
    steps = {
        file: Draw(runner.cache, prediction, {row["region"]: row for row in rows[file]})
        for file, prediction in trial.predictions.items()
    }
    runner(list(steps.values()), f"Drawing for {name}")
    return {
        heatmap_key(file, name, suffix): step.key + suffix
        for file, step in steps.items()
        for suffix in (TRIPTYCH, MAP)
    }


def publish(study: Study, survey: Survey, trials: Sequence[Trial], machine: Machine, runner: Runner) -> Run:
    """Judge the trials, draw them, and write the run."""
    run, methods, metrics = Run(open_store(study.out), runner.id), {}, {}
    assessments = [assess(trial, survey, survey.entries) for trial in trials]
    kept = {
        photograph.key + suffix
        for photograph in survey.photographs.values()
        for suffix in (PREVIEW, SIGNATURE)
    }
    copies: dict[str, str] = {}  # a key in the cache for each key in the run
    findings = list(survey.findings)
    for trial, assessment in zip(trials, assessments, strict=True):
        name = trial.tiling.method.name
        methods[name] = record = _method_record(trial, assessment, machine, runner)
        metrics[name] = measure_trial(trial, assessment)
        copies |= draw(trial, assessment.scores, runner)
        kept |= {key + MODEL for key in record.models.values()} | {
            f"{key}.json" for key in record.readings.values()
        }
        findings += [*tiling_findings(trial.tiling), *assessment.findings]
    copies |= {f"{KEPT}/{key}": key for key in kept}
    scores = pl.concat(assessment.scores for assessment in assessments)
    works = held_out_works(scores).partition_by("method", as_dict=True)
    files = {
        "scores.csv": as_csv(scores),
        "scores.parquet": as_parquet(scores),
        "patches.parquet": as_parquet(pl.concat(assessment.patches for assessment in assessments)),
        "metrics.json": as_json(metrics),
        "passages.json": to_json(_passages(trials, survey, runner)),
        "roc.png": roc_plot({name: (rows["autograph"], rows["score"]) for (name,), rows in works.items()}),
        CACHE_KEYS: "\n".join(sorted(runner.keys | {p.key for p in survey.photographs.values()})).encode(),
    }

    progress.tell(progress.Begun("Writing the results", 1))
    concurrently(lambda key: run.store.copy(runner.cache, copies[key], key), copies)
    concurrently(lambda key: run.store.write(key, files[key]), files)
    changes = None
    if before := pointed_to(run.results):
        changes = Changes(
            before.id, input_changes(before.record, study, survey), moves(before.scores, scores)
        )
    findings += disagreements(scores)
    record_json = _record(study, survey, machine, runner, methods, findings, changes).model_dump_json(
        indent=1
    )
    run.store.write("run.json", record_json.encode())
    run.store.write("report.html", render_report(run).encode())
    # A slow run that began on older inputs must not displace one that began after it.
    if not (latest := pointed_to(run.results)) or latest.id < run.id:
        point_to(run)
    progress.tell(progress.Advanced())
    return run


def _method_record(trial: Trial, assessment: Assessment, machine: Machine, runner: Runner) -> MethodRecord:
    method, scale, models = trial.tiling.method, trial.tiling.scale, trial.models
    [canary] = runner(
        [Canary(runner.cache, method, scale, models.store, models.keys[FINAL])], f"Sealing {method.name}"
    )
    readings = {entry.file: trial.predictions[entry.file].key for entry in trial.tiling.references}
    weights = machine.weights[method.name]
    return MethodRecord(
        method.summary,
        method.colouring,
        scale,
        weights,
        assessment.alternative,
        models.splits,
        models.keys,
        readings,
        canary,
    )


def _passages(trials: Sequence[Trial], survey: Survey, runner: Runner) -> dict[str, list[Passage]]:
    for trial in (trial for trial in trials if trial.tiling.method.name == PASSAGES_FROM):
        subjects = [
            (step, survey.kin[file].works)
            for file, step in trial.predictions.items()
            if step.tile.entry.role == "questioned"
        ]
        references = [trial.tiling.tiles[entry.file] for entry in trial.tiling.references]
        if subjects:
            return runner([Passages(runner.cache, subjects, references)], "Finding like passages")[0]
    return {}


def _record(
    study: Study,
    survey: Survey,
    machine: Machine,
    runner: Runner,
    methods: Mapping[str, MethodRecord],
    findings: list[Finding],
    changes: Changes | None,
) -> Record:
    tallies = runner.tallies
    return Record(
        id=runner.id,
        created=datetime.now(UTC),
        settings=study,
        versions={"pinxit": version("pinxit"), "python": platform.python_version(), **library_versions()},
        device=machine.device,
        precision=machine.precision,
        inputs={file: photograph.sha256 for file, photograph in survey.photographs.items()},
        timings={stage: round(tally.seconds, 2) for stage, tally in tallies.items()}
        | {"total": round(monotonic() - runner.started, 2)},
        steps={
            stage: {"computed": tally.computed, "reused": tally.reused} for stage, tally in tallies.items()
        },
        findings=findings,
        changes=changes,
        catalogue=survey.catalogue,
        works={entry.file: entry.work for entry in survey.entries},
        photographs=survey.photographs,
        methods=dict(methods),
    )
