"""A collection's files, without the results that pinxit may have written, or a user copied, among them."""

import re

from pinxit.catalogue.files import UNREAD_SUFFIXES, is_photograph
from pinxit.errors import BadInput
from pinxit.storage.addresses import open_store
from pinxit.storage.pointers import RUN_ID
from pinxit.storage.store import Stored

# Each is known by a name that only pinxit gives. A folder's name alone says nothing of a photograph in it.
OWN_FILE = re.compile(
    r"(?:^|/)(?:cache/(?:[^/]+/)+[0-9a-f]{32}[^/]*|kept/\w+/[0-9a-f]{32}[^/]*|check/contact-sheet-\d+\.jpg"
    r"|heatmaps/[^/]+-[0-9a-f]{8}\.[^/]+\.\w+)$"
)
OWN_FOLDER = re.compile(rf"(?:.*/)?\w+/{RUN_ID}/")
RESULTS = re.compile(rf"(.*/|)(?:cache/ingest/[0-9a-f]{{32}}|runs/{RUN_ID}/)")
TABLES = ("/patches.parquet", "/sweep.json", "/corroboration.json")  # of a run or the like, under any name
USERS_FILE = re.compile(r"(?:works|regions|study)\b[^/]*", re.IGNORECASE)


def list_collection(collection: str, out: str = "") -> dict[str, Stored]:
    """Every file of the collection by key, but for results. No photograph of the user's is left out."""
    store = open_store(collection)
    listing = store.list()
    if not listing:
        raise BadInput(f"{store.address} is empty or does not exist. Give the folder of the photographs.")
    runs = {match[0] for key in listing if (match := OWN_FOLDER.match(key))}
    runs |= {key[: key.rindex("/") + 1] for key in listing if key.endswith(TABLES)}
    results = {match[1] for key in listing if (match := RESULTS.match(key))} | runs
    if (inner := out.replace("\\", "/")).startswith(root := store.address_of("").replace("\\", "/")):
        results.add(f"{inner.removeprefix(root)}/")
    within = tuple(results)

    def is_result(key: str) -> bool:
        if OWN_FILE.search(key):
            return True
        if not key.startswith(within) or USERS_FILE.fullmatch(key):
            return False
        folder, _, name = key.rpartition("/")
        is_plot = re.fullmatch(r"(?:roc|sweep|.+-[0-9a-f]{8}\..+)\.png", name) and f"{folder}/" in runs
        return bool(is_plot) or not (is_photograph(key) or key.lower().endswith(tuple(UNREAD_SUFFIXES)))

    return {key: stored for key, stored in listing.items() if not is_result(key)}
