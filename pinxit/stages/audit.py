"""Audit: duplicates, copies, confounds, and all else that weakens a verdict and needs no training to see."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields

from pinxit.audit.confound import AcquisitionMetadata, Labelled, file_confounds, genre_confounds
from pinxit.audit.dating import autograph_years, is_out_of_period
from pinxit.audit.details import Detail, find_details, placed_on_own_work, with_details
from pinxit.audit.leakage import LeakageGroup, Pairs, join_works, leakage_findings, leakage_groups
from pinxit.audit.monochrome import odd_ones_out
from pinxit.audit.sizes import size_findings
from pinxit.catalogue.entries import Entry
from pinxit.errors import BadInput
from pinxit.evidence.confounds import Confound, Confounds
from pinxit.evidence.judgement import Reason
from pinxit.evidence.likelihood import fewest_works
from pinxit.evidence.rivals import Rival
from pinxit.evidence.splits import SIDES, Labels
from pinxit.stages.duplicates import find_pairs
from pinxit.stages.ingest import IngestedCollection, Photograph
from pinxit.wording.findings import Finding
from pinxit.wording.names import counted
from pinxit.wording.verdicts import reason_sentence

AMPLE_CIRCLE = 20  # works, with which most autograph works are found consistent


@dataclass(frozen=True)
class AuditedCollection(IngestedCollection):
    entries: list[Entry]  # with photographs of one painting joined into one work
    groups: dict[str, LeakageGroup]  # by file
    confounds: Confounds
    pairs: Pairs
    findings: list[Finding]
    misfits: dict[str, Reason]  # by file: why the references cannot judge the photograph
    details: dict[str, Detail]  # by file: close-ups, which are judged as regions of their wholes

    @property
    def references(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_reference]

    @property
    def labels(self) -> Labels:
        return labels_of(self.entries)

    @property
    def designs(self) -> set[frozenset[str]]:
        """The reference works' leakage groups."""
        return {self.groups[entry.file].works for entry in self.references}


def labels_of(entries: Sequence[Entry]) -> Labels:
    return {entry.work: entry.role == "autograph" for entry in entries if entry.is_reference}


def rivals_of(entries: Sequence[Entry]) -> dict[str, Rival]:
    """By comparative work."""
    return {
        e.work: Rival(e.relation or e.artist, bool(e.relation)) for e in entries if e.role == "comparative"
    }


def labelled(entries: Sequence[Entry]) -> list[Labelled]:
    return [Labelled(entry.work, entry.role == "autograph", bool(entry.relation)) for entry in entries]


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
    corners = {file: each.corners for file, each in photographs.items() if each.surround != "unsure"}
    close_ups = find_details(entries, pairs, corners)
    details = placed_on_own_work(entries, close_ups)
    entries, groups = with_details(entries, details), leakage_groups(entries, pairs)
    wholes = [entry for entry in entries if entry.is_reference and entry.file not in details]
    confounds = Confounds.found(
        lambda unseen: find_confounds([entry for entry in wholes if entry.work not in unseen], photographs),
        (entry.work for entry in wholes),
    )
    misfits = dict(find_misfits(entries, photographs, close_ups.keys() - details.keys()))
    findings = [*catalogue.findings, *joined, *leakage_findings(entries, groups), *_genre_findings(entries)]
    findings += [
        finding
        for entry in entries
        if entry.file not in details
        for finding in size_findings(entry, photographs[entry.file].straightened.size)
    ]
    findings += _reach(entries, fewest_works(ingested.study.chosen[0].prior))
    findings += [Finding(why.kind, (file,), {"why": reason_sentence(why)}) for file, why in misfits.items()]
    framed = [entry for entry in entries if photographs[entry.file].surround == "found"]
    for some in (*([e] for e in framed if not e.is_reference), [e for e in framed if e.is_reference]):
        if some:
            findings.append(Finding("surround", tuple(entry.file for entry in some), {"why": ""}))
    findings += confound_findings(confounds.overall)
    own = {field.name: getattr(ingested, field.name) for field in fields(IngestedCollection)}
    return AuditedCollection(
        **own,
        entries=entries,
        groups=groups,
        confounds=confounds,
        pairs=pairs,
        findings=findings,
        misfits=misfits,
        details=details,
    )


