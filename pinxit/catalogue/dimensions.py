"""A painting's height and width from one statement, such as `81.2 × 60.4 cm (31 15/16 × 23 3/4 in.)`."""

import re
from typing import NamedTuple

from pinxit.catalogue.measures import CM_IN, centimetres, spelled_out
from pinxit.catalogue.vocabulary import any_of

Sides = tuple[float, float]  # height and width, in centimetres
LONGEST = 2000  # characters
AGREE = 1.05  # a panel's two edges, or a size and its conversion

HEIGHT = any_of("h ht height hauteur haut hohe hoogte hojd altezza alt alto")
WIDTH = any_of("w b l br width largeur larg breite breedte bredd larghezza ancho")
DIAMETER = any_of("diameter diam diametre diametro durchmesser dm") + "|ø"
UNIT = r"(?:cm|mm|m|inches|inch|in(?! frame\b(?!:)))\b|[\"”]"
NUMBER = r"(?:\d+[ -])?\d+/\d+|\d+(?:[.,]\d+)*"
SIDE = re.compile(
    rf"(?:(?:(?P<height>{HEIGHT})|(?P<width>{WIDTH}))[.:= ]*)?"
    r"(?:(?:en |\()?(?P<unit_before>\b[cm]?m\b)[).: ]*)?(?:ca?\. ?)?"
    rf"(?<![\d.,/])(?:(?P<feet>\d+) ?(?:ft\b\.?|feet\b|') ?(?P<inches>{NUMBER})?|(?P<number>{NUMBER}))"
    rf"(?: ?- ?(?P<other>{NUMBER}))? ?(?P<unit>{UNIT})?\.?"
)
TIMES = re.compile(r" ?(?:[x×*]|by) ?(?:[dt]\w*[.: ]*)?")  # perhaps before a depth
NOTE = re.compile(r"\)? ?(?:\([^()\d]*\)|(?:(?:un)?framed|(?:with|in) frame)\b(?!:| \d)|diam\w*)")
FRAME = re.compile(r"(?<!un)fram|mount|\bmat\b|knob|rahm|cadre|lijst|\bram|cornice|marco\b|\bcase\b|\bbox\b")
NO_FRAME = re.compile(r"(?:without|excl\w*\.?|ohne|sans|zonder|utan|senza|sin) (?:the )?\w+")
PAINT = re.compile(r"painted|image|bildfl|bildma")
PART = re.compile(
    r"\bwing|lunette|predella|(?:central|centre|center|main|left|right) panel|flugel|volet|(?s:\ba[:)].*\bb[:)])"
)


class _Statement(NamedTuple):
    label: str
    sides: Sides | None
    is_metric: bool


def dimensions(cell: str, unit: str = "") -> Sides | None:
    """The painted surface's size if it is given, or else the first that is not a frame's. None if it is not certain.

    `unit` is for numbers that have none.
    """
    text = re.sub(r"\[[^\]]*\]", "", "\n".join(map(spelled_out, cell[:LONGEST].splitlines())))
    # A panel may be measured along both edges: `58.4 (l) 58.1 (r)`.
    text = re.sub(r" ?\([lrtb./]+\)[ ,/-]*(?=\d)", "-", text)
    text = re.sub(r" ?\([lrtb./]+\)| ?\([^()\d]*\)(?= ?[x×] ?\d)", "", text)
    statements = _statements(text, unit)
    if len(statements) > 1 and PART.search(text):
        return None
    bare = [each for each in statements if not FRAME.search(NO_FRAME.sub("", each.label))]
    best = [each for each in bare if PAINT.search(each.label)] or bare
    if not best or not best[0].sides:
        return None
    height, width = best[0].sides
    is_width_first = re.search(r"\b[wb] ?[x×] ?h\b|width ?[x×] ?height", text)
    return (width, height) if is_width_first else (height, width)


def _runs(text: str) -> list[list[re.Match[str]]]:
    """The sides that belong together: joined by ×, or a named height and a named width."""
    runs: list[list[re.Match[str]]] = []
    for side in SIDE.finditer(text):
        gap = text[runs[-1][-1].end() : side.start()] if runs else ""
        waiting = _axis(runs[-1][0]) if runs and len(runs[-1]) == 1 else ""
        if (waiting and _axis(side) not in ("", waiting)) or TIMES.fullmatch(gap):
            runs[-1].append(side)
        elif not (waiting and gap.strip() == "("):  # that side again, converted
            runs.append([side])
    return runs


def _statements(text: str, unit: str) -> list[_Statement]:
    statements: list[_Statement] = []
    end = 0
    for run in _runs(text):
        note = NOTE.match(text, run[-1].end())
        before, remark = text[end : run[0].start()], note[0] if note else ""
        end = run[-1].end() + len(remark)
        label = re.split(r"\n(?=.*[a-z])", before)[-1] + remark
        if len(run) == 1 and not re.search(DIAMETER, label):
            continue
        shared = next(filter(None, map(_unit, run)), unit)
        first, second = (_length(side, _unit(side) or shared) for side in (run * 2)[:2])
        if _axis(run[0]) == "width":
            first, second = second, first
        statement = _Statement(label, (first, second) if first and second else None, shared.endswith("m"))
        if statements and statements[-1].is_metric != statement.is_metric and not before.strip(" ()/=;,"):
            statement = _reconciled(statements.pop(), statement)
        statements.append(statement)
    return statements


def _reconciled(original: _Statement, converted: _Statement) -> _Statement:
    """One size that is given in inches and in centimetres. The metric figures are taken, if the two agree."""
    sides = original.sides or converted.sides
    if original.sides and converted.sides:
        if not all(map(_agree, sorted(original.sides), sorted(converted.sides))):
            sides = None
        elif converted.is_metric and _agree(original.sides[0], converted.sides[0]):
            sides = converted.sides
    return _Statement(original.label + converted.label, sides, True)


def _unit(side: re.Match[str]) -> str:
    return side["unit"] or side["unit_before"] or ""


def _axis(side: re.Match[str]) -> str:
    return "height" if side["height"] else "width" if side["width"] else ""


def _agree(first: float, second: float) -> bool:
    return max(first, second) <= AGREE * min(first, second)


def _length(side: re.Match[str], unit: str) -> float | None:
    try:
        if side["feet"]:
            return round(
                int(side["feet"]) * 12 * CM_IN["in"] + (centimetres(side["inches"] or "", "in") or 0), 6
            )
        one, other = (
            centimetres(number, unit) for number in (side["number"], side["other"] or side["number"])
        )
    except ValueError:
        return None
    return round((one + other) / 2, 6) if one and other and _agree(one, other) else None
