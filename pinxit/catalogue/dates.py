"""The years in which a work may have been painted, from its date as a catalogue writes it."""

import re
from datetime import date
from functools import lru_cache

from pinxit.catalogue.spelling import folded
from pinxit.catalogue.vocabulary import any_of, vocabulary

Years = tuple[int, int]
CIRCA = 5  # years either way
OPEN_END = 25  # how far `before` and `after` reach: half a long career
FIRST, LAST = 100, 2100

WORDS = vocabulary("dates")
MEANINGS = {word: meaning for meaning, terms in WORDS["meanings"].items() for word in terms.split()}
MONTH = any_of(WORDS["months"])
ROMAN = [
    tens + units
    for tens in ("", "x")
    for units in ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
]
TOKEN = re.compile(
    r"\d:\d|(\d+)(?:-?(s|er|talet|tal)\b|(?:st|nd|rd|th|eme|er|e|de|ste|o)\b)?|[^\W\d]+|[-/~±<>]"
)


@lru_cache(maxsize=10_000)
def years(cell: str | float | date) -> Years | None:
    """The first and the last year that a date allows, or None if it cannot be read with certainty."""
    if isinstance(cell, date):
        # A year that is typed into a cell formatted as a date counts days from 1900.
        is_a_year = 1000 <= cell.toordinal() - date(1899, 12, 30).toordinal() <= LAST
        return None if is_a_year else (cell.year, cell.year)
    text = cell if isinstance(cell, str) else f"{cell:.15g}"
    if len(text) > 200 or re.fullmatch(r"\d{3}", text.strip()):  # as likely a spreadsheet's count of days
        return None
    spans = _spans(_simplified(text))
    if not spans:
        return None
    first, last = min(first for first, _ in spans), max(last for _, last in spans)
    return (first, last) if FIRST <= first <= last <= LAST else None


def _simplified(text: str) -> str:
    """Without days and months, and with `second half` as `1:2`."""
    text = re.sub("[\u2010-\u2015−]", "-", folded(text))
    for pattern, plain in [
        (r"^\+?(\d{4})([-/.])\d\d?\2\d\d?(?:[t ][\d:.+z-]+)?$", r"\1"),
        (r"\b\d\d?([-/.])\d\d?\1(\d{4})\b", r"\2"),
        (r":|\bdat(?:able|ed) to\b", " "),
        (r"\b(early|mid|late|pre|post)-", r"\1 "),
        (r"^(\d{4})[.,]0+$", r"\1"),
        (r"^([12])[,. ](\d{3})$", r"\1\2"),
        (r"(\d)['’]s", r"\1s"),
        (r"\bannees (\d{4})", r"\1s"),
        (r"\b(?:not? (?:earlier than|before))\b", "after"),
        (r"\b(?:not? (?:later than|after))\b", "before"),
        (r"(?<=\d)(st|nd|rd|th) c\b", r"\1 century"),
        (
            rf"(?:\b\d\d?(?:st|nd|rd|th|er|\.)?[ -])?{MONTH}\.?(?: \d\d?(?:st|nd|rd|th)?\b)?(?=.*\d{{4}})",
            "",
        ),
    ]:
        text = re.sub(pattern, plain, text)
    for parts, fraction in WORDS["fractions"].items():
        for index, terms in enumerate(WORDS["ordinals"][: int(parts)]):
            ordinal = any_of(f"{terms} {index + 1}[a-z]* {WORDS['last'] if index + 1 == int(parts) else ''}")
            text = re.sub(rf"{ordinal}\.? {any_of(fraction)}", f"{index}:{parts}", text)
    return text


def _spans(text: str) -> list[Years] | None:
    """The years of each number in the text, with what the words before it do to them."""
    tokens = [*TOKEN.finditer(text)]
    meanings = [MEANINGS.get(token[0], token[0]) for token in tokens]
    spans: list[Years] = []
    said: list[str] = []
    year = margin = after = 0
    for token, meaning in zip(tokens, meanings, strict=True):
        roman = token[0].removesuffix("eme").removesuffix("e")
        number = int(token[1]) if token[1] else ROMAN.index(roman) + 1 if roman in ROMAN else None
        if number is None:
            if token[0] not in MEANINGS and not re.fullmatch("[0-3]:[2-4]", meaning):
                return None
            said.append(meaning)
            continue
        if 0 < number <= 21 and "century" in meanings and not (year and said == ["-"]):
            year, first, length = 0, 100 * (number - 1), 100
        elif token[1] and (year := _in_full(token[1], year, said)):
            first, length = year, 1 if not token[2] else 10 if year % 100 else 100
        else:
            return None
        if "-" in said and (not spans or first + length <= spans[-1][0]):
            return None  # a minus sign, or a range that runs backwards
        margin = CIRCA if "circa" in said else margin if "-" in said else 0
        first, last = _part_of(first, length, said)
        reach = CIRCA if "shortly" in said else OPEN_END
        before = reach if "before" in said and not spans else 0
        after = reach if "after" in said else 0
        spans.append((first - margin - before, last + margin))
        said = []
    if spans:  # `1520 or later`, `1520 ca.`
        margin = CIRCA if "circa" in said else 0
        before = OPEN_END if {"earlier", "before"} & {*said} else 0
        after = OPEN_END if {"later", "after", "-"} & {*said} else after
        spans.append((spans[-1][0] - margin - before, spans[-1][1] + margin + after))
    return spans


def _in_full(digits: str, previous: int, said: list[str]) -> int:
    """The year that the 7 of `1505–7` or the 03 of `1598–03` stands for. 0 if it stands for none."""
    if len(digits) in (3, 4):
        return int(digits)
    if len(digits) > 4 or not previous or not said:
        return 0
    unit = 10 ** len(digits)
    year = previous + (int(digits) - previous) % unit
    if year // unit == previous // unit or year - previous <= 15:
        return year
    return previous if 1 <= int(digits) <= 12 else 0  # a month


def _part_of(first: int, length: int, said: list[str]) -> Years:
    """A decade or century, narrowed by `early` or `second half`."""
    parts = [[*map(int, word.split(":"))] for word in said if ":" in word] or [[0, 1]]
    start = min(length * index // count for index, count in parts)
    end = max(-(-length * (index + 1) // count) for index, count in parts)
    return first + start, first + end - 1
