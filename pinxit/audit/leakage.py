"""What follows from two photographs being of one painting, or of one design."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from scipy.cluster.hierarchy import DisjointSet

from pinxit.audit.likeness import Likeness
from pinxit.catalogue.entries import Entry
from pinxit.wording.findings import Finding

Pairs = Mapping[tuple[str, str], Likeness]  # by file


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
    works, findings, problems = DisjointSet(entry.work for entry in entries), [], []
    for files, likeness in pairs.items():
        a, b = (by_file[file] for file in files)
        if likeness != "same-work" or a.work == b.work:
            continue
        if a.artist and b.artist and a.artist != b.artist:
            problems.append(
                f'{a.file} and {b.file} show the same painting, but one is given to "{a.artist}" and the other '
                f'to "{b.artist}". Correct one, or set its use to "skip".'
            )
        elif a.role == b.role:
            works.merge(a.work, b.work)
            findings.append(Finding("same-work", files))
    joined = [replace(entry, work=min(works.subset(entry.work))) for entry in entries]
    return joined, findings, problems


def leakage_groups(entries: Sequence[Entry], pairs: Pairs) -> dict[str, LeakageGroup]:
    """By file. A reference work's group is itself; that of a copy of a copy has the original too."""
    by_file = {entry.file: entry for entry in entries}
    references = {entry.work: entry.role for entry in entries if entry.is_reference}
    links: dict[str, set[str]] = defaultdict(set)
    same: dict[str, set[str]] = defaultdict(set)
    for files, likeness in pairs.items():
        a, b = (by_file[file].work for file in files)
        for table in (links, same) if likeness == "same-work" else (links,):
            table[a].add(b)
            table[b].add(a)

    def group_of(entry: Entry) -> LeakageGroup:
        if entry.is_reference:
            return LeakageGroup(frozenset([entry.work]))
        near = {entry.work} | links[entry.work]
        works = near.union(*(links[work] for work in near)) & references.keys()
        copied = works - same[entry.work] - {entry.work}
        return LeakageGroup(frozenset(works), any(references[work] == "autograph" for work in copied))

    return {entry.file: group_of(entry) for entry in entries}


def leakage_findings(entries: Sequence[Entry], group: Mapping[str, LeakageGroup]) -> list[Finding]:
    findings = []
    for entry in entries:
        if not entry.is_reference and (works := group[entry.file].works):
            files = [other.file for other in entries if other.is_reference and other.work in works]
            findings.append(Finding("same-composition", (entry.file, *files)))
    return findings
