"""Aggregate: from patch probabilities to each work's score, interval and verdict, and the method's metrics."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step
from pinxit.catalogue.entries import Entry
from pinxit.evidence.calibration import CalibrationSet, Query, unscored
from pinxit.evidence.metrics import MIDPOINT, measure, measure_works
from pinxit.evidence.predictions import WHOLE, Predictions
from pinxit.geometry import Box
from pinxit.results import IS_REFERENCE, as_parquet
from pinxit.stages.predict import PredictedCollection
from pinxit.wording import verdicts as wording
from pinxit.wording.findings import Finding, kinds
from pinxit.wording.names import listed

SCORES = pl.Schema(
    dict.fromkeys(["file", "work", "artist", "role", "method", "region"], pl.String)
    | dict.fromkeys(["score", "ci_low", "ci_high"], pl.Float64)
    | dict.fromkeys(["verdict", "note"], pl.String)
)
PATCHES = pl.Schema(
    {
        "file": pl.String,
        "method": pl.String,
        **dict.fromkeys(Box._fields, pl.Int32),
        "probability": pl.Float32,
    }
)


@dataclass(frozen=True)
class Assessment:
    scores: pl.DataFrame
    patches: pl.DataFrame
    findings: list[Finding]
    alternative: str


def calibrate(
    predicted: PredictedCollection, predictions: Mapping[str, Predictions]
) -> tuple[CalibrationSet, dict[str, Query]]:
    """The reference works' calibration set, and a query for every photograph that has predictions, by file."""
    audited = predicted.tiled.audited
    queries = {
        entry.file: Query(
            entry.work,
            predictions[entry.file],
            group.works,
            audited.propensities.get(entry.file),
            group.is_copy,
            audited.misfits.get(entry.file, ""),
        )
        for entry in audited.entries
        if entry.file in predictions and (group := audited.groups[entry.file])
    }
    references = [queries[entry.file] for entry in audited.references if entry.file in queries]
    return CalibrationSet(
        references, audited.labels, predicted.models.splits, predicted.tiled.method.follows_paper
    ), queries


def assess(predicted: PredictedCollection, references: Mapping[str, Predictions] | None = None) -> Assessment:
    """Every photograph's rows. `references` are held-out predictions, by file, that an earlier run made."""
    method, audited = predicted.tiled.method, predicted.tiled.audited
    calibration, queries = calibrate(predicted, {**(references or {}), **predicted.predictions})
    used = [entry for entry in audited.references if entry.file in queries]
    comparatives = [entry for entry in used if entry.role == "comparative"]
    alternative = wording.alternative([entry.artist for entry in comparatives])
    has_workshop = any(entry.relation for entry in comparatives)

    torn = _torn(queries.values())
    rows, findings = [], []
    for entry in (e for e in audited.entries if not (references and e.is_reference)):
        query = queries.get(entry.file)
        for region in (WHOLE, *entry.regions):
            if query is None:
                judgement, remarks = unscored(predicted.tiled.left_out[entry.file].message), []
            else:
                judgement = calibration.judge(query, region)
                if entry.work in torn:
                    judgement = judgement.withheld("Its photographs disagree.")
                remarks = [query.predictions.parts[region].remark]
                if query.group and not entry.is_reference:
                    remarks.append(
                        f"It was scored without {listed(sorted(query.group))}, which it shows or copies."
                    )
            note = wording.note(judgement, audited.catalogue.artist, alternative, has_workshop, remarks)
            scored = judgement.score, judgement.low, judgement.high, judgement.verdict, note
            rows.append((entry.file, entry.work, entry.artist, entry.role, method.name, region, *scored))
        if query and not entry.is_reference:
            findings += _doubts(entry.file, query, calibration, method.name, used)
    return Assessment(pl.DataFrame(rows, SCORES, orient="row"), _patches(predicted), findings, alternative)


def _torn(queries: Iterable[Query]) -> set[str]:
    """The works whose photographs fall on opposite sides."""
    sides = {(query.work, query.predictions.score() >= MIDPOINT) for query in queries}
    return {work for work, side in sides if (work, not side) in sides}


def _doubts(
    file: str, query: Query, calibration: CalibrationSet, method: str, references: Sequence[Entry]
) -> list[Finding]:
    findings = []
    if calibration.is_unlike(query):
        findings.append(Finding("unlike-references", (file,), {"method": method}))
    pivotal = calibration.pivotal(query)
    for verdict in sorted(set(pivotal.values())):
        folds = sorted(sorted(works) for works, other in pivotal.items() if other == verdict)
        works = {work for fold in folds for work in fold}
        files = [entry.file for entry in references if entry.work in works]
        facts = {"method": method, "verdict": verdict, "works": sorted(works), "folds": len(folds)}
        findings.append(Finding("pivotal-reference", (file, *files), facts))
    return findings


