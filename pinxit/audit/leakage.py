"""What follows from two photographs being of one painting, or of one design."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from scipy.cluster.hierarchy import DisjointSet

from pinxit.audit.likeness import Pair
from pinxit.catalogue.entries import Entry
from pinxit.wording.findings import Finding

Pairs = Mapping[tuple[str, str], Pair]  # by their two files


@dataclass(frozen=True)
class LeakageGroup:
    """The reference works that a photograph shows or copies. No model that saw one may score it."""

    works: frozenset[str] = frozenset()
    is_copy: bool = False  # another painting, with an autograph work's design


def join_works(entries: Sequence[Entry], pairs: Pairs) -> tuple[list[Entry], list[Finding], list[str]]:
    """Give photographs of one painting one `work`. Returns the entries, findings, and problems.

    A reference work is joined only with references, and a questioned work only with questioned ones.
    """
    by_file = {entry.file: entry for entry in entries}
    works, problems = DisjointSet(entry.work for entry in entries), []
    for files, pair in pairs.items():
        a, b = (by_file[file] for file in files)
        if pair.likeness != "same-work" or a.work == b.work:
            continue
        if a.artist and b.artist and a.artist != b.artist:
            problems.append(
                f'{a.file} and {b.file} show the same painting, but one is given to "{a.artist}" and the other '
                f'to "{b.artist}". Correct one, or set its use to "skip".'
            )
        elif a.role == b.role:
            works.merge(a.work, b.work)
    joined = [replace(entry, work=min(works.subset(entry.work))) for entry in entries]
    findings = [
        Finding("same-work", tuple(files))
        for work, files in _files_by_work(joined).items()
        if works.subset_size(work) > 1
    ]
    return joined, findings, problems


def leakage_groups(entries: Sequence[Entry], pairs: Pairs) -> dict[str, LeakageGroup]:
    """By file. That of a copy of a copy has the original too.

    A reference work's group is itself and the other reference works of its design. These groups do not overlap,
    and no questioned work changes them, or another questioned work's.
    """
    references = [entry for entry in entries if entry.is_reference]
    reference_works = {entry.work for entry in references}
    autograph = {entry.work for entry in references if entry.role == "autograph"}
    designs, work_of = _linked(references, pairs), {entry.file: entry.work for entry in entries}
    # By work: each that it is like, and whether it is that.
    shown: dict[str, dict[str, bool]] = defaultdict(dict)
    for files, pair in pairs.items():
        for one, other in (files, files[::-1]):
            if one in work_of and work_of.get(other) in reference_works:
                like = shown[work_of[one]]
                like[work_of[other]] = like.get(work_of[other]) or pair.likeness == "same-work"

    def group_of(entry: Entry) -> LeakageGroup:
        if entry.is_reference:
            return LeakageGroup(frozenset(designs.subset(entry.work)))
        like = shown[entry.work] | ({entry.work: True} if entry.work in reference_works else {})
        works = frozenset[str]().union(*map(designs.subset, like))
        return LeakageGroup(works, bool(works & autograph) and not any(like.get(work) for work in autograph))

    return {entry.file: group_of(entry) for entry in entries}


def leakage_findings(entries: Sequence[Entry], groups: Mapping[str, LeakageGroup]) -> list[Finding]:
    """One for each design that reference works share, and one for each other work that shows or copies any."""
    files, findings = _files_by_work(entries), []
    for work, own in files.items():
        works = groups[own[0]].works
        theirs = sorted(file for other in works for file in files[other])
        if works and work not in works:
            findings.append(Finding("same-composition", (*own, *theirs), {"photographs": len(own)}))
        elif len(works) > 1 and work == min(works):
            findings.append(Finding("same-composition", tuple(theirs), {"photographs": 0}))
    return findings


def _linked(entries: Sequence[Entry], links: Iterable[tuple[str, str]]) -> DisjointSet:
    """The connected components of these entries' works, under the links between their files."""
    work = {entry.file: entry.work for entry in entries}
    components = DisjointSet(work.values())
    for a, b in links:
        if a in work and b in work:
            components.merge(work[a], work[b])
    return components


def _files_by_work(entries: Sequence[Entry]) -> dict[str, list[str]]:
    files = defaultdict(list)
    for entry in entries:
        files[entry.work].append(entry.file)
    return files
