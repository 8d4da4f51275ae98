"""The tables that a run publishes, and what it stores beside them for its report."""

from dataclasses import dataclass, field

import polars as pl

from pinxit.geometry import Box, Outline
from pinxit.wording.verdicts import Grounds

_ROW = dict.fromkeys(["file", "method", "region"], pl.String)
SCORES = pl.Schema(
    dict.fromkeys(["file", "work", "artist", "role", "method", "region"], pl.String)
    | dict.fromkeys(["score", "ci_low", "ci_high"], pl.Float64)
    | {"verdict": pl.String, "note": pl.String, "likelihood_ratio": pl.Float64, "rival": pl.String}
)
PATCHES = pl.Schema(
    {
        "file": pl.String,
        "method": pl.String,
        **dict.fromkeys(Box._fields, pl.Int32),
        "probability": pl.Float32,
    }
)
PARTS = pl.Schema(
    _ROW
    | dict.fromkeys(["difference", "ci_low", "ci_high"], pl.Float64)
    | dict.fromkeys(["verdict", "note"], pl.String)
)
SURVIVAL = pl.Schema(
    _ROW | {"alteration": pl.String, "score": pl.Float64, "likelihood_ratio": pl.Float64, "holds": pl.Boolean}
)
TABLES = {"scores": SCORES, "patches": PATCHES, "parts": PARTS, "survival": SURVIVAL}


@dataclass(frozen=True)
class Area:
    """A passage that stands out from the rest of its picture."""

    file: str
    method: str
    outline: Outline  # in pixels of the upright photograph
    difference: float  # its mean probability less that of the rest


@dataclass(frozen=True)
class Explanations:
    """explanations.json. `grounds` has each row's file, method and region, and its note in parts."""

    grounds: list[tuple[str, str, str, Grounds]] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
