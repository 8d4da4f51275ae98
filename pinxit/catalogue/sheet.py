"""A CSV file or a workbook, as rows with named cells."""

import csv
import io
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from pinxit.catalogue.spelling import did_you_mean, nearest, tidy, words
from pinxit.catalogue.text import decode_text
from pinxit.errors import BadInput
from pinxit.storage.store import Store, Stored
from pinxit.wording.findings import Finding
from pinxit.wording.names import listed, quoted

MAX_ROWS = 100_000
MAX_SHEET_BYTES = 200_000_000  # for a workbook, unpacked
MAX_CELLS = 20_000_000
HEADER_WITHIN = 30  # rows: titles and notes may stand above it

Cell = str | float  # a workbook's numbers stay numbers, since they are not ambiguous as "1.234" is
Grid = list[list[Cell]]
T = TypeVar("T")


@dataclass
class Remarks:
    """What there is to say of a collection, gathered so that it is all said at once."""

    problems: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    place: str  # such as "works.csv, row 14", counted as a spreadsheet does
    cells: dict[str, Cell]

    def text(self, column: str) -> str:
        return tidy(_as_text(self.cells.get(column, "")))

    def parse(self, column: str, read: Callable[[Cell], T], remarks: Remarks) -> T | None:
        cell = self.cells.get(column, "")
        try:
            return read(tidy(cell) if isinstance(cell, str) else cell)
        except ValueError as error:
            remarks.problems.append(f"{self.place}: {column} {quoted(self.text(column))} {error}")
            return None


def read_sheet(
    store: Store, stored: Stored, required: Sequence[str], optional: Sequence[str], remarks: Remarks
) -> list[Row]:
    """The rows below the header, without blank ones. Raises `BadInput` if there is no table to read."""
    name = stored.key
    _refuse_above_limit(name, stored.size)
    try:
        data = store.read(name)
    except OSError as error:
        raise BadInput(f"{name} could not be opened: {error.strerror}. Check its permissions.") from error
    grid = (_workbook_grid if name.lower().endswith(".xlsx") else _csv_grid)(data, name, required)
    _, start = _header(grid, required)
    if not any(grid):
        raise BadInput(f"{name} is empty. Fill it in, or delete it.")
    header = [_column(cell) for cell in grid[start]]
    if len(grid) - start - 1 > MAX_ROWS:
        raise BadInput(f"{name} has more than {MAX_ROWS:,} rows. Keep only those of this study.")
    _check_header(name, start + 1, grid[start], required, optional, remarks)

    rows = []
    for number, cells in enumerate(grid[start + 1 :], start + 2):
        place = f"{name}, row {number}"
        if any(_as_text(cell).strip() for cell in cells[len(header) :]):
            remarks.problems.append(
                f"{place}: there are more cells than columns. Put quotes round a value that holds a comma."
            )
        row = Row(
            place, {c: cell for c, cell in zip(header, cells, strict=False) if c in (*required, *optional)}
        )
        repeats_header = all(_column(row.text(column)) == column for column in required)
        if any(map(row.text, row.cells)) and not repeats_header:
            rows.append(row)
    return rows


def _as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def _column(cell: Cell) -> str:
    return "_".join(words(_as_text(cell)))


def _refuse_above_limit(name: str, size: int) -> None:
    if size > MAX_SHEET_BYTES:
        raise BadInput(f"{name} holds more than {MAX_SHEET_BYTES // 10**6} MB. Keep only this study's rows.")


def _header(grid: Grid, required: Sequence[str]) -> tuple[int, int]:
    """How many of the required columns the likeliest header names, and its index."""
    named = [len(set(required) & set(map(_column, cells))) for cells in grid[:HEADER_WITHIN]] or [0]
    return max(named), named.index(max(named))


