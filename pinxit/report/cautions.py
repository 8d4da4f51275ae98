"""Findings as a reader meets them: beside the work that they weaken, and by kind in the audit."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pinxit.findings import Finding

# The gravest first.
HEADINGS = {
    "confound": "The files alone give the hand away",
    "too-few-references": "The reference works are too few",
    "paper-protocol": "A paper’s own protocol was followed",
    "unlike-references": "Unlike the autograph works",
    "monochrome": "Monochrome photographs beside colour ones",
    "methods-disagree": "The methods disagree",
    "pivotal-reference": "Verdicts that hang on particular reference works",
    "same-composition": "Copies and photographs of reference works",
    "same-work": "Several photographs of one painting",
    "genre": "Genres that no autograph work shares",
    "low-resolution": "Photographs too small to score",
    "no-size": "Works with no usable size",
    "no-patches": "Photographs with too little paint to score",
    "scale": "The scale at which a method worked",
    "size-mismatch": "Sizes that do not fit the photograph",
    "uncertain-attribution": "Unsettled attributions",
    "namesake": "Painters with like names",
    "unlisted": "Photographs that the catalogue does not list",
    "unread-format": "Files that were not read",
    "unused-columns": "Columns that were not used",
}
HOUSEKEEPING = ("uncertain-attribution", "namesake", "unlisted", "unread-format", "unused-columns")


def heading(kind: str) -> str:
    return HEADINGS.get(kind) or kind.replace("-", " ").capitalize()


def by_kind(findings: Sequence[Finding]) -> dict[str, list[str]]:
    messages = defaultdict(list)
    for finding in findings:
        messages[finding.kind].append(finding.in_full)
    return {kind: list(dict.fromkeys(messages[kind])) for kind in [*HEADINGS, *messages] if kind in messages}


def weakening(findings: Sequence[Finding]) -> dict[str | None, list[Finding]]:
    """By the file that each is about. Those about the whole study are under None, cut to a sentence."""
    about: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.kind in HOUSEKEEPING:
            continue
        if finding.files:
            about[finding.files[0]].append(finding)
        else:
            about[None].append(replace(finding, message=re.split(r"(?<=\.) (?=[A-Z])", finding.message)[0]))
    return about
