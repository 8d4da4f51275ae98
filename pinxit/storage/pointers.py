"""A pointer is a small JSON file in a results store, such as latest.json, that names one of its runs."""

import json
import re
from contextlib import suppress

from pinxit.errors import BadInput
from pinxit.storage.store import Store

LATEST, RUNS = "latest.json", "runs"
RUN_ID = r"\d{8}-\d{6}-\d{6}"
RUN_ID_FORMAT = "%Y%m%d-%H%M%S-%f"  # in UTC, so that ids sort by time


def read_pointer(results: Store, pointer: str = LATEST) -> str | None:
    """The id of the run that it names: None if there is no pointer, and empty if it is damaged.

    Raises BadInput for a file of that name which is another program's, so that it is never overwritten.
    """
    try:
        content = results.read(pointer)
    except FileNotFoundError:
        return None
    if found := re.search(f'{RUNS}/({RUN_ID})"'.encode(), content):
        return found[1].decode()
    with suppress(ValueError):
        if json.loads(content):
            raise BadInput(
                f"{results.address_of(pointer)} names no run of pinxit's, and may be another program's. "
                "Give another folder for the results, or move that file away."
            )
    return ""


def write_pointer(results: Store, run_id: str, pointer: str = LATEST) -> None:
    results.write(pointer, json.dumps({"run": f"{RUNS}/{run_id}"}, indent=2).encode())