def _check_header(
    name: str,
    number: int,
    cells: list[Cell],
    required: Sequence[str],
    optional: Sequence[str],
    remarks: Remarks,
) -> None:
    place, known = f"{name}, row {number}", (*required, *optional)
    header, typed = [*map(_column, cells)], {_column(cell): quoted(tidy(_as_text(cell))) for cell in cells}
    others = [column for column in header if column and column not in known]
    unusable = [
        f"{place}: there are two columns {quoted(c)}. Keep one." for c in known if header.count(c) > 1
    ]
    for column in (column for column in known if column not in header):
        slip = nearest(column, others, 0.6 if column in required else 0.7)
        if slip:
            others.remove(slip)
            (unusable if column in required else remarks.problems).append(
                f"{place}: the column {typed[slip]} is not known. {did_you_mean(column)} If not, give it a "
                "name that is less like it."
            )
        elif column in required:
            unusable.append(
                f"{name} has no column {quoted(column)}. Its header must name {', '.join(required)}."
            )
    if unusable:
        raise BadInput(*unusable)
    if others:
        facts = {"sheet": name, "columns": [typed[column] for column in others]}
        remarks.findings.append(Finding("unused-columns", (), facts))


def _csv_grid(data: bytes, name: str, required: Sequence[str]) -> Grid:
    text = decode_text(data, name)

    def records(delimiter: str, strict: bool) -> Iterator[list]:
        return csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
        )

    grid: Grid = []
    try:
        delimiter = max(
            ",;\t|", key=lambda d: _header(list(islice(records(d, False), HEADER_WITHIN)), required)[0]
        )
        # Strictly, since an open quote would swallow the rows below it without a sound.
        for cells in islice(records(delimiter, True), HEADER_WITHIN + MAX_ROWS + 1):
            grid.append(cells)
    except csv.Error as error:
        raise BadInput(
            f"{name}, row {len(grid) + 1}: a quoted value does not end where its cell does. Close the quote, "
            "and double any quote within it."
        ) from error
    return grid


def _workbook_grid(data: bytes, name: str, required: Sequence[str]) -> Grid:
    try:
        _refuse_huge_workbook(ZipFile(io.BytesIO(data)), name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        grids = {
            title: _sheet_grid(workbook.get_sheet_by_name(title, load_merged_cells=True))
            for title in workbook.sheet_names
        }
    except (BadZipFile, zlib.error, CalamineError) as error:
        raise BadInput(
            f"{name} is not a workbook that can be read. Save it again, with no password."
        ) from error
    tables = [title for title, grid in grids.items() if _header(grid, required)[0] == len(required)]
    if len(tables) > 1:
        raise BadInput(f"{name} has a table on several sheets: {listed(map(quoted, tables))}. Keep one.")
    return max(grids.values(), key=lambda grid: _header(grid, required)[0], default=[])


def _refuse_huge_workbook(archive: ZipFile, name: str) -> None:
    _refuse_above_limit(name, sum(part.file_size for part in archive.infolist()))
    # A sheet is held as a full rectangle, so one stray value in its far corner would take all memory.
    for part in (part for part in archive.namelist() if "worksheets/" in part):
        columns = rows = 0
        for cell in re.finditer(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>', archive.read(part)):
            column = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(cell[1])))
            columns, rows = max(columns, column), max(rows, int(cell[2]))
            if columns * rows > MAX_CELLS:
                far = (cell[1] + cell[2]).decode()
                raise BadInput(f"{name} has a value as far out as {far}. Delete what lies outside the table.")


def _sheet_grid(sheet: CalamineSheet) -> Grid:
    grid: Grid = [
        [cell if isinstance(cell, float) else str(cell) for cell in cells]
        for cells in sheet.to_python(skip_empty_area=False, nrows=HEADER_WITHIN + MAX_ROWS + 1)
    ]
    # An artist in a cell merged down several rows is the artist of each.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for cells in grid[top + 1 : bottom + 1]:
            cells[left : left + 1] = grid[top][left : left + 1]
    return grid
