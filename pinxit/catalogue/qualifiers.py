"""Qualifiers, such as `Workshop of`, that are kept apart from the painter's name: in a column, or a sub-folder."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from pinxit.catalogue.attribution import (
    BIOGRAPHY,
    BLANK,
    CALLED,
    CONJUNCTION,
    EVERYDAY,
    FILLER,
    GENERATIONS,
    NAMELESS,
    QUALIFIER,
    UNDECIDED,
    YEAR,
    parse,
    plain,
)
from pinxit.catalogue.columns import SET_ASIDE
from pinxit.catalogue.names import NATIONALITY
from pinxit.catalogue.sheet import Remarks, Row
from pinxit.catalogue.standing import Authority, Standing
from pinxit.wording.findings import Finding
from pinxit.wording.names import listed, quoted

COLUMNS = ("attribution", "qualifier", "prefix", "suffix", "role")
MOST_WORDS = 12  # of a cell that is not prose
TICKS = {"x", "y", "yes", "true", "1", "1.0", "ja", "oui"}  # under a column such as `Workshop`
PHRASE = re.compile(r"\b(?:circle|manner|style|studio) of\b|\b(?:studio|school) (?:work|piece|version)")
# Prose that recalls what a work was once called, or tells of its copies.
HISTORY = re.compile(
    "provenan|provenien|herk[ou]|descri|beschr|biblio|literat|exhib|inscri|signat|refer|publi|histor|related"
)


def wording_of(row: Row, authority: Authority, remarks: Remarks) -> str:
    """A row's artist with its qualifiers. One that is not understood beside the artist's own name is a problem."""
    names = row.text("artist").split("|")  # the Met lists several makers so, in each column
    for column in filter(row.text, COLUMNS if row.text("artist") else ("suffix",)):
        cells = row.text(column).split("|")
        if len(cells) != len(names):
            names, cells = ["|".join(names)], [" ".join(cells)]
        for index, (name, cell) in enumerate(zip(names, cells, strict=True)):
            joined = qualified(name.strip(), cell.strip(), column == "prefix")
            if joined is None and authority.standing(name)[0] is Standing.OWN:
                remarks.problems.append(
                    f"{row.cited(column)} is not understood, and the work would count as autograph. Empty the cell, or "
                    'write such as "workshop of", "after" or "attributed to".'
                )
            names[index] = name.strip() if joined is None else joined
    return "; ".join(dict.fromkeys(filter(None, names)))


@lru_cache(maxsize=10_000)
def qualified(name: str, qualifier: str, is_prefix: bool = False) -> str | None:
    """The two as one wording. The name alone if the qualifier adds nothing, and None if it is not understood."""
    undated = YEAR.sub(" ", qualifier)
    text = plain(undated)
    is_joint = bool(CONJUNCTION.match(text)) or undated.lstrip("( ").startswith(("&", "+"))
    is_generation = any(pattern.search(f" {text}") for pattern in GENERATIONS.values())
    is_marked = any(pattern.search(text) for pattern in (QUALIFIER, UNDECIDED, NAMELESS)) or "?" in undated
    own = {word for hand in parse(name).hands for word in hand.name.core}
    if own and own <= {*text.split()} and not is_joint:  # it is the attribution in full
        return qualifier if parse(name).is_plain and not parse(name).is_same(parse(qualifier)) else name
    if not name:  # a questioned work stays so, unless the qualifier is all of an attribution
        return qualifier if QUALIFIER.search(text) and _rest(QUALIFIER.sub("", text)) else ""
    if is_marked and text and f" {text} " in f" {plain(name)} ":
        return name
    if is_marked or is_joint or is_generation:
        if (is_prefix and not is_joint) or re.search(
            r"(?:\b(?:of|to|after|by|de|nach|naar|efter)|-)$", qualifier, re.I
        ):
            return f"{qualifier} {name}".strip()
        is_bare = not (is_joint or is_generation or qualifier.startswith(("(", "?")))
        return f"{name} ({qualifier})" if is_bare else f"{name} {qualifier}".strip()
    is_neutral = (
        not NATIONALITY.sub("", FILLER.sub("", text)).strip() or BLANK.fullmatch(text) or CALLED.match(text)
    )
    is_biography = undated != qualifier and parse(f"x ({qualifier})").key == parse("x").key
    return name if is_neutral or is_biography else None


def _rest(text: str) -> str:
    """What is left without the words that go round a qualifier."""
    for pattern in (FILLER, CONJUNCTION, BIOGRAPHY):
        text = pattern.sub("", text)
    return text.strip()


def holds_qualifier(text: str, name: str) -> bool:
    """Whether free text qualifies a painter's name. `The School of Athens` and `after 1520` do not."""
    if not QUALIFIER.search(plain(text)):
        return False
    text = plain(YEAR.sub(" ", text))
    found = [match[0] for match in QUALIFIER.finditer(text)]
    return bool(found) and (
        not _rest(QUALIFIER.sub("", text))
        or any(_rest(EVERYDAY.sub("", each)) for each in found)
        or bool(PHRASE.search(text))
        or _is_beside(text, name)
    )


def _is_beside(text: str, name: str) -> bool:
    own = "|".join(re.escape(word) for hand in parse(name).hands for word in hand.name.core if len(word) > 2)
    beside = rf"@ (?:(?:to|by|sir|fra) )?(?:{own})\b|\b(?:{own}) (?:(?:and|or|with|his) )*@"
    return bool(own and re.search(beside, QUALIFIER.sub("@", text)))


def look_in_unused_columns(rows: Sequence[tuple[Row, str, str]], remarks: Remarks) -> None:
    """Each row comes with its file and its wording. A qualifier in a column that is not read is a problem."""
    found = defaultdict(list)
    for row, file, wording in rows:
        for column, cell in row.unused if parse(wording).is_plain else ():
            text = column if str(cell).strip().casefold() in TICKS else str(cell)
            if holds_qualifier(text, wording):
                is_history = len(text.split()) > MOST_WORDS and bool(HISTORY.search(plain(column)))
                if not is_history or _is_beside(plain(text), wording):
                    found[column, is_history].append((row, file, str(cell)))
    for (column, is_history), cells in found.items():
        row, _, cell = cells[0]
        if is_history:
            facts = {"sheet": row.sheet, "column": column}
            remarks.findings.append(Finding("qualifier-in-prose", tuple(file for _, file, _ in cells), facts))
            continue
        numbers = listed((str(row.number) for row, _, _ in cells), most=4)
        remarks.problems.append(
            f"{row.sheet}, {'rows' if cells[1:] else 'row'} {numbers}: the column {quoted(column)} is not read, but "
            f'holds {quoted(cell)}. If that qualifies the artist, name the column "qualifier". If not, begin its '
            f"name with {SET_ASIDE}."
        )
