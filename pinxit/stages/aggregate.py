"""Aggregate: from patch probabilities to each work's score, interval and verdict, and the method's metrics."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from pinxit.cache.code_version import code_version
from pinxit.cache.stage import Stage
from pinxit.cache.step import Step
from pinxit.evidence.baselines import baseline_accuracy
from pinxit.evidence.judgement import Verdict
from pinxit.evidence.metrics import MIDPOINT, measure, measure_works
from pinxit.evidence.predictions import ALL, WHOLE, Predictions
from pinxit.evidence.references import References
from pinxit.geometry import Boxes
from pinxit.results import IS_REFERENCE, as_parquet
from pinxit.runs.tables import PARTS, PATCHES, SCORES, SURVIVAL, TABLES, Area
from pinxit.stages import assess
from pinxit.stages.predict import PredictedCollection
from pinxit.wording import verdicts as wording
from pinxit.wording.findings import Finding, kinds
from pinxit.wording.sentences import table


@dataclass(frozen=True)
class Summary:
    """What one method has found, but for its tables."""

    findings: list[Finding]
    grounds: list[tuple[str, str, str, wording.Grounds]]  # of each row's file, method and region
    areas: list[Area]
    withheld: list[Verdict]  # because controls failed
    metrics: dict[str, Any]


@dataclass(frozen=True)
class MethodResult(Summary):
    """All that one method has found. `heatmaps` has a key in the cache for each key in the run."""

    scores: pl.DataFrame
    patches: pl.DataFrame
    parts: pl.DataFrame
    survival: pl.DataFrame
    predicted: PredictedCollection
    heatmaps: dict[str, str]


def tabulate(
    predicted: PredictedCollection,
    references: Mapping[str, Predictions] | None = None,
    withheld: Sequence[Verdict] = (),
) -> MethodResult:
    """Every photograph's rows. `references` are held-out predictions, by file, that an earlier run made."""
    tiled, splits, predictions = (
        predicted.tiled,
        predicted.models.splits,
        {**(references or {}), **predicted.predictions},
    )
    found = assess.assess(tiled, splits, predictions, withheld)
    method, audited, known = tiled.method.name, tiled.audited, found.calibration.references
    entries, rivals = (
        {entry.file: entry for entry in audited.entries},
        wording.Compared.of(known.rivals.values()),
    )
    rows, survival, grounds = [], [], []
    for (file, region), judged in found.judgements.items():
        entry, remark = entries[file], predictions[file].parts[region].remark if file in tiled.tiles else ""
        without = [] if entry.is_reference or judged.score is None else sorted(audited.groups[file].works)
        said = wording.grounds(judged, audited.catalogue.artist, rivals, remark, without)
        scored = judged.score, judged.low, judged.high, judged.verdict, said.note, judged.ratio
        rival = judged.rival if judged.ratio else None
        rows.append((file, entry.work, entry.artist, entry.role, method, region, *scored, rival))
        survival += [(file, method, region, s.alteration, s.score, s.ratio, s.holds) for s in judged.survival]
        grounds.append((file, method, region, said))
    parts = []
    for (file, region), part in found.parts.items():
        misfit, reach = audited.misfits.get(file), part.margin or 2
        figures = part.difference, max(part.difference - reach, -1), min(part.difference + reach, 1)
        verdict = "differs" if part.differs and not misfit else "inconclusive"
        parts.append((file, method, region, *figures, verdict, wording.part_note(part, misfit)))
    scores, patches = pl.DataFrame(rows, SCORES, orient="row"), _patches(predicted)
    overall = known.sides(ALL, np.ones(len(known.works), bool))
    metrics = {"beats_chance": bool(overall and overall.beats_chance)}
    if not references:
        metrics |= _measured(predicted, scores, patches, known)
    tables = pl.DataFrame(parts, PARTS, orient="row"), pl.DataFrame(survival, SURVIVAL, orient="row")
    return MethodResult(
        found.findings, grounds, found.areas, found.withheld, metrics, scores, patches, *tables, predicted, {}
    )


def _patches(predicted: PredictedCollection) -> pl.DataFrame:
    def read(file: str) -> tuple[Boxes, np.ndarray]:
        boxes, probabilities = predicted.steps[file].patches()
        return predicted.tiled.tiles[file].in_photograph(boxes), probabilities

    if not predicted.steps:
        return pl.DataFrame(schema=PATCHES)
    boxes, probabilities = zip(*predicted.tiled.audited.ledger.cache.map(read, predicted.steps), strict=True)
    files = pl.Series(list(predicted.steps))[np.arange(len(boxes)).repeat([*map(len, boxes)])]
    columns = [files, predicted.tiled.method.name, *np.concatenate(boxes).T, np.concatenate(probabilities)]
    return pl.DataFrame(dict(zip(PATCHES, columns, strict=True)), PATCHES)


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


def _measured(
    predicted: PredictedCollection, scores: pl.DataFrame, patches: pl.DataFrame, known: References
) -> dict[str, Any]:
    """One method's entry in metrics.json."""
    works, splits = held_out_works(scores), predicted.models.splits
    references = [entry for entry in predicted.tiled.references if entry.file in predicted.steps]
    patches = patches.filter(pl.col("file").is_in([entry.file for entry in references]))
    is_autograph = patches["file"].is_in([entry.file for entry in references if entry.role == "autograph"])
    sources = {}
    for split in (split for split in splits if split.kind == "source"):
        right = defaultdict(list)
        for entry in (entry for entry in references if entry.work in split.unseen):
            score = predicted.predictions[entry.file].parts[WHOLE].scores[split.name]
            right[entry.work].append((score >= MIDPOINT) == (entry.role == "autograph"))
        accuracy = float(np.mean([np.mean(each) for each in right.values()]))
        sources[split.name.removeprefix("source ")] = {"count": len(right), "accuracy": accuracy}
    return {
        "works": measure_works(works["autograph"].to_numpy(), works["score"]),
        "patches": measure(is_autograph.to_numpy(), patches["probability"]),
        "source_left_out": sources,
        "baselines": {name: baseline_accuracy(known, name, splits) for name in ("colour", "blurred")},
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
                audited.confounds,
                audited.misfits,
                tiled.left_out,
            ),
            [(sorted(group.works), group.is_copy) for group in audited.groups.values()],
            (code_version(__name__, assess.__name__, wording.__name__), kinds(), table("verdicts")),
        )

    def run(self) -> bool:
        found = tabulate(self.predicted)
        summary = Summary(found.findings, found.grounds, found.areas, found.withheld, found.metrics)
        return self.keep(summary, {f".{name}.parquet": as_parquet(getattr(found, name)) for name in TABLES})


def plan_aggregation(predicted: PredictedCollection) -> Stage[MethodResult]:
    """One step for the method, since every verdict draws on all the reference works."""
    ledger = predicted.tiled.audited.ledger
    step = Aggregate(ledger.cache, predicted)

    def gather(results: list[Summary]) -> MethodResult:
        tables: dict[str, Any] = {
            name: pl.read_parquet(ledger.cache.read(f"{step.key}.{name}.parquet")) for name in TABLES
        }
        return MethodResult(**vars(results[0]), **tables, predicted=predicted, heatmaps={})

    return Stage(f"Judging with {step.label}", ledger, [step], gather)
