"""Look a study over without training anything, and draw what will be analysed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pinxit.cache.machine import Machine
from pinxit.cache.stage import in_threads, recomputing, running
from pinxit.catalogue.entries import Entry
from pinxit.drawing.contact_sheet import Slide, contact_sheet
from pinxit.geometry import Box, Outline, fit_within, homography
from pinxit.settings.study import Study
from pinxit.stages.audit import AuditedCollection, audit_collection
from pinxit.stages.ingest import IngestedCollection, open_collection, plan_ingest, read_paint, read_preview
from pinxit.stages.tile import TiledCollection
from pinxit.stages.views import view_study
from pinxit.storage.addresses import open_store
from pinxit.storage.store import Store, concurrently
from pinxit.wording.findings import Finding
from pinxit.wording.names import counted

SHEETS = "check"
SLIDES_A_SHEET = 100
THUMBNAIL_PIXELS = 400
SURROUNDS = {"found": "its surround is left out", "unsure": "its edge is unsure: give it a crop"}


@dataclass(frozen=True)
class Checked:
    audited: AuditedCollection
    tiled_by_method: list[TiledCollection]
    findings: list[Finding]
    sheets: Sequence[str] = ()  # their addresses

    @property
    def reach(self) -> list[str]:
        """What the study has to go on, in sentences. What it cannot conclude is among the findings."""
        is_limited = any(finding.kind in ("reach", "too-few-references") for finding in self.findings)
        roles = Counter({entry.work: entry.role for entry in self.audited.entries}.values())
        works = ", ".join(counted(count, f"{role} work") for role, count in sorted(roles.items()))
        return [
            f"{self.audited.catalogue.artist}: {works}, in {counted(len(self.audited.entries), 'photograph')}.",
            *(
                f"{t.method.name} will see them at {t.scale.step:g} {t.scale.unit}."
                for t in self.tiled_by_method
            ),
            *([] if is_limited else ["It has works enough for every verdict."]),
        ]


@recomputing
def check(study: Study) -> Checked:
    """Raises `BadInput` with every problem that would stop a run. What it reads, a run need not read again."""
    with running(study.out) as ledger:
        checked = look_over(in_threads(plan_ingest(open_collection(study, ledger))))
        return replace(checked, sheets=_contact_sheets(checked.audited, checked.tiled_by_method))


def look_over(ingested: IngestedCollection) -> Checked:
    """All of the check that follows the reading of the photographs, but for the contact sheets."""
    audited = audit_collection(ingested)
    no_machine = Machine("", "", "")  # nothing is tiled, so no weights are fetched
    tiled_by_method = [view_study(method, audited, no_machine) for method in ingested.study.chosen]
    findings = audited.findings + [finding for tiled in tiled_by_method for finding in tiled.findings]
    return Checked(audited, tiled_by_method, findings)


def _contact_sheets(audited: AuditedCollection, tiled_by_method: list[TiledCollection]) -> list[str]:
    results, cache = open_store(audited.study.out), audited.ledger.cache
    sheets, entries = [], sorted(audited.entries, key=lambda entry: entry.role != "questioned")
    for page, start in enumerate(range(0, len(audited.entries), SLIDES_A_SHEET), 1):
        slides = concurrently(
            lambda entry: _slide(entry, audited, tiled_by_method, cache),
            entries[start : start + SLIDES_A_SHEET],
        )
        sheets.append(f"{SHEETS}/contact-sheet-{page}.jpg")
        results.write(sheets[-1], contact_sheet(slides))
    for stale in results.list(SHEETS).keys() - sheets:
        if stale.startswith(f"{SHEETS}/contact-sheet-"):
            results.delete(stale)
    return [results.address_of(key) for key in sheets]


def _slide(
    entry: Entry, audited: AuditedCollection, tiled_by_method: list[TiledCollection], cache: Store
) -> Slide:
    photograph = audited.photographs[entry.file]
    shown = Box(0, 0, *fit_within(photograph.frame.size, THUMBNAIL_PIXELS))
    seen = {
        tiled.method.name: tiled.tiles[entry.file].seen
        for tiled in tiled_by_method
        if entry.file in tiled.tiles
    }
    marked = [(each, name) for name, each in seen.items() if each != photograph.corners]
    marked += [(each, name) for name, each in entry.regions.items()]
    if photograph.corners != Outline.of(photograph.frame):
        marked.insert(0, (photograph.corners, ""))
    left_out = [tiled.method.name for tiled in tiled_by_method if entry.file in tiled.left_out]
    return Slide(
        cv2.resize(read_preview(cache, photograph), shown.size, interpolation=cv2.INTER_AREA).astype(
            np.uint8
        ),
        cv2.resize(read_paint(cache, photograph).astype(np.uint8), shown.size) > 0,
        [
            entry.file,
            ": ".join(filter(None, [entry.role, entry.artist])),
            *([SURROUNDS[photograph.surround]] if photograph.surround else []),
            *[f"left out by {', '.join(left_out)}"] * bool(left_out),
        ],
        [(each.mapped(homography(photograph.frame, shown)), name) for each, name in marked],
    )
