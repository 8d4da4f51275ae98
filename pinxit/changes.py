"""What differs between a study as it is and an earlier run of it."""

import re
from collections.abc import Container, Mapping
from dataclasses import fields
from typing import Any

import polars as pl

from pinxit.catalogue.entries import Entry
from pinxit.record import Move, Record
from pinxit.results import Run
from pinxit.study import Study
from pinxit.survey import Survey

NOTICEABLE = 0.005  # a smaller move does not show in two decimals
ROW = ["file", "method", "region"]


def photograph_changes(before: Record, survey: Survey | Record) -> dict[str, str]:
    """A sentence for each photograph that was added, removed, replaced or catalogued anew, by file."""
    old, new = ({entry.file: entry for entry in each.catalogue.entries} for each in (before, survey))
    changes = {file: f"{file} was removed." for file in old if file not in new}
    for file, entry in new.items():
        if file not in old:
            changes[file] = (
                f"{file} was added as {'an' if entry.role == 'autograph' else 'a'} {entry.role} work."
            )
        elif before.inputs[file] != survey.photographs[file].sha256:
            changes[file] = f"{file} was replaced by another photograph."
        elif differing := [
            f.name for f in fields(Entry) if getattr(old[file], f.name) != getattr(entry, f.name)
        ]:
            changes[file] = f"{file} changed in the catalogue: {', '.join(differing)}."
    return changes


def setting_changes(before: Study, study: Study) -> list[str]:
    old, new = _flat(before), _flat(study)
    return [
        f"The setting {name} went from {old[name]} to {new[name]}."
        for name in new
        if old.get(name, new[name]) != new[name]
    ]


def _flat(study: Study) -> Mapping[str, Any]:
    own = study.model_dump(exclude={"collection", "out", "methods"}) | {
        "folds": study.folds or "one for each work",
        "methods": ", ".join(sorted(study.methods)),
    }
    return own | {
        f"{name}.{key}": value for name, settings in study.methods.items() for key, value in settings.items()
    }


def input_changes(before: Record, study: Study, survey: Survey | Record) -> list[str]:
    return [*photograph_changes(before, survey).values(), *setting_changes(before.settings, study)]


def tells_only_of(change: str, files: Container[str]) -> bool:
    """Whether one of those sentences names no other photograph, and no address, as that of the weights is."""
    if about := re.match(r"(?s)(.*) (?:was added|was removed|was replaced|changed in the catalogue)", change):
        return about[1] in files
    return bool(re.match(r"The setting (?![\w-]+\.weights )", change))


def moves(before: pl.DataFrame, scores: pl.DataFrame, tolerance: float = NOTICEABLE) -> list[Move]:
    """Rows of both tables whose verdict changed or whose score moved by more than `tolerance`, largest first."""
    both = scores.join(before, on=ROW, suffix="_before", maintain_order="left")
    flipped = pl.col("verdict") != pl.col("verdict_before")
    distance = (pl.col("score").fill_null(-1) - pl.col("score_before").fill_null(-1)).abs()
    moved = both.filter(flipped | (distance > tolerance)).sort(
        flipped, distance, descending=True, maintain_order=True
    )
    return [Move(**row) for row in moved.select(field.name for field in fields(Move)).to_dicts()]


def since(before: Run, run: Run) -> list[str]:
    """A sentence for each input that differs between two runs, and for each known work whose verdict does."""
    known = before.scores.filter(pl.col("role") != "questioned")
    flips = [move for move in moves(known, run.scores) if move.verdict != move.verdict_before]
    return [*input_changes(before.record, run.record.settings, run.record), *map(described, flips)]


def described(move: Move) -> str:
    before, now = (
        "no score" if score is None else f"{score:.3f}" for score in (move.score_before, move.score)
    )
    where = f'"{move.region}" in {move.file}' if move.region else move.file
    flip = f", and from {move.verdict_before} to {move.verdict}" * (move.verdict != move.verdict_before)
    return f"{where}, by {move.method}, went from {before} to {now}{flip}."
