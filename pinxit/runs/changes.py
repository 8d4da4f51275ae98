"""What differs between a study as it is and an earlier run of it."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import polars as pl

from pinxit.catalogue.entries import Entry, titled
from pinxit.results import Run
from pinxit.runs.manifest import Change, Manifest, Move
from pinxit.runs.migrations import FORMAT
from pinxit.settings.study import Study
from pinxit.stages.audit import AuditedCollection

NOTICEABLE = 0.01  # a smaller move may not show in two decimals
ROW = ["file", "method", "region"]
PARTICULARS = [field.name for field in fields(Entry) if field.name not in ("artist", "role")]


def input_changes(before: Manifest, study: Study, now: AuditedCollection | Manifest) -> list[Change]:
    """Each photograph that was added, removed, replaced or catalogued anew, and each setting that differs."""
    old, new = ({entry.file: entry for entry in each.catalogue.entries} for each in (before, now))
    titles = {entry.file: entry.title for each in (before, now) for entry in titled(each.catalogue.entries)}
    changes = [Change("upgraded")] if before.format < getattr(now, "format", FORMAT) else []
    changes += [Change("removed", file, titles[file]) for file in old if file not in new]
    for file, entry in new.items():
        if file not in old:
            changes.append(Change("added", file, titles[file], {"role": entry.role}))
            continue
        if before.inputs[file] != now.photographs[file].sha256:
            changes.append(Change("replaced", file, titles[file]))
        if (old[file].artist, old[file].role) != (entry.artist, entry.role):
            facts = {"before": [old[file].artist, old[file].role], "now": [entry.artist, entry.role]}
            changes.append(Change("reattributed", file, titles[file], facts))
        if columns := [name for name in PARTICULARS if getattr(old[file], name) != getattr(entry, name)]:
            changes.append(Change("catalogued", file, titles[file], {"columns": columns}))
    was, settings = _flat(before.settings), _flat(study)
    return changes + [
        Change("setting", facts={"setting": name, "before": was[name], "now": value})
        for name, value in settings.items()
        if was.get(name, value) != value
    ]


def _flat(study: Study) -> Mapping[str, Any]:
    own = study.model_dump(exclude={"collection", "out", "methods"}) | {
        "folds": study.folds or "one for each work",
        "methods": ", ".join(sorted(study.methods)),
    }
    return own | {
        f"{name}.{key}": value for name, settings in study.methods.items() for key, value in settings.items()
    }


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
    return [*map(str, input_changes(before.record, run.record.settings, run.record)), *map(described, flips)]


def described(move: Move) -> str:
    before, now = (
        "no score" if score is None else f"{score:.3f}" for score in (move.score_before, move.score)
    )
    flip = f", and from {move.verdict_before} to {move.verdict}" * (move.verdict != move.verdict_before)
    return f"{row_name(move.file, move.method, move.region)}, went from {before} to {now}{flip}."


def row_name(file: str, method: str, region: str) -> str:
    return f'"{region}" in {file}, by {method}' if region else f"{file}, by {method}"
