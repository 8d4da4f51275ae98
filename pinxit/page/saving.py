"""Saving what was drawn on a photograph, in regions.csv or, where that cannot be written, for a download."""

import threading
from collections.abc import Sequence

from pinxit.catalogue.files import Files, shown
from pinxit.catalogue.regions import outlines_in
from pinxit.catalogue.rewriting import FORMULA, REGIONS_CSV, RegionsSheet, Shape
from pinxit.catalogue.sheet import Remarks, Row
from pinxit.errors import BadInput, Failure
from pinxit.geometry import Box, Size


class ChangedMeanwhile(Exception):
    """The photograph's rows are no longer those that the drawing began from."""


class _Drawn(Row):
    @property
    def place(self) -> str:
        return f"Outline {self.number}"


def problems_in(shapes: Sequence[Shape], file: str, size: Size) -> list[str]:
    """Why these outlines would stop a study. Each goes by its number on the page."""
    rows, remarks = [], Remarks()
    for number, shape in enumerate(shapes, 1):
        if shape.outline:
            cells = {"region": shape.name, **shape.geometry}
            rows.append(row := _Drawn("", number, {column: column for column in cells}, {**cells}, []))
            if row.text("region").startswith(FORMULA) and shape.name not in shape.cells:
                remarks.problems.append(
                    f"{row.place}: a spreadsheet would take its name for a formula. Begin it with a letter."
                )
            if shape.outline.bounds.within(Box(0, 0, *size)) != shape.outline.bounds:
                remarks.problems.append(f"{row.place} runs off the photograph. Move it.")
    outlines_in(rows, lambda _: file, remarks)
    return remarks.problems


class Saver:
    """The one writer of a collection's regions."""

    def __init__(self) -> None:
        # By key, what is only in the download: the rows that were stored, and those drawn in their place.
        self.unwritten: dict[str, tuple[list[Shape], list[Shape]]] = {}
        self.why = ""  # it could not be written
        self._lock = threading.RLock()

    def sheet(self, files: Files) -> RegionsSheet:
        """The collection's regions, with those that could not be written to it."""
        with self._lock:
            sheet = RegionsSheet.of(files)
            for key, (before, drawn) in [*self.unwritten.items()]:
                stored = sheet.shapes(key)
                merged = drawn if stored == before else _merged(before, drawn, stored)
                if key not in files.listing or merged == stored:  # as when the download has been put in place
                    del self.unwritten[key]
                else:
                    sheet.replace(key, merged)
            return sheet

    def save(self, files: Files, key: str, shapes: list[Shape], version: str, size: Size) -> RegionsSheet:
        """Replace a photograph's rows, if they are still at `version`. Gives the sheet that has them."""
        if problems := problems_in(shapes, shown(key), size):
            raise BadInput(*problems)
        with self._lock:
            if (sheet := self.sheet(files)).version(key) != version:
                raise ChangedMeanwhile
            sheet.replace(key, shapes)
            if why := _write(sheet):
                stored = RegionsSheet(files, sheet.data, sheet.name).shapes(key)
                self.unwritten[key], self.why = (stored, sheet.shapes(key)), why
            else:
                self.unwritten.clear()
            return sheet


def _merged(before: list[Shape], drawn: list[Shape], stored: list[Shape]) -> list[Shape]:
    """A three-way merge: the stored rows, without those that she has changed or deleted, and with her new ones."""
    was, hers, theirs = ({(s.name, s.outline): s for s in shapes} for shapes in (before, drawn, stored))
    kept = [s for s in stored if (s.name, s.outline) in hers or (s.name, s.outline) not in was]
    return kept + [shape for looks, shape in hers.items() if looks not in was and looks not in theirs]


def _write(sheet: RegionsSheet) -> str:
    """Why it could not be written, or nothing if it was."""
    if sheet.is_workbook:
        return f"The regions are in {sheet.name}, and pinxit changes no workbook. {REGIONS_CSV} can take its place."
    try:
        if not sheet.files.store.write_if_unchanged(sheet.name, sheet.content(), sheet.data):
            raise ChangedMeanwhile
    except (BadInput, Failure) as error:
        return str(error).removesuffix(" Earlier results are whole.")
    return ""
