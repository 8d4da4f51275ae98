"""A work's size and date, from whichever columns a row has for them.

A cell of a museum's own column that cannot be read stops nothing: it is left unknown, with a finding.
"""

import re
from contextlib import suppress
from functools import partial

from pinxit.catalogue.dates import Years, years
from pinxit.catalogue.dimensions import dimensions
from pinxit.catalogue.measures import CM_IN, UNKNOWN, centimetres, unit_of
from pinxit.catalogue.sheet import Remarks, Row
from pinxit.catalogue.spelling import words
from pinxit.wording.names import quoted

Size = tuple[float | None, float | None]
UNDATED = {
    *UNKNOWN,
    "0",
    "n.d.",
    "n.d",
    "nd",
    "undated",
    "no date",
    "date not known",
    "not dated",
    "o.j.",
    "s.d.",
}


def size_of(row: Row, remarks: Remarks) -> tuple[Size, str]:
    """Height and width in centimetres, and the column that could not be read, if that is why there are none."""
    given = unit_of(row.text("units"))
    if any(_is_filled(row, column) for column in ("height_cm", "width_cm")):
        return _stated_size(row, remarks), ""
    if size := dimensions(str(row.cells.get("dimensions", "")), _unit_in_header(row, "dimensions") or given):
        return size, ""
    # Only now, since Tate's export has the height under `width`.
    with suppress(ValueError):
        height, width = (centimetres(row.value(column), given) for column in ("height", "width"))
        if height or width:
            return (height, width), ""
    return (None, None), next((c for c in ("dimensions", "height", "width") if _is_filled(row, c)), "")


def _is_filled(row: Row, column: str) -> bool:
    return row.text(column).casefold() not in UNKNOWN and re.fullmatch("[0.,]+", row.text(column)) is None


def _unit_in_header(row: Row, column: str) -> str:
    name = "".join(words(row.header.get(column, "")))
    return unit[0] if (unit := re.search("(?:cm|mm|m|inches|in)$", name)) else ""


def _stated_size(row: Row, remarks: Remarks) -> Size:
    """From the columns that name their unit."""
    if both := dimensions(row.text("height_cm")):
        return both
    given, sides = unit_of(row.text("units")), []
    is_for_others = any(_is_filled(row, column) for column in ("height", "width", "dimensions"))
    for column in ("height_cm", "width_cm"):
        unit = _unit_in_header(row, column)
        if given and not is_for_others and _is_filled(row, column) and CM_IN[given] != CM_IN[unit]:
            remarks.problems.append(
                f"{row.cited(column)} is in {quoted(given)} by the column {quoted(row.header['units'])}. If that is "
                'right, name the columns "height" and "width". If not, empty that cell.'
            )
            return None, None
        sides.append(row.parse(column, partial(centimetres, unit=unit), remarks))
    return sides[0], sides[1]


def years_of(row: Row) -> tuple[Years | None, str]:
    """The first and last year, and the column that could not be read, if that is why there are none."""
    filled = [column for column in ("date", "year", "century") if row.text(column).casefold() not in UNDATED]
    if filled and (span := years(row.cells[filled[0]])):
        return span, ""
    first, last = (years(row.cells.get(column, "")) for column in ("first_year", "last_year"))
    if first and last and first[0] <= last[1]:
        return (first[0], last[1]), ""
    return None, filled[0] if filled else ""
