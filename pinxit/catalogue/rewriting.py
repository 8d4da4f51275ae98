"""regions.csv with one photograph's rows replaced. Every other row and column stays as it was typed."""

import codecs
import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from pinxit.catalogue.columns import REGIONS
from pinxit.catalogue.files import Files, shown
from pinxit.catalogue.regions import LEAST, outline_in
from pinxit.catalogue.sheet import Remarks, Row, as_text, delimiter_of, grid_of, header_of
from pinxit.catalogue.text import decode_text
from pinxit.errors import BadInput
from pinxit.geometry import Outline
from pinxit.storage.store import sha256

REGIONS_CSV = "regions.csv"
FORMULA = ("=", "+", "-", "@")  # a spreadsheet runs a cell that begins so


@dataclass(frozen=True)
class Shape:
    """One row of the regions. `cells` are those that it was read from, so that a note on it goes with it."""

    name: str
    outline: Outline | None  # None if the row gives none that can be read
    cells: tuple[str, ...] = ()

    @property
    def geometry(self) -> dict[str, str]:
        """The cells that give its outline, by column."""
        if self.outline is None:
            return {}
        if self.outline.is_box:
            return dict(zip(LEAST, map(str, self.outline.bounds), strict=True))
        return {"points": " ".join(f"{x},{y}" for x, y in self.outline.points)}


@dataclass
class RegionsSheet:
    """A collection's regions, as records of a CSV file. A workbook is turned into one."""

    files: Files
    data: bytes | None  # as stored; None if there is no sheet
    name: str = REGIONS_CSV
    # Each one's cells, and its text without the line end.
    records: list[tuple[list[str], str]] = field(init=False)

    def __post_init__(self) -> None:
        data, self.delimiter, self.line_end = self.data or b"", ",", "\n"
        grid = grid_of(data, self.name, REGIONS) if data else []
        if self.is_workbook:
            self.records = [self._record([*map(as_text, cells)]) for cells in grid]
        elif any(grid):
            text = decode_text(data, self.name)
            self.delimiter, self.line_end = delimiter_of(text, REGIONS), "\r\n" if "\r\n" in text else "\n"
            lines = io.StringIO(text, newline="").readlines()
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
            ends = [reader.line_num for _ in reader]
            texts = [
                "".join(lines[start:end]).rstrip("\r\n") for start, end in zip([0, *ends], ends, strict=False)
            ]
            self.records = [([*map(str, cells)], text) for cells, text in zip(grid, texts, strict=False)]
        if not any(grid):
            self.records = [self._record(["file", "region", *LEAST, "points"])]
        _, self.start = header_of([[*cells] for cells, _ in self.records], REGIONS)
        REGIONS.check(self.header, self.name, f"{self.name}, row {self.start + 1}")

    @classmethod
    def of(cls, files: Files) -> "RegionsSheet":
        """The sheet as it is now, though the listing be old. Raises `BadInput` if it is no table of regions."""
        name = stored.key if (stored := files.sheet("regions")) else REGIONS_CSV
        if not files.usable([name]):
            raise BadInput(files.remarks.problems[-1])
        try:
            return cls(files, files.store.read(name), name)
        except FileNotFoundError:
            return cls(files, None)

    @property
    def is_workbook(self) -> bool:
        return self.name.lower().endswith(".xlsx")

    @property
    def header(self) -> list[str]:
        return [*map(as_text, self.records[self.start][0])]

    def shapes(self, key: str) -> list[Shape]:
        """The rows of one photograph, in their order."""
        columns = REGIONS.found_in(self.header)
        return [self._shape(self.records[index][0], columns) for index in self._indices(key)]

    def version(self, key: str) -> str:
        """A hash that changes when anything is changed in one photograph's rows, and only then."""
        filled = [
            [(at, *pair) for at, pair in enumerate(zip_longest(self.header, shape.cells)) if pair[1]]
            for shape in self.shapes(key)
        ]
        return sha256(json.dumps(filled).encode())

    def replace(self, key: str, shapes: Sequence[Shape]) -> None:
        """Put these in the places of a photograph's rows, and any more after the last of them."""
        columns = REGIONS.found_in(self.header)
        needed = dict.fromkeys(column for shape in shapes for column in shape.geometry)
        if missing := [column for column in needed if column not in columns]:
            self._add_columns(missing)
            columns = REGIONS.found_in(self.header)
        places = self._indices(key)
        as_typed = {tuple(self.records[index][0]): self.records[index] for index in places}
        rows = [self._cells(key, shape, columns) for shape in shapes]
        records = [as_typed.get(tuple(cells)) or self._record(cells) for cells in rows]
        after = places[-1] + 1 if places else len(self.records)
        self.records[after:after] = records[len(places) :]
        for index, record in reversed([*zip_longest(places, records[: len(places)])]):
            self.records[index : index + 1] = [record] if record else []

    def content(self) -> bytes:
        """The CSV file, in the encoding that it had, or else in one that Excel will not misread."""
        text, data = "".join(text + self.line_end for _, text in self.records), self.data or b""
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return text.encode("utf-16")
        was_bare_utf8 = not data.isascii() and data.decode(errors="ignore").encode() == data
        is_marked = data.startswith(codecs.BOM_UTF8) or not (text.isascii() or was_bare_utf8)
        return text.encode("utf-8-sig" if is_marked else "utf-8")

    def _indices(self, key: str) -> list[int]:
        columns = REGIONS.found_in(self.header)
        below = enumerate(self.records[self.start + 1 :], self.start + 1)
        return [
            at for at, (cells, _) in below if self.files.matching(_row(cells, columns).text("file")) == [key]
        ]

    def _shape(self, cells: Sequence[str], columns: Mapping[str, int]) -> Shape:
        row = _row(cells, columns)
        return Shape(row.text("region"), outline_in(row, False, Remarks()), tuple(cells))

    def _cells(self, key: str, shape: Shape, columns: Mapping[str, int]) -> list[str]:
        """Those that it was read from, but for what has been changed."""
        before, changed = self._shape(shape.cells, columns), {}
        if self.files.matching(_row(shape.cells, columns).text("file")) != [key]:
            changed["file"] = f"./{shown(key)}" if key.startswith(FORMULA) else shown(key)
        if shape.name != before.name:
            changed["region"] = shape.name
        if shape.outline and shape.outline != before.outline:
            changed |= {column: "" for column in (*LEAST, "points") if column in columns} | shape.geometry
        cells = [*shape.cells, *[""] * (len(self.header) - len(shape.cells))] if changed else [*shape.cells]
        for column, cell in changed.items():
            cells[columns[column]] = cell
        return cells

    def _add_columns(self, names: list[str]) -> None:
        """To the right of every cell, so that none comes under a new name."""
        width = max(len(cells) for cells, _ in self.records[self.start :])
        for index, (cells, text) in enumerate(self.records[self.start :], self.start):
            added = [""] * (width - len(cells)) + (names if index == self.start else [""] * len(names))
            if cells:
                self.records[index] = cells + added, self.delimiter.join([text, *added])

    def _record(self, cells: list[str]) -> tuple[list[str], str]:
        csv.writer(text := io.StringIO(), delimiter=self.delimiter).writerow(cells)
        return cells, text.getvalue().removesuffix("\r\n")


def _row(cells: Sequence[str], columns: Mapping[str, int]) -> Row:
    return Row("", 0, {}, {column: cells[at] for column, at in columns.items() if at < len(cells)}, [])
