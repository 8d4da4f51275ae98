"""Audit: duplicates, copies, confounds, and all else that weakens a verdict and needs no training to see."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

from pinxit.audit.confound import AcquisitionMetadata, Confound, find_confound
from pinxit.audit.leakage import LeakageGroup, Pairs, join_works, leakage_findings, leakage_groups
from pinxit.audit.monochrome import find_misfits
from pinxit.audit.sizes import size_findings
from pinxit.catalogue.entries import Entry
from pinxit.errors import BadInput
from pinxit.evidence.rules import SIDES, works_lacking
from pinxit.evidence.splits import Labels
from pinxit.stages.duplicates import find_pairs
from pinxit.stages.ingest import IngestedCollection, Photograph
from pinxit.wording.findings import Finding
from pinxit.wording.names import counted


@dataclass(frozen=True)
class AuditedCollection(IngestedCollection):
    entries: list[Entry]  # with photographs of one painting joined into one work
    groups: dict[str, LeakageGroup]  # by file
    propensities: dict[
        str, float
    ]  # by file: towards autograph, from metadata alone; empty without a confound
    pairs: Pairs
    findings: list[Finding]
    misfits: dict[str, str]  # by file: why the photograph is of a kind that the references cannot judge

    @property
    def references(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_reference]

    @property
    def labels(self) -> Labels:
        return labels_of(self.entries)


def labels_of(entries: Sequence[Entry]) -> Labels:
    return {entry.work: entry.role == "autograph" for entry in entries if entry.is_reference}


def audit_collection(ingested: IngestedCollection) -> AuditedCollection:
    """Find duplicates, copies and confounds. Raises every problem of the collection at once."""
    catalogue = ingested.catalogue
    pairs = find_pairs({file: each.key for file, each in ingested.photographs.items()}, ingested.ledger)
    entries, joined, contradictions = join_works(catalogue.entries, pairs)
    problems = [*catalogue.problems, *ingested.problems, *contradictions]
    if not catalogue.problems:  # or a missing row would be told twice
        problems += too_few(labels_of(entries), catalogue.artist)
    if problems:
        raise BadInput(*problems)
    return audit(ingested, entries, pairs, joined)


def audit(
    ingested: IngestedCollection, entries: list[Entry], pairs: Pairs, joined: list[Finding]
) -> AuditedCollection:
    """Everything that weakens a verdict and needs no training to see."""
    catalogue, photographs = ingested.catalogue, ingested.photographs
    groups, confound = leakage_groups(entries, pairs), _confound(entries, photographs)
    findings = [*catalogue.findings, *joined, *leakage_findings(entries, groups), *_genre_findings(entries)]
    findings += [
        finding
        for entry in entries
        for finding in size_findings(entry, photographs[entry.file].straightened.size)
    ]
    findings += _unreachable(labels_of(entries))
    misfits = find_misfits(entries, {file: photograph.monochrome for file, photograph in photographs.items()})
    findings += [Finding("monochrome", (file,), {"why": why}) for file, why in misfits.items()]
    propensities = {}
    if confound:
        propensities = {
            entry.file: propensity for entry, propensity in zip(entries, confound.propensity, strict=True)
        }
        findings.append(Finding("confound", (), {"cause": confound.cause, "accuracy": confound.accuracy}))
    own = {field.name: getattr(ingested, field.name) for field in fields(IngestedCollection)}
    return AuditedCollection(
        **own,
        entries=entries,
        groups=groups,
        propensities=propensities,
        pairs=pairs,
        findings=findings,
        misfits=misfits,
    )


def _confound(entries: Sequence[Entry], photographs: Mapping[str, Photograph]) -> Confound | None:
    def metadata(entry: Entry) -> AcquisitionMetadata:
        photograph, side = photographs[entry.file], entry.role == "autograph" if entry.is_reference else None
        traits = photograph.traits | {"lack of colour": str(photograph.monochrome)}
        return AcquisitionMetadata(entry.work, side, *photograph.size, traits, entry.source)

    return find_confound([metadata(entry) for entry in entries])


def too_few(labels: Labels, artist: str, because: str = "") -> list[str]:
    counts = Counter(labels.values())
    return [
        f"The study has {counted(counts[side], f'{name} work')}{because}, and needs at least two. "
        f"Add works by {artist if side else 'other hands'}."
        for side, name in SIDES.items()
        if counts[side] < 2
    ]


def _unreachable(labels: Labels) -> list[Finding]:
    counts, findings = Counter(labels.values()), []
    for verdict, side in (("consistent", True), ("inconsistent", False)):
        if wanted := works_lacking(side, counts[side], counts[not side]):
            findings.append(Finding("too-few-references", (), {"verdict": verdict, "wanted": wanted}))
    return findings


def _genre_findings(entries: Sequence[Entry]) -> list[Finding]:
    """A model trained on one genre can fail on another."""
    known = {entry.genre.casefold() for entry in entries if entry.role == "autograph"} - {""}
    return [
        Finding("genre", (entry.file,), {"genre": entry.genre})
        for entry in entries
        if known and entry.genre and not entry.is_reference and entry.genre.casefold() not in known
    ]
