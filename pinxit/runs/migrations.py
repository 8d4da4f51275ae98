"""Runs in earlier formats, read as the present one. What is stored is never rewritten."""

from collections.abc import Callable
from typing import Any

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
