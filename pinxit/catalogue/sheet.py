"""A CSV file or a workbook, as rows with named cells."""

import csv
import io
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import PureWindowsPath
from typing import TypeVar
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from pinxit.catalogue.columns import Columns
from pinxit.catalogue.spelling import tidy, words
from pinxit.catalogue.text import decode_text
from pinxit.errors import BadInput
from pinxit.storage.addresses import Address, normal_address, open_store
from pinxit.storage.store import Store, Stored
from pinxit.wording.findings import Finding
from pinxit.wording.names import listed, quoted

MAX_ROWS = 100_000
MAX_SHEET_BYTES = 200_000_000  # for a workbook, unpacked
MAX_CELLS = 20_000_000
HEADER_WITHIN = 30  # rows: titles and notes may stand above it

# A workbook's numbers and dates stay so, since they are not ambiguous as "1.234" is.
Cell = str | float | date
Grid = list[list[Cell]]
T = TypeVar("T")


@dataclass
class Remarks:
    """What there is to say of a collection, gathered so that it is all said at once."""

    problems: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    """One row below the header. Its columns go by pinxit's names for them."""

    sheet: str
    number: int  # counted as a spreadsheet does
    header: dict[str, str]  # each column's name as it was typed
    cells: dict[str, Cell]
    unused: list[tuple[str, Cell]]  # each with its column's name

    @property
    def place(self) -> str:
        return f"{self.sheet}, row {self.number}"

    def text(self, column: str) -> str:
        return as_text(self.cells.get(column, ""))

    def value(self, column: str) -> str | float:
        return cell if isinstance(cell := self.cells.get(column), float) else self.text(column)

    def cited(self, column: str) -> str:
        """Such as `works.csv, row 14: height_cm "77 x 53"`."""
        return f"{self.place}: {self.header.get(column, column)} {quoted(self.text(column))}"

    def parse(self, column: str, read: Callable[[str | float], T], remarks: Remarks) -> T | None:
        """What `read` makes of a cell. Its `ValueError` becomes a problem."""
        try:
            return read(self.value(column))
        except ValueError as error:
            remarks.problems.append(f"{self.cited(column)} {error}")
            return None


def read_sheet(store: Store, stored: Stored, columns: Columns, remarks: Remarks) -> list[Row]:
    """The rows below the header, without blank ones. Raises `BadInput` if there is no table to read."""
    name = stored.key
    _refuse_above_limit(name, stored.size)
    try:
        data = store.read(name)
    except OSError as error:
        raise BadInput(f"{name} could not be opened: {error.strerror}. Check its permissions.") from error
    return _rows(data, name, columns, remarks)


def read_sheet_at(address: Address, columns: Columns, remarks: Remarks) -> list[Row]:
    """As `read_sheet`, for a file that is in no collection."""
    address = normal_address(address)
    name = PureWindowsPath(address).name  # which splits at either slash
    try:
        with open_store(address.removesuffix(name)).local(name) as path:
            _refuse_above_limit(name, path.stat().st_size)
            data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"{address} is not a file that can be opened. Give a .csv or .xlsx file.") from error
    return _rows(data, name, columns, remarks)


def grid_of(data: bytes, name: str, columns: Columns) -> Grid:
    """Every cell of a CSV file, or of the workbook's sheet that has these columns."""
    return (_workbook_grid if name.lower().endswith(".xlsx") else _csv_grid)(data, name, columns)


def _rows(data: bytes, name: str, columns: Columns, remarks: Remarks) -> list[Row]:
    grid = grid_of(data, name, columns)
    _, start = header_of(grid, columns)
    if not any(grid):
        raise BadInput(f"{name} is empty. Fill it in, or delete it.")
    if len(grid) - start - 1 > MAX_ROWS:
        raise BadInput(f"{name} has more than {MAX_ROWS:,} rows. Keep only those of this study.")
    typed = [*map(as_text, grid[start])]
    found = columns.found_in(typed)
    unused, problems = columns.check(typed, name, f"{name}, row {start + 1}")
    remarks.problems += problems
    if named := [quoted(typed[index]) for index in unused if typed[index]]:
        remarks.findings.append(Finding("unused-columns", (), {"sheet": name, "columns": named}))

    header, rows = {column: typed[index] for column, index in found.items()}, []
    for number, cells in enumerate(grid[start + 1 :], start + 2):
        cells = cells + [""] * (len(typed) - len(cells))
        known = {column: cells[index] for column, index in found.items()}
        row = Row(name, number, header, known, [(typed[i], cells[i]) for i in unused if cells[i]])
        if any(map(as_text, cells[len(typed) :])):
            remarks.problems.append(
                f"{row.place}: there are more cells than columns. Put quotes round a value that holds a comma."
            )
        repeats_header = all(words(row.text(column)) == words(header[column]) for column in columns.required)
        if any(map(row.text, known)) and not repeats_header:
            rows.append(row)
    return rows


def as_text(cell: Cell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else tidy(str(cell))


def _refuse_above_limit(name: str, size: int) -> None:
    if size > MAX_SHEET_BYTES:
        raise BadInput(f"{name} holds more than {MAX_SHEET_BYTES // 10**6} MB. Keep only this study's rows.")


def header_of(grid: Grid, columns: Columns) -> tuple[int, int]:
    """How many of the required columns the likeliest header names, and its index."""
    found = [columns.found_in([*map(as_text, cells)]) for cells in grid[:HEADER_WITHIN]] or [{}]
    named = [(len(each.keys() & columns.required), len(each)) for each in found]
    return max(named)[0], named.index(max(named))


def _records(text: str, delimiter: str, strict: bool = False) -> Iterator[list]:
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )


def delimiter_of(text: str, columns: Columns) -> str:
    """The separator under which a CSV file's header has most of the required columns."""
    return max(",;\t|", key=lambda d: header_of(list(islice(_records(text, d), HEADER_WITHIN)), columns)[0])


def _csv_grid(data: bytes, name: str, columns: Columns) -> Grid:
    text = decode_text(data, name)
    grid: Grid = []
    try:
        # Strictly, since an open quote would swallow the rows below it without a sound.
        for cells in islice(_records(text, delimiter_of(text, columns), True), HEADER_WITHIN + MAX_ROWS + 1):
            grid.append(cells)
    except csv.Error as error:
        raise BadInput(
            f"{name}, row {len(grid) + 1}: a quoted value does not end where its cell does. Close the quote, "
            "and double any quote within it."
        ) from error
    return grid


def _workbook_grid(data: bytes, name: str, columns: Columns) -> Grid:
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
    tables = [title for title, grid in grids.items() if header_of(grid, columns)[0] == len(columns.required)]
    if len(tables) > 1:
        raise BadInput(f"{name} has a table on several sheets: {listed(map(quoted, tables))}. Keep one.")
    return max(grids.values(), key=lambda grid: header_of(grid, columns)[0], default=[])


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
        [cell if isinstance(cell, float | date) else str(cell) for cell in cells]
        for cells in sheet.to_python(skip_empty_area=False, nrows=HEADER_WITHIN + MAX_ROWS + 1)
    ]
    # An artist in a cell merged down several rows is the artist of each.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for cells in grid[top + 1 : bottom + 1]:
            cells[left : left + 1] = grid[top][left : left + 1]
    return grid