def find_confounds(references: Sequence[Entry], photographs: Mapping[str, Photograph]) -> list[Confound]:
    def metadata(entry: Entry) -> AcquisitionMetadata:
        photograph = photographs[entry.file]
        traits = photograph.traits | {"lack of colour": str(photograph.monochrome)}
        return AcquisitionMetadata(*photograph.size, traits, entry.source)

    items, known = labelled(references), [entry for entry in references if entry.genre]
    in_files = file_confounds(items, [*map(metadata, references)])
    return in_files + (genre_confounds(labelled(known), [entry.genre for entry in known]) if known else [])


def confound_findings(confounds: Sequence[Confound]) -> list[Finding]:
    """One for the files and one for the subjects, against the other painters and against the circle."""
    findings = []
    for kind, in_circle in dict.fromkeys((each.kind, each.in_circle) for each in confounds):
        alike = [each for each in confounds if (each.kind, each.in_circle) == (kind, in_circle)]
        causes = list(dict.fromkeys(each.cause for each in alike))
        findings.append(
            Finding(kind, (), {"causes": causes, "accuracy": alike[0].accuracy, "in_circle": in_circle})
        )
    return findings


def find_misfits(
    entries: Sequence[Entry], photographs: Mapping[str, Photograph], close_ups: set[str]
) -> Iterator[tuple[str, Reason]]:
    """Files, each with a reason that is also the kind of its finding. Of several, the last counts."""
    span = autograph_years(entries)
    for file in odd_ones_out(entries, {file: each.monochrome for file, each in photographs.items()}):
        yield file, Reason("monochrome", {"monochrome": photographs[file].monochrome})
    for entry in entries:
        if entry.file in close_ups:
            yield entry.file, Reason("close-up")
        if photographs[entry.file].surround == "unsure":
            yield entry.file, Reason("surround")
        if span and entry.years and not entry.is_reference and is_out_of_period(entry.years, span):
            yield entry.file, Reason("date", {"first": span[0], "last": span[1]})


def too_few(labels: Labels, artist: str, because: str = "") -> list[str]:
    counts = Counter(labels.values())
    return [
        f"The study has {counted(counts[side], f'{name} work')}{because}, and needs at least two. "
        f"Add works by {artist if side else 'other hands'}."
        for side, name in SIDES.items()
        if counts[side] < 2
    ]


def _reach(entries: Sequence[Entry], fewest: int) -> list[Finding]:
    """The verdicts that the study has too few works for, and how many it lacks."""
    rivals = rivals_of(entries).values()
    circle, painters = (sum(rival.in_circle == in_circle for rival in rivals) for in_circle in (True, False))
    lacking = [
        ("inconsistent", "more autograph work", fewest - sum(labels_of(entries).values())),
        (
            "to resemble the artist" if circle < fewest else "consistent",
            "more other painter’s work",
            fewest - painters if painters else 0,
        ),
    ]
    findings = [
        Finding("too-few-references", (), {"verdict": verdict, "wanted": counted(count, noun)})
        for verdict, noun, count in lacking
        if count > 0
    ]
    if circle < fewest:
        facts = {
            "circle": circle,
            "lacking": fewest - circle,
            "ample": AMPLE_CIRCLE,
            "resembles": painters >= fewest,
        }
        findings.append(Finding("reach", (), facts))
    return findings


def _genre_findings(entries: Sequence[Entry]) -> list[Finding]:
    """A model trained on one genre can fail on another."""
    known = {entry.genre.casefold() for entry in entries if entry.role == "autograph"} - {""}
    return [
        Finding("genre", (entry.file,), {"genre": entry.genre})
        for entry in entries
        if known and entry.genre and not entry.is_reference and entry.genre.casefold() not in known
    ]
