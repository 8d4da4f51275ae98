"""Lengths as catalogues give them. A cell that cannot be read with certainty raises `ValueError`."""

import re

from pinxit.catalogue.spelling import folded

MAX_CM = 15_000  # a cyclorama
LARGE_CM = 3000  # beyond this, 12.375 is not taken to mean 12,375
MAX_COORDINATE = 1_000_000
CM_IN = {"cm": 1, "mm": 0.1, "m": 100, "in": 2.54, "inch": 2.54, "inches": 2.54, '"': 2.54, "”": 2.54}
UNKNOWN = {"", "-", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none", "unknown"}


def centimetres(cell: str | float, unit: str = "cm") -> float | None:
    """From `77`, `77,5`, `770 mm` or `30 1/4 in.`. `unit` is for a bare number. None where the size is not known."""
    if isinstance(cell, str):
        if cell.casefold() in UNKNOWN:
            return None
        number, own = _split_unit(cell)
        unit = own or unit
    if unit not in CM_IN:
        raise ValueError("is not a length. Write one number with its unit, such as 77.5 cm.")
    length = CM_IN[unit] * (_number(number, LARGE_CM / CM_IN[unit]) if isinstance(cell, str) else cell)
    if not 0 <= length <= MAX_CM:
        raise ValueError("is not the size of a painting. Correct it, or leave the cell empty.")
    return round(length, 6) or None  # exports write 0 for unknown


def unit_of(cell: str) -> str:
    """The key in `CM_IN` that a cell such as `Millimetres` names, or nothing."""
    unit = re.sub(r"^(?:([cm])(?:enti|illi))?met(?:re|er)s?$", r"\1m", cell.casefold().rstrip("."))
    return unit if unit in CM_IN else ""


def spelled_out(cell: str) -> str:
    """In lower case, with `30¼` as `30 1/4`."""
    return re.sub("[\u2010-\u2015−]", "-", folded(re.sub(" ?([¼-¾⅐-⅞])", r" \1", cell))).replace(
        "\u2044", "/"
    )


def pixels(cell: str | float, least: int) -> int:
    if isinstance(cell, str):
        number, unit = _split_unit(cell)
        if unit not in ("", "px"):
            raise ValueError("is not a number of pixels. Write one such as 250.")
        cell = _number(number, MAX_COORDINATE)
    if not least <= cell <= MAX_COORDINATE:
        raise ValueError(f"is out of range. Give pixels of the upright photograph, {least} or more.")
    return round(cell)


def _split_unit(cell: str) -> tuple[str, str]:
    text = spelled_out(cell)
    number = re.split('[a-df-z"”]|e(?![-+]?[0-9])', text, maxsplit=1)[0]
    return " ".join(number.split()), text[len(number) :].rstrip(".")


def _number(text: str, most: float) -> float:
    """`most` settles whether 76.835 could mean 76,835."""
    if fraction := re.fullmatch(r"(?:(\d{1,4})[ -])?(\d{1,2})/([1-9]\d?)", text):
        whole, above, below = (int(part or 0) for part in fraction.groups())
        if above < below:
            return whole + above / below
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and (thousands := int(re.sub("[.,]", "", text))) <= most:
        decimal = float(text.replace(",", "."))
        raise ValueError(f"could be {thousands} or about {decimal:.2f}. Write whichever of these you mean.")
    grouped = re.fullmatch(r"[1-9]\d{0,2}([ '’.,])\d{3}((?!\1)[.,]\d+)?", text)
    if grouped and (grouped[2] or grouped[1] not in ".,"):
        text = text.replace(grouped[1], "")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", text):
        raise ValueError("is not a number. Write one such as 77 or 77.5.")
    return float(text.replace(",", "."))
