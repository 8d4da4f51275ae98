"""Pieces of Markdown for the Prefect UI, whose column is 600 px wide. Users' text stays text in them."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from pinxit.runs.summary import figures
from pinxit.wording.caveat import CAVEAT

MOST_ROWS, MOST_SENTENCES = 60, 20
LINE_LETTERS, CELL_LETTERS = 40, 14  # a longer word would push what follows it over the side panel


def text(words: str, longest: int = LINE_LETTERS) -> str:
    """Markdown that shows just these words, on one line. A word over `longest` letters may be broken."""
    part = rf"(?=[^\s-]{{{longest + 1}}})([^\s-]{{1,{longest - 1}}}[_/]|.{{{longest}}})"
    breakable = re.sub(part, "\\1\N{ZERO WIDTH SPACE}", " ".join(words.split()))
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", breakable)
    return re.sub(r"(?i)www(?=\\\.)|\\:(?=\\/)|\\@", r"\g<0><!---->", escaped)  # or an address becomes a link


def address(place: str) -> str:
    """An address as a block of code, which scrolls, and can be copied whole."""
    return f"    {' '.join(place.splitlines())}"


def sentences(heading: str, lines: Sequence[str]) -> str:
    """A headed list, or nothing if there are no lines."""
    more = [f"And {len(lines) - MOST_SENTENCES} more."] * (len(lines) > MOST_SENTENCES)
    items = [f"- {text(line)}" for line in (*lines[:MOST_SENTENCES], *more)]
    return "\n".join([f"## {heading}", *items]) if lines else ""


def score_table(scores: pl.DataFrame) -> str:
    """The first rows of the scores. A cell has up to two lines, so that the table stays narrow."""
    rows = [_cells(row) for row in scores.sort("file", maintain_order=True).head(MOST_ROWS).to_dicts()]
    lines = [" | ".join(rows[0]), " | ".join(["---"] * len(rows[0]))]
    lines += [" | ".join(row.values()) for row in rows]
    more = f"{len(scores) - MOST_ROWS} more rows are in scores.csv. " * (len(scores) > MOST_ROWS)
    return "\n".join([*(f"| {line} |" for line in lines), "", more + CAVEAT])


def _cell(*lines: str) -> str:
    return "<br>".join(text(line, CELL_LETTERS) for line in lines if line)


def _cells(row: dict[str, Any]) -> dict[str, str]:
    cells = {
        "Photograph<br>Region": _cell(row["file"], row["region"]),
        "Method": _cell(row["method"]),
        "Verdict": _cell(row["verdict"]),
        "Score<br>95%&nbsp;interval": _cell(*figures(row)).replace(" ", "&nbsp;"),
    }
    if "likelihood_ratio" in row:
        ratio = row["likelihood_ratio"]
        cells["Likelihood ratio<br>Rival"] = "" if ratio is None else _cell(f"{ratio:.3g}", row["rival"])
    return cells
