"""Findings as a reader meets them: beside the work that they weaken, and by kind in the audit."""

from collections import defaultdict
from collections.abc import Sequence

from pinxit.report.disclosure import Disclosure
from pinxit.wording.findings import Finding, kinds
from pinxit.wording.sentences import table

SHOWN_ELSEWHERE = ("reach", "too-few-references", "surround")  # in the overview, and on the picture


def heading(kind: str) -> str:
    return kinds()[kind]["heading"]


def by_kind(findings: Sequence[Finding], told: Disclosure) -> dict[str, list[str]]:
    """Their sentences, the gravest kind first. Works go by their titles, unless the catalogue is at issue."""
    messages = defaultdict(list)
    for finding in findings:
        is_clerical = finding.kind in table("catalogue_findings")
        messages[finding.kind].append(finding.in_full if is_clerical else told.with_titles(finding.in_full))
    return {kind: list(dict.fromkeys(messages[kind])) for kind in [*kinds()] if kind in messages}


def weakening(told: Disclosure) -> dict[str | None, list[Finding]]:
    """By each file that it is about. Those about the whole study are under None."""
    about: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in told.findings:
        if (
            finding.kind in table("catalogue_findings")
            or finding.kind in SHOWN_ELSEWHERE
            or finding.facts.get("gone")
        ):
            continue
        # The reference works that follow the first file are named as causes.
        others = [
            file for file in finding.files[1:] if file in told.entries and not told.entries[file].is_reference
        ]
        for file in (finding.files[0] if finding.files else None, *others):
            about[file].append(finding)
    return about