def _patches(predicted: PredictedCollection) -> pl.DataFrame:
    tables = [pl.DataFrame(schema=PATCHES)]
    for file, predictions in predicted.predictions.items():
        boxes = predicted.tiled.tiles[file].in_photograph(np.array(predictions.boxes))
        columns = [file, predicted.tiled.method.name, *boxes.T, predictions.probabilities]
        tables.append(pl.DataFrame(dict(zip(PATCHES, columns, strict=True)), PATCHES))
    return pl.concat(tables, rechunk=True)


def held_out_works(scores: pl.DataFrame) -> pl.DataFrame:
    """A row for each method and reference work: `autograph`, and the mean `score` of its photographs."""
    wholes = scores.filter(IS_REFERENCE, pl.col("score").is_not_null(), region=WHOLE)
    return wholes.group_by("method", "work", maintain_order=True).agg(
        pl.col("score").mean(), autograph=pl.col("role").first() == "autograph"
    )


def held_out_scores(predicted: PredictedCollection) -> pl.DataFrame:
    """The same for predictions that have not been judged."""
    name, predictions = predicted.tiled.method.name, predicted.predictions
    rows = [(name, e.work, e.role, WHOLE, predictions[e.file].score()) for e in predicted.tiled.references]
    return held_out_works(pl.DataFrame(rows, ["method", "work", "role", "region", "score"], orient="row"))


def measure_method(predicted: PredictedCollection, assessment: Assessment) -> dict[str, Any]:
    """One method's entry in metrics.json."""
    works, references = held_out_works(assessment.scores), predicted.tiled.references
    sides = pl.DataFrame(
        {"file": [e.file for e in references], "autograph": [e.role == "autograph" for e in references]}
    )
    patches = assessment.patches.join(sides, on="file")
    sources = {}
    for split in (split for split in predicted.models.splits if split.kind == "source"):
        right = defaultdict(list)
        for entry in (entry for entry in references if entry.work in split.unseen):
            score = predicted.predictions[entry.file].parts[WHOLE].scores[split.name]
            right[entry.work].append((score >= MIDPOINT) == (entry.role == "autograph"))
        accuracy = float(np.mean([np.mean(each) for each in right.values()]))
        sources[split.name.removeprefix("source ")] = {"count": len(right), "accuracy": accuracy}
    return {
        "works": measure_works(works["autograph"].to_numpy(), works["score"]),
        "patches": measure(patches["autograph"].to_numpy(), patches["probability"]),
        "source_left_out": sources,
    }


def disagreements(scores: pl.DataFrame) -> list[Finding]:
    """Where methods put a work that is no reference, or a region of it, on opposite sides."""
    judged = scores.filter(~IS_REFERENCE, pl.col("score").is_not_null())
    findings = []
    for (file, region), rows in judged.group_by("file", "region", maintain_order=True):
        if (rows["score"] >= MIDPOINT).n_unique() > 1:
            facts = {"region": region, "opinions": rows["method", "score", "verdict"].rows()}
            findings.append(Finding("methods-disagree", (str(file),), facts))
    return findings


@dataclass(frozen=True)
class Summary:
    findings: list[Finding]
    alternative: str
    metrics: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Aggregate(Step[Summary]):
    stage = "aggregate"
    result_type = Summary
    predicted: PredictedCollection

    @property
    def label(self) -> str:
        return self.predicted.tiled.method.name

    def inputs(self) -> tuple[object, ...]:
        tiled, audited = self.predicted.tiled, self.predicted.tiled.audited
        return (
            {file: step.key for file, step in self.predicted.steps.items()},
            (
                audited.catalogue.artist,
                audited.entries,
                audited.propensities,
                audited.misfits,
                tiled.left_out,
            ),
            [(sorted(group.works), group.is_copy) for group in audited.groups.values()],
            (code_version(__name__, wording.__name__), kinds()),
        )

    def run(self) -> bool:
        found = assess(self.predicted)
        summary = Summary(found.findings, found.alternative, measure_method(self.predicted, found))
        return self.keep(
            summary, {".parquet": as_parquet(found.scores), ".patches.parquet": as_parquet(found.patches)}
        )


@dataclass(frozen=True)
class MethodResult(Assessment):
    """All that one method has found. `heatmaps` has a key in the cache for each key in the run."""

    predicted: PredictedCollection
    metrics: dict[str, Any]
    heatmaps: dict[str, str]


def plan_aggregation(predicted: PredictedCollection) -> Stage[MethodResult]:
    """One step for the method, since every verdict draws on all the reference works."""
    ledger = predicted.tiled.audited.ledger
    step = Aggregate(ledger.cache, predicted)

    def gather(results: list[Summary]) -> MethodResult:
        [found] = results
        scores, patches = (
            pl.read_parquet(ledger.cache.read(f"{step.key}{n}.parquet")) for n in ("", ".patches")
        )
        return MethodResult(scores, patches, found.findings, found.alternative, predicted, found.metrics, {})

    return Stage(f"Judging with {step.label}", ledger, [step], gather)
