"""Runs in earlier formats, read as the present one. What is stored is never rewritten."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pinxit.evidence.predictions import WHOLE, Predictions, read
from pinxit.methods.method import Prediction
from pinxit.training.examples import PatchSet
from pinxit.wording.verdicts import Grounds

FORMAT = 2
Json = dict[str, Any]


def _outline(box: list[int]) -> Json:
    left, top, right, bottom = box[0], box[1], box[0] + box[2], box[1] + box[3]
    return {"points": [(left, top), (right, top), (right, bottom), (left, bottom)]}


def _from_1(run: Json) -> None:
    for entry in run["catalogue"]["entries"]:
        entry["relation"] = "follower" if entry.pop("follower") else ""
        entry["crop"] = entry["crop"] and _outline(entry["crop"])
        entry["excludes"] = [_outline(box) for box in entry["excludes"]]
        entry["regions"] = {name: _outline(box) for name, box in entry["regions"].items()}
    for photograph in run["photographs"].values():
        photograph["corners"] = _outline(photograph["frame"])
    if changes := run["changes"]:
        changes["inputs"] = [{"kind": "recorded", "facts": {"sentence": each}} for each in changes["inputs"]]


MIGRATIONS: dict[int, Callable[[Json], None]] = {1: _from_1}  # each turns its format into the next


def migrated(run: Json) -> Json:
    """The content of a run.json, in the present format. `format` still says how it was stored."""
    for version in range(run["format"], FORMAT):
        MIGRATIONS[version](run)
    return run


def grounds_from_1(row: Json, artist: str, alternative: str) -> Grounds:
    """A row of format 1's scores, whose note is all that was stored, with what its verdict meant."""
    headline = {
        "consistent": f"Consistent with {artist} rather than {alternative}.",
        "inconsistent": f"Inconsistent with {artist}: it is more like {alternative}.",
        "inconclusive": f"The evidence does not decide for {artist} or for {alternative}.",
    }[row["verdict"]]
    caveat = "This run is from pinxit 0.1, in which “consistent” did not rule out the workshop or a copy."
    remarks = [*filter(None, [row["note"].removeprefix(headline).strip()])]
    return Grounds(headline, remarks=remarks, caveat=caveat if row["verdict"] == "consistent" else "")


def predictions_from_1(stored: Json) -> Predictions:
    """A reference photograph's, as format 1 kept them: with its patches in place of its passages."""
    whole, patches = stored["parts"][WHOLE], np.array(stored["probabilities"], np.float32)
    by_split = {split: Prediction(patches, {WHOLE: score}) for split, score in whole["scores"].items()}
    tiles = PatchSet(np.array(stored["boxes"], np.int32), np.array(stored["descriptor"], np.float32))
    return read(tiles, (whole["box"][2], whole["box"][3]), {}, by_split, stored["scorer"])
