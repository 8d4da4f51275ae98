"""Look a study over without training anything, and draw what will be analysed."""

from dataclasses import dataclass

import cv2
import numpy as np

from pinxit.activity import running
from pinxit.catalogue.entries import Entry
from pinxit.drawing.contact_sheet import Slide, contact_sheet
from pinxit.findings import Finding
from pinxit.geometry import Box, fit_within, rescale
from pinxit.steps.ingest import read_paint, read_preview
from pinxit.steps.machine import Machine
from pinxit.store import Store, concurrently, open_store
from pinxit.study import Study
from pinxit.survey import Survey, survey_collection
from pinxit.trial import Tiling, plan_study, tiling_findings

SHEETS = "check"
SLIDES_A_SHEET = 100
THUMBNAIL_PIXELS = 400


@dataclass(frozen=True)
class Checked:
    survey: Survey
    tilings: list[Tiling]
    findings: list[Finding]
    sheets: list[str]  # their addresses


def check(study: Study) -> Checked:
    """Raises `BadInput` with every problem that would stop a run. What it reads, a run need not read again."""
    with running(study.out) as runner:
        return _look_over(study, survey_collection(study, runner), runner.cache)


def _look_over(study: Study, survey: Survey, cache: Store) -> Checked:
    results = open_store(study.out)
    no_machine = Machine("", "", {})  # nothing is tiled, so no weights are fetched
    tilings = [plan_study(method, study, survey, no_machine, cache) for method in study.chosen]
    sheets = []
    for page, start in enumerate(range(0, len(survey.entries), SLIDES_A_SHEET), 1):
        slides = concurrently(
            lambda entry: _slide(entry, survey, tilings, cache),
            survey.entries[start : start + SLIDES_A_SHEET],
        )
        sheets.append(f"{SHEETS}/contact-sheet-{page}.jpg")
        results.write(sheets[-1], contact_sheet(slides))
    for stale in results.list(SHEETS).keys() - sheets:
        if stale.startswith(f"{SHEETS}/contact-sheet-"):
            results.delete(stale)
    findings = survey.findings + [finding for tiling in tilings for finding in tiling_findings(tiling)]
    return Checked(survey, tilings, findings, [results.address_of(key) for key in sheets])


def _slide(entry: Entry, survey: Survey, tilings: list[Tiling], cache: Store) -> Slide:
    photograph = survey.photographs[entry.file]
    shown = Box(0, 0, *fit_within(photograph.frame.size, THUMBNAIL_PIXELS))
    seen = {
        tiling.method.name: tiling.tiles[entry.file].seen for tiling in tilings if entry.file in tiling.tiles
    }
    marked = [(box, name) for name, box in (*seen.items(), *entry.regions.items()) if box != photograph.frame]
    left_out = [tiling.method.name for tiling in tilings if entry.file in tiling.left_out]
    return Slide(
        cv2.resize(read_preview(cache, photograph), shown.size, interpolation=cv2.INTER_AREA).astype(
            np.uint8
        ),
        cv2.resize(read_paint(cache, photograph).astype(np.uint8), shown.size) > 0,
        [
            entry.file,
            ": ".join(filter(None, [entry.role, entry.artist])),
            *[f"left out by {', '.join(left_out)}"] * bool(left_out),
        ],
        [(Box(*rescale(np.array([box]), photograph.frame, shown)[0].tolist()), name) for box, name in marked],
    )
