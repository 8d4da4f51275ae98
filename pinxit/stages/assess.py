"""From one method's predictions to each photograph's verdict, its parts and its findings."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import bdtrc

from pinxit.audit.confound import subject_confounds
from pinxit.catalogue.entries import Entry
from pinxit.evidence.calibration import CalibrationSet
from pinxit.evidence.confounds import KEPT_GAP, MOST_LEVELLED, Confound, Confounds, gap_kept
from pinxit.evidence.judgement import Judgement, Query, Reason, Verdict
from pinxit.evidence.metrics import MIDPOINT
from pinxit.evidence.parts import Part, compare_part, find_areas
from pinxit.evidence.predictions import ALL, WHOLE, Predictions
from pinxit.evidence.references import References
from pinxit.evidence.splits import Split
from pinxit.evidence.vetting import Doubts, doubtful_works, indistinct_painters, pivotal, verdict_without
from pinxit.geometry import Outline
from pinxit.runs.tables import Area
from pinxit.stages.audit import confound_findings, labelled, rivals_of
from pinxit.stages.tile import TiledCollection
from pinxit.wording.findings import Finding
from pinxit.wording.verdicts import reason_sentence

ERROR_RATE = 0.05  # of verdicts on controls, which is allowed
TOO_MANY = 0.1  # the chance of so many failures at that rate, below which verdicts are withheld


@dataclass
class Assessment:
    """`judgements` and `parts` are by file and region."""

    calibration: CalibrationSet
    judgements: dict[tuple[str, str], Judgement] = field(default_factory=dict)
    parts: dict[tuple[str, str], Part] = field(default_factory=dict)
    areas: list[Area] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    withheld: list[Verdict] = field(default_factory=list)  # those that failed controls undermine


def calibrate(
    tiled: TiledCollection, splits: Sequence[Split], predictions: Mapping[str, Predictions]
) -> tuple[CalibrationSet, dict[str, Query], list[Confound]]:
    """The calibration set; a query for each photograph that has predictions, by file; and confounds of subject."""
    audited = tiled.audited
    queries = {
        entry.file: Query(
            entry.work, predictions[entry.file], group.works, group.is_copy, audited.misfits.get(entry.file)
        )
        for entry in audited.entries
        if entry.file in predictions and (group := audited.groups[entry.file])
    }
    used = [entry for entry in audited.references if entry.file in queries]
    references = References([queries[entry.file] for entry in used], rivals_of(used))
    subjects = _subjects(used, predictions)
    return (
        CalibrationSet(references, splits, tiled.method, [audited.confounds, subjects]),
        queries,
        subjects.overall,
    )


def _subjects(references: Sequence[Entry], predictions: Mapping[str, Predictions]) -> Confounds:
    """Confounds of what the pictures depict, where the catalogue does not give most of them a genre."""
    embeddings = {entry.file: predictions[entry.file].arrays.get("subject") for entry in references}
    if embeddings[references[0].file] is None or 2 * sum(bool(e.genre) for e in references) >= len(
        references
    ):
        return Confounds()

    def find(unseen: Container[str]) -> list[Confound]:
        seen = [entry for entry in references if entry.work not in unseen]
        return subject_confounds(labelled(seen), np.array([embeddings[entry.file] for entry in seen]))

    return Confounds.found(find, (entry.work for entry in references))


def assess(
    tiled: TiledCollection,
    splits: Sequence[Split],
    predictions: Mapping[str, Predictions],
    withheld: Sequence[Verdict] = (),
) -> Assessment:
    """Judge the photographs of `tiled`. `predictions` are by file, and have the reference works' too.

    `withheld` are verdicts that an earlier run's controls undermined.
    """
    calibration, queries, subjects = calibrate(tiled, splits, predictions)
    entries = [e for e in tiled.audited.entries if e.file in tiled.tiles or e.file in tiled.left_out]
    found, torn = Assessment(calibration), _torn(queries.values())
    for entry in entries:
        for region in (WHOLE, *entry.regions):
            if entry.file in tiled.left_out:
                judgement = Judgement(
                    reasons=(Reason("unscored", {"sentence": tiled.left_out[entry.file].message}),)
                )
            else:
                judgement = calibration.judge(queries[entry.file], region)
                if entry.work in torn:
                    judgement = judgement.withheld(Reason("torn"))
                if (
                    part := compare_part(calibration.references, queries[entry.file], region)
                    if region
                    else None
                ):
                    found.parts[entry.file, region] = part
            found.judgements[entry.file, region] = judgement

    found.findings += _failed_controls(found, entries, tiled)
    found.withheld += withheld
    doubts = doubtful_works(calibration)
    for entry in (entry for entry in entries if not entry.is_reference and entry.file in queries):
        for key in ((entry.file, region) for region in (WHOLE, *entry.regions)):
            if entry.role == "questioned" and found.judgements[key].verdict in found.withheld:
                found.judgements[key] = found.judgements[key].withheld(Reason("control-failed"))
        found.findings += _doubts(found, entry, queries[entry.file], tiled, splits, doubts.works)
        if not entry.regions and entry.file not in tiled.audited.misfits:
            to_photograph = tiled.tiles[entry.file].to_photograph
            found.areas += [
                Area(entry.file, tiled.method.name, Outline.of(box).mapped(to_photograph), difference)
                for box, difference in find_areas(calibration.references, queries[entry.file])
            ]
    found.findings += [
        *confound_findings(subjects),
        *_levelling(calibration, tiled),
        *_vetting(calibration, tiled, doubts),
    ]
    return found


def _torn(queries: Iterable[Query]) -> set[str]:
    """The works whose photographs fall on opposite sides."""
    sides = {(query.work, query.predictions.score() >= MIDPOINT) for query in queries if not query.misfit}
    return {work for work, side in sides if (work, not side) in sides}


def _files(tiled: TiledCollection, works: Iterable[str]) -> list[str]:
    wanted = set(works)
    return [entry.file for entry in tiled.audited.references if entry.work in wanted]


def _failed_controls(found: Assessment, entries: Sequence[Entry], tiled: TiledCollection) -> list[Finding]:
    """A finding for each kind of control that was decided wrongly. Too many add to the verdicts withheld."""
    artist, findings = tiled.audited.catalogue.artist, []
    controls = [entry for entry in entries if entry.role == "control"]
    kinds: list[tuple[list[Entry], list[Verdict]]] = [
        ([e for e in controls if e.artist != artist and not e.relation], ["consistent", "resembles"]),
        ([e for e in controls if e.relation], ["consistent"]),
        ([e for e in controls if e.artist == artist and not e.relation], ["inconsistent"]),
    ]
    for tried, wrong in kinds:
        if failed := [entry for entry in tried if found.judgements[entry.file, WHOLE].verdict in wrong]:
            count, of = (len({entry.work for entry in each}) for each in (failed, tried))
            undermined = wrong if bdtrc(count - 1, of, ERROR_RATE) <= TOO_MANY else []
            found.withheld += [verdict for verdict in undermined if verdict not in found.withheld]
            verdicts = sorted({found.judgements[entry.file, WHOLE].verdict for entry in failed})
            facts = {
                "method": tiled.method.name,
                "count": count,
                "of": of,
                "verdicts": verdicts,
                "withheld": undermined,
            }
            findings.append(Finding("control-failed", tuple(entry.file for entry in failed), facts))
    return findings


def _doubts(
    found: Assessment,
    entry: Entry,
    query: Query,
    tiled: TiledCollection,
    splits: Sequence[Split],
    doubtful: frozenset[str],
) -> list[Finding]:
    """What weakens the verdict on one photograph."""
    calibration, method, findings = found.calibration, tiled.method.name, []
    for region in (WHOLE, *entry.regions):
        for reason in found.judgements[entry.file, region].reasons:
            if reason.kind == "fragile" or (reason.kind == "unlike" and not region):
                kind = "fragile" if reason.kind == "fragile" else "unlike-references"
                findings.append(
                    Finding(
                        kind,
                        (entry.file,),
                        {"method": method, "region": region, "why": reason_sentence(reason)},
                    )
                )
    if (judgement := found.judgements[entry.file, WHOLE]).ratio is None:
        return findings
    others = (
        pivotal(calibration, query, splits, judgement.verdict) if judgement.verdict != "inconclusive" else {}
    )
    for verdict in sorted(set(others.values())):
        folds = [works for works, other in others.items() if other == verdict]
        works = sorted(frozenset[str]().union(*folds))
        facts = {"method": method, "verdict": verdict, "works": works, "folds": len(folds)}
        findings.append(Finding("pivotal-reference", (entry.file, *_files(tiled, works)), facts))
    if entry.role == "questioned" and doubtful:
        without = verdict_without(calibration, query, splits, doubtful)
        facts = {
            "method": method,
            "verdict": without,
            "same": without == judgement.verdict,
            "works": sorted(doubtful),
        }
        findings.append(Finding("without-doubtful", (entry.file,), facts))
    return findings


def _levelling(calibration: CalibrationSet, tiled: TiledCollection) -> list[Finding]:
    """What saving both sides alike did to the gap between them."""
    references = calibration.references
    tried = ~np.isnan(references.levelled)
    if not tried.any() or not any(each.is_encoding for each in tiled.audited.confounds.overall):
        return []
    count = sum(
        min(int((tried & side).sum()), MOST_LEVELLED)
        for side in (references.autograph, ~references.autograph)
    )
    kept = gap_kept(references.autograph, references.outputs[ALL], references.levelled)
    return [
        Finding(
            "levelled",
            (),
            {"method": tiled.method.name, "works": count, "kept": kept, "gone": kept >= KEPT_GAP},
        )
    ]


def _vetting(calibration: CalibrationSet, tiled: TiledCollection, doubts: Doubts) -> list[Finding]:
    facts = {"method": tiled.method.name, "by_chance": 0, "painter": ""}
    named: list[tuple[frozenset[str], dict]] = (
        [(doubts.works, {"by_chance": doubts.by_chance})] if doubts.works else []
    )
    named += [(works, {"painter": painter}) for painter, works in indistinct_painters(calibration).items()]
    return [Finding("doubtful-reference", tuple(_files(tiled, works)), facts | more) for works, more in named]
