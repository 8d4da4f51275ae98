"""What a report may tell, and by what names. The rest of the report sees a run's works only through this."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

import polars as pl

from pinxit.audit.details import region_name, with_details
from pinxit.catalogue.entries import Entry, Spelling, titled
from pinxit.catalogue.spelling import tidy
from pinxit.errors import BadInput
from pinxit.results import Run
from pinxit.runs.manifest import Changes
from pinxit.wording.findings import Finding
from pinxit.wording.names import listed
from pinxit.wording.verdicts import Grounds

CLOSE_UP = "It is a close-up, and a part cannot be judged as a whole picture."


@dataclass(frozen=True)
class Disclosure:
    entries: dict[str, Entry]  # by file
    numbers: dict[str, str]  # by file: the `work` that the catalogue gives it, if any
    scores: pl.DataFrame
    findings: list[Finding]
    spellings: list[Spelling]
    changes: Changes | None
    hidden_wholes: list[str]  # the undisclosed photographs of which a disclosed one is a close-up
    is_whole: bool  # or else it is for one work's owner, and gives no address and no history

    def with_titles(self, sentence: str) -> str:
        """A sentence with a title in place of each file's name. Where titles are shared, it keeps both."""
        if not (named := sorted((file for file in self._titles if file in sentence), key=len, reverse=True)):
            return sentence
        files = rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, named))})(?![\w/]|\.\w)"
        return re.sub(files, lambda file: self._titles[file[0]], sentence)

    def worded(self, grounds: Grounds) -> Grounds:
        """A verdict's grounds with titles, and with no sentence that names an undisclosed photograph."""

        def told(sentence: str) -> str:
            return (
                CLOSE_UP
                if any(file in sentence for file in self.hidden_wholes)
                else self.with_titles(sentence)
            )

        return replace(grounds, reasons=[*map(told, grounds.reasons)], remarks=[*map(told, grounds.remarks)])

    @cached_property
    def _titles(self) -> dict[str, str]:
        uses = Counter(entry.title for entry in self.entries.values())
        # A close-up's region is named after its file, and keeps that name.
        return {region_name(file): region_name(file) for file in self.entries} | {
            file: f"“{entry.title}”" if uses[entry.title] == 1 else f"“{entry.title}” ({file})"
            for file, entry in self.entries.items()
            if entry.title
        }


def name_of(entry: Entry) -> str:
    """What the report calls a work."""
    return entry.title or PurePosixPath(entry.file).stem


def disclose(run: Run, only: str | None) -> Disclosure:
    """Everything, or else the works of known hand and one questioned entry of the catalogue."""
    record = run.record
    catalogued, spellings = titled(record.catalogue.entries), list(record.catalogue.spellings)
    numbers = {entry.file: entry.work for entry in catalogued if entry.work != entry.file}
    joined = [replace(entry, work=record.works[entry.file]) for entry in catalogued]
    if only is None:
        entries = {entry.file: entry for entry in with_details(titled(joined), record.details)}
        return Disclosure(entries, numbers, run.scores, record.findings, spellings, record.changes, [], True)

    # Not as the audit joined them: another entry for the same painting may be another client's.
    own = _named(only, [entry for entry in catalogued if entry.role == "questioned"])
    known = titled([entry for entry in joined if entry.role != "questioned"])
    files = {entry.file for entry in [*known, *own]}
    details = {file: detail for file, detail in record.details.items() if file in files}
    shown = {entry.file: entry for entry in with_details([*known, *own], details)}
    hidden_regions = [region_name(file) for file in record.details if file not in files]
    hidden_wholes = [detail.whole for detail in details.values() if detail.whole not in files]
    # What is known to be harmless is kept: a removed or unread file may be another questioned work.
    findings = [
        finding
        for finding in record.findings
        if all(file in shown for file in finding.files)
        and finding.kind != "unused-columns"
        and finding.facts.get("region") not in hidden_regions
    ]
    scores = run.scores.filter(pl.col("file").is_in(list(shown)), ~pl.col("region").is_in(hidden_regions))
    spellings = [each for each in spellings if each.role != "questioned"]
    return Disclosure(shown, numbers, scores, findings, spellings, None, hidden_wholes, False)


def _named(name: str, questioned: list[Entry]) -> list[Entry]:
    """The photographs of the work that has this file, or else this work, title or file name, in any case."""
    if not questioned:
        raise BadInput("This study has no questioned work. Its report.html tells all that there is.")
    loose = tidy(name).casefold()
    found = [entry for entry in questioned if name == entry.file] or [
        entry
        for entry in questioned
        for known in (entry.file, entry.work, name_of(entry), entry.file.rpartition("/")[2])
        if loose == tidy(known).casefold()
    ]
    if len({entry.work for entry in found}) == 1:
        return [entry for entry in questioned if entry.work == found[0].work]
    choices = {
        entry.file: f'"{entry.file}" ({entry.title})' if entry.title else f'"{entry.file}"'
        for entry in found or questioned
    }
    give = f"Give {listed(choices.values(), 'or', most=30)}."
    if found:
        raise BadInput(f'"{name}" names several works. {give}')
    raise BadInput(
        f'No questioned work is named "{name}". {give} Or add it to the collection, and run again.'
    )
