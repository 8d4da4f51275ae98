"""Telling whether a collection is still being uploaded."""

import math
import time
from collections.abc import Mapping

from pinxit.settings.listing import list_collection
from pinxit.storage.store import Stored

MOST_WAITS = 5
SKEW_SECONDS = 900  # the most by which S3 lets a clock differ from its own


def _age(listing: Mapping[str, Stored]) -> float:
    """Seconds since the last change. A date in the future tells nothing of when its file came."""
    ages = (time.time() - stored.modified for stored in listing.values())
    return min((age for age in ages if age > -SKEW_SECONDS), default=math.inf)


def seconds_since_change(collection: str, out: str) -> float:
    return _age(list_collection(collection, out))


def settles(collection: str, out: str, quiet: float) -> bool:
    """Wait until no file has come or changed for `quiet` seconds. False if files keep coming."""
    listing = list_collection(collection, out)
    for _ in range(MOST_WAITS):
        if (age := _age(listing)) >= quiet:
            return True
        time.sleep(min(quiet, quiet - age))  # no longer, whatever the store's clock says
        earlier, listing = listing, list_collection(collection, out)
        if listing == earlier:
            return True
    return False
