"""All that is known of a study before any training: its photographs, read through and audited."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pinxit.audit.confound import Confound, Provenance, find_confound
from pinxit.audit.kinship import Kin, Pairs, find_kin, join_works, kin_findings
from pinxit.audit.monochrome import find_misfits
from pinxit.catalogue.entries import Catalogue, Entry
from pinxit.catalogue.reader import read_catalogue
from pinxit.errors import BadInput
from pinxit.evidence.rules import SIDES, works_lacking
from pinxit.evidence.splits import Labels
from pinxit.extents import size_findings
from pinxit.findings import Finding
from pinxit.naming import counted
from pinxit.steps.compare import Compare, Shortlist
from pinxit.steps.ingest import Ingest, Photograph, box_problems
from pinxit.steps.step import Runner
from pinxit.store import Stored, open_store
from pinxit.study import Study, list_collection

MAX_PHOTOGRAPHS = 10_000  # beyond which the search for duplicates, and leaving one out, take too long


@dataclass(frozen=True)
class Survey:
    catalogue: Catalogue  # as the collection gave it
    entries: list[Entry]  # with photographs of one painting joined into one work
    photographs: dict[str, Photograph]  # by file
    kin: dict[str, Kin]  # by file
    leanings: dict[str, float]  # by file: towards autograph, from metadata alone; empty without a confound
    pairs: Pairs
    findings: list[Finding]
    misfits: dict[str, str]  # by file: why the photograph is of a kind that the references cannot judge

    @property
    def artist(self) -> str:
        return self.catalogue.artist

    @property
    def references(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_reference]

    @property
    def labels(self) -> Labels:
        return labels_of(self.entries)


def labels_of(entries: Sequence[Entry]) -> Labels:
    return {entry.work: entry.role == "autograph" for entry in entries if entry.is_reference}


def survey_collection(study: Study, runner: Runner, catalogue: Catalogue | None = None) -> Survey:
    """Read the catalogue, unless one is given, and every photograph. Raises all the problems at once."""
    collection, listing = open_store(study.collection), list_collection(study.collection, study.out)
    catalogue = catalogue or read_catalogue(collection, listing, study.artist)
    if len(catalogue.entries) > MAX_PHOTOGRAPHS:
        raise BadInput(
            f"The collection has {len(catalogue.entries):,} photographs; the limit is {MAX_PHOTOGRAPHS:,}."
        )
    photographs, unreadable = ingest_all(study.collection, catalogue.entries, listing, runner)
    readable = [entry for entry in catalogue.entries if entry.file in photographs]
    pairs = find_pairs(readable, photographs, runner)
    entries, joined, contradictions = join_works(catalogue.entries, pairs)
    problems = [*catalogue.problems, *unreadable, *contradictions]
    if not catalogue.problems:  # or a missing row would be told twice
        problems += too_few(labels_of(entries), catalogue.artist)
    if problems:
        raise BadInput(*problems)

    return audit(catalogue, entries, photographs, pairs, joined)


def audit(
    catalogue: Catalogue,
    entries: list[Entry],
    photographs: dict[str, Photograph],
    pairs: Pairs,
    joined: list[Finding],
) -> Survey:
    """Everything that weakens a verdict and needs no training to see."""
    kin, confound = find_kin(entries, pairs), _confound(entries, photographs)
    findings = [*catalogue.findings, *joined, *kin_findings(entries, kin), *_genre_findings(entries)]
    findings += [finding for entry in entries for finding in size_findings(entry, photographs[entry.file])]
    findings += _unreachable(labels_of(entries))
    misfits = find_misfits(entries, {file: photograph.monochrome for file, photograph in photographs.items()})
    findings += [Finding("monochrome", (file,), f"{file}: {why}") for file, why in misfits.items()]
    leanings = {}
    if confound:
        leanings = {entry.file: leaning for entry, leaning in zip(entries, confound.leaning, strict=True)}
        message = (
            f"The files alone ({confound.cause}) tell autograph from comparative {confound.accuracy:.0%} of the "
            "time. Verdicts that this could explain are withheld. Photographs of both sides from the same "
            "sources would cure it."
        )
        findings.append(Finding("confound", (), message))
    return Survey(catalogue, entries, photographs, kin, leanings, pairs, findings, misfits)


def ingest_all(
    collection: str, entries: Sequence[Entry], listing: Mapping[str, Stored], runner: Runner
) -> tuple[dict[str, Photograph], list[str]]:
    """The photographs that can be read, by file, and what is wrong with the rest."""
    problems = [
        f"{entry.file} is no longer in the collection." for entry in entries if entry.key not in listing
    ]
    steps = [
        Ingest(runner.cache, open_store(collection), entry, listing[entry.key])
        for entry in entries
        if entry.key in listing
    ]
    photographs = {}
    for step, result in zip(steps, runner(steps, "Reading photographs"), strict=True):
        if isinstance(result, str):
            problems += result.splitlines()
        else:
            photographs[step.entry.file] = result
            problems += box_problems(step.entry, result.size)
    return photographs, problems


def find_pairs(
    entries: Sequence[Entry],
    photographs: Mapping[str, Photograph],
    runner: Runner,
    among: Collection[int] | None = None,
) -> Pairs:
    """Photographs of one painting or of one design. The steps are too small to be worth a task each."""
    keys, here = [photographs[entry.file].key for entry in entries], runner.here()
    [candidates] = here(
        [Shortlist(runner.cache, keys, None if among is None else sorted(among))], "Looking for duplicates"
    )
    found = here([Compare(runner.cache, [keys[i], keys[j]]) for i, j in candidates], "Comparing look-alikes")
    return {
        (entries[i].file, entries[j].file): likeness
        for (i, j), likeness in zip(candidates, found, strict=True)
        if likeness
    }


def _confound(entries: Sequence[Entry], photographs: Mapping[str, Photograph]) -> Confound | None:
    def provenance(entry: Entry) -> Provenance:
        photograph, side = photographs[entry.file], entry.role == "autograph" if entry.is_reference else None
        traits = photograph.traits | {"lack of colour": str(photograph.monochrome)}
        return Provenance(entry.work, side, *photograph.size, traits, entry.source)

    return find_confound([provenance(entry) for entry in entries])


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
            message = (
                f"With so few reference works, no work can be found {verdict}: that needs at least {wanted}."
            )
            findings.append(Finding("too-few-references", (), message))
    return findings


def _genre_findings(entries: Sequence[Entry]) -> list[Finding]:
    """A model trained on one genre can fail on another."""
    known = {entry.genre.casefold() for entry in entries if entry.role == "autograph"} - {""}
    return [
        Finding(
            "genre", (entry.file,), f'No autograph work shares the genre of {entry.file}, "{entry.genre}".'
        )
        for entry in entries
        if known and entry.genre and not entry.is_reference and entry.genre.casefold() not in known
    ]
