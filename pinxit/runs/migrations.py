"""Runs in earlier formats, read as the present one. What is stored is never rewritten."""

from collections.abc import Callable
from typing import Any

FORMAT = 2
Json = dict[str, Any]


def _from_1(run: Json) -> None:
    if changes := run["changes"]:
        changes["inputs"] = [{"kind": "recorded", "facts": {"sentence": each}} for each in changes["inputs"]]


MIGRATIONS: dict[int, Callable[[Json], None]] = {1: _from_1}  # each turns its format into the next


def migrated(run: Json) -> Json:
    """The content of a run.json, in the present format. `format` still says how it was stored."""
    for version in range(run["format"], FORMAT):
        MIGRATIONS[version](run)
    return run
