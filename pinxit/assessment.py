"""From a method's readings to the rows, findings and metrics that a run publishes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from pinxit.catalogue.entries import Entry
from pinxit.evidence import wording
from pinxit.evidence.metrics import MIDPOINT, measure, measure_works
from pinxit.evidence.panel import UNLIKE, Panel, Subject, unscored
from pinxit.evidence.reading import WHOLE, Reading
from pinxit.findings import Finding
from pinxit.geometry import Box
from pinxit.naming import counted, listed
from pinxit.results import IS_REFERENCE
from pinxit.survey import Survey
from pinxit.trial import Trial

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


def convene(
    trial: Trial, survey: Survey, readings: Mapping[str, Reading]
) -> tuple[Panel, dict[str, Subject]]:
    """The panel of reference works, and every photograph that has a reading as a subject for it, by file."""
    subjects = {
        entry.file: Subject(
            entry.work,
            readings[entry.file],
            kin.works,
            survey.leanings.get(entry.file),
            kin.is_copy,
            survey.misfits.get(entry.file, ""),
        )
        for entry in survey.entries
        if entry.file in readings and (kin := survey.kin[entry.file])
    }
    references = [subjects[entry.file] for entry in survey.references if entry.file in subjects]
    return Panel(references, survey.labels, trial.models.splits, trial.tiling.method.follows_paper), subjects


def assess(
    trial: Trial, survey: Survey, entries: Sequence[Entry], references: Mapping[str, Reading] | None = None
) -> Assessment:
    """Judge `entries`. `references` are held-out readings, by file, that an earlier run made."""
    method = trial.tiling.method
    panel, subjects = convene(trial, survey, {**(references or {}), **trial.readings})
    used = [entry for entry in survey.references if entry.file in subjects]
    comparatives = [entry for entry in used if entry.role == "comparative"]
    alternative = wording.alternative([entry.artist for entry in comparatives])
    has_workshop = any(entry.follower for entry in comparatives)

    torn = _torn(subjects.values())
    rows, findings = [], []
    for entry in entries:
        subject = subjects.get(entry.file)
        for region in (WHOLE, *entry.regions):
            if subject is None:
                judgement, remarks = unscored(trial.tiling.left_out[entry.file].message), []
            else:
                judgement = panel.judge(subject, region)
                if entry.work in torn:
                    judgement = judgement.withheld("Its photographs disagree.")
                remarks = [subject.reading.parts[region].remark]
                if subject.kin and not entry.is_reference:
                    remarks.append(
                        f"It was scored without {listed(sorted(subject.kin))}, which it shows or copies."
                    )
            note = wording.note(judgement, survey.artist, alternative, has_workshop, remarks)
            scored = judgement.score, judgement.low, judgement.high, judgement.verdict, note
            rows.append((entry.file, entry.work, entry.artist, entry.role, method.name, region, *scored))
        if subject and not entry.is_reference:
            findings += _doubts(entry.file, subject, panel, method.name, used)
    return Assessment(pl.DataFrame(rows, SCORES, orient="row"), _patches(trial), findings, alternative)


def _torn(subjects: Iterable[Subject]) -> set[str]:
    """The works whose photographs fall on opposite sides."""
    sides = {(subject.work, subject.reading.score() >= MIDPOINT) for subject in subjects}
    return {work for work, side in sides if (work, not side) in sides}


def _doubts(
    file: str, subject: Subject, panel: Panel, method: str, references: Sequence[Entry]
) -> list[Finding]:
    findings = []
    if panel.is_unlike(subject):
        findings.append(Finding("unlike-references", (file,), f"{file}, by {method}: {UNLIKE}"))
    pivotal = panel.pivotal(subject)
    for verdict in sorted(set(pivotal.values())):
        folds = sorted(sorted(works) for works, other in pivotal.items() if other == verdict)
        works = {work for fold in folds for work in fold}
        files = [entry.file for entry in references if entry.work in works]
        if len(works) == len(folds):
            without = "any one of " * (len(works) > 1) + listed(sorted(works), "or")
        else:
            without = "any one of " * (len(folds) > 1) + f"{counted(len(folds), 'fold')} of reference works"
        message = f"By {method}, {file} would be {verdict} without {without}."
        findings.append(Finding("pivotal-reference", (file, *files), message))
    return findings


def _patches(trial: Trial) -> pl.DataFrame:
    tables = [pl.DataFrame(schema=PATCHES)]
    for file, reading in trial.readings.items():
        boxes = trial.tiling.tiles[file].in_photograph(np.array(reading.boxes))
        columns = [file, trial.tiling.method.name, *boxes.T, reading.probabilities]
        tables.append(pl.DataFrame(dict(zip(PATCHES, columns, strict=True)), PATCHES))
    return pl.concat(tables, rechunk=True)


def held_out_works(scores: pl.DataFrame) -> pl.DataFrame:
    """A row for each method and reference work: `autograph`, and the mean `score` of its photographs."""
    wholes = scores.filter(IS_REFERENCE, pl.col("score").is_not_null(), region=WHOLE)
    return wholes.group_by("method", "work", maintain_order=True).agg(
        pl.col("score").mean(), autograph=pl.col("role").first() == "autograph"
    )


def held_out_scores(trial: Trial) -> pl.DataFrame:
    """The same for a trial that has not been judged."""
    name, readings = trial.tiling.method.name, trial.readings
    rows = [(name, e.work, e.role, WHOLE, readings[e.file].score()) for e in trial.tiling.references]
    return held_out_works(pl.DataFrame(rows, ["method", "work", "role", "region", "score"], orient="row"))


def measure_trial(trial: Trial, assessment: Assessment) -> dict[str, Any]:
    """One method's entry in metrics.json."""
    works, references = held_out_works(assessment.scores), trial.tiling.references
    sides = pl.DataFrame(
        {"file": [e.file for e in references], "autograph": [e.role == "autograph" for e in references]}
    )
    patches = assessment.patches.join(sides, on="file")
    sources = {}
    for split in (split for split in trial.models.splits if split.kind == "source"):
        right = defaultdict(list)
        for entry in (entry for entry in references if entry.work in split.unseen):
            score = trial.readings[entry.file].parts[WHOLE].scores[split.name]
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
            each = [f"{row['method']} gives {row['score']:.2f} ({row['verdict']})" for row in rows.to_dicts()]
            where = f'"{region}" in {file}' if region else file
            findings.append(
                Finding(
                    "methods-disagree", (file,), f"The methods disagree on {where}: {listed(each, most=9)}."
                )
            )
    return findings
