"""What a report may tell. The rest of the report sees a run's works only through this."""

import unicodedata
from dataclasses import dataclass, replace

import polars as pl

from pinxit.catalogue.entries import Entry
from pinxit.errors import BadInput
from pinxit.results import Run
from pinxit.runs.manifest import Changes
from pinxit.wording.findings import Finding
from pinxit.wording.names import listed


@dataclass(frozen=True)
class Disclosure:
    entries: dict[str, Entry]  # by file
    scores: pl.DataFrame
    findings: list[Finding]
    changes: Changes | None
    is_whole: bool  # or else it is for one work's owner, and gives no address and no count of steps


def disclose(run: Run, only: str | None) -> Disclosure:
    """Everything, or else the works of known hand and one questioned work."""
    record, entries = run.record, _titled(run.record.entries)
    if only is None:
        return Disclosure({e.file: e for e in entries}, run.scores, record.findings, record.changes, True)

    work = _named(only, [entry for entry in entries if entry.role == "questioned"])
    shown = {entry.file: entry for entry in entries if entry.role != "questioned" or entry.work == work}

    # What is known to be harmless is kept: a removed or unread file may be another questioned work.
    findings = [
        finding
        for finding in record.findings
        if all(file in shown for file in finding.files) and finding.kind != "unused-columns"
    ]
    return Disclosure(shown, run.scores.filter(pl.col("file").is_in(list(shown))), findings, None, False)


def _titled(entries: list[Entry]) -> list[Entry]:
    """A catalogue often gives a work's title on only one of its photographs."""
    titles = {(entry.role, entry.work): entry.title for entry in entries if entry.title}
    return [
        replace(entry, title=entry.title or titles.get((entry.role, entry.work), "")) for entry in entries
    ]


def _named(name: str, questioned: list[Entry]) -> str:
    """The work that has this file, or else this work, title or file name, in any letter case."""
    if not questioned:
        raise BadInput("This study has no questioned work. Its report.html tells all that there is.")
    loose = unicodedata.normalize("NFC", name).strip().casefold()
    found = [entry for entry in questioned if name == entry.file] or [
        entry
        for entry in questioned
        for known in (entry.file, entry.work, entry.title, entry.file.rpartition("/")[2])
        if loose and loose == known.casefold()
    ]
    if len({entry.work for entry in found}) == 1:
        return found[0].work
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
