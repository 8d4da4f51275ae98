"""Delete old runs, and the cache entries that no remaining run used. Only files that pinxit wrote.

A run lists its own files in checksums.txt, and a cache entry lists its own in its JSON file.
"""

import re
import uuid
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from pinxit.cache.entries import Cache
from pinxit.cache.stage import CACHE
from pinxit.errors import BadInput
from pinxit.results import CACHE_KEYS, KEPT, RECORD, REPLAYS, Run, open_run
from pinxit.runs.acceptance import ever_accepted
from pinxit.runs.files import CHECKSUMS
from pinxit.storage.addresses import open_store
from pinxit.storage.leases import LEASES, PRUNING, RUNNING, leased, live_leases
from pinxit.storage.pointers import RUN_ID, RUN_ID_FORMAT, RUNS
from pinxit.storage.store import Stored, concurrently

ENTRY = r"[\w-]+/[0-9a-f]{32}"
PARTIAL = r"(?:[\w/-]+/)?\.[0-9a-f]{32}\.partial"  # of a write that was killed
IN_A_RUN = re.compile(rf"{RUNS}/({RUN_ID})/(.+)")
IN_THE_CACHE = re.compile(rf"{CACHE}/({ENTRY})(\.[^/]+)")
LEFT_BEHIND = re.compile(
    rf"{CACHE}/(?:{REPLAYS}/{RUN_ID}/{ENTRY}\.[^/]+|{LEASES}/{RUN_ID}{re.escape(RUNNING)}|{PARTIAL})"
)
# Format 1 kept no such lists. These are its files, and they need never be added to.
FORMAT_1_SUFFIX = r"\.(?:json|jpg|png|map\.png|safetensors|parquet|patches\.parquet)"
FORMAT_1_FILE = (
    r"scores\.(?:csv|parquet)|patches\.parquet|(?:metrics|passages|run)\.json|roc\.png|report\.html"
    rf"|{CACHE_KEYS}|heatmaps/[\w-]+-[0-9a-f]{{8}}\.[\w-]+(?:\.map)?\.png|{KEPT}/{ENTRY}{FORMAT_1_SUFFIX}"
)
UNLISTED = re.compile(rf"{CHECKSUMS}|{PARTIAL}|{FORMAT_1_FILE}")


@dataclass(frozen=True)
class Pruned:
    runs: list[str]
    kept: list[str]
    files: int
    size: int  # bytes
    busy: bool  # a run was in progress, so the cache and unfinished runs were left alone
    versioned: bool  # the bucket keeps what is deleted, so no room was freed


def prune(address: str, keep: int, dry_run: bool = False) -> Pruned:
    """Spare the newest `keep` finished runs, the latest, all that were ever accepted, and whatever they used."""
    results = open_store(address)
    if open_run(address).results.address != results.address:
        raise BadInput(f"{results.address} is one run. Give the results folder that holds {RUNS}/.")
    cache = Cache.at(results.inside(CACHE))
    with leased(cache, lease := uuid.uuid4().hex + PRUNING):
        running, latest = live_leases(cache, RUNNING, lease), open_run(address)
        versioned = cache.raw.keeps_versions(f"{LEASES}/{lease}")
        listing, runs = results.list(RUNS) | results.list(CACHE), defaultdict[str, dict[str, Stored]](dict)
        for key, stored in listing.items():
            if match := IN_A_RUN.fullmatch(key):
                runs[match[1]][match[2]] = stored
        finished = _oldest_first({run: files[RECORD] for run, files in runs.items() if RECORD in files})
        spared = {*finished[::-1][:keep], latest.id, *ever_accepted(results), *running}
        old = {
            run: files
            for run in sorted(set(finished if running else runs) - spared)
            if (files := _own_files(Run(results, run), runs[run]))
        }
        kept = [run for run in finished if run in spared]
        doomed = [stored for files in old.values() for stored in files]
        if not running:  # a run in progress may be using any entry, however old
            used = {key for run in kept for key in _entries_used(Run(results, run))}
            doomed += _unused(cache, listing, used, runs[latest.id][RECORD].modified)
        if not dry_run:
            # JSON marks a run or an entry as whole, so it goes first: an interruption leaves no half of one.
            # A run's list goes last, so that the next pruning can go on from it.
            turns = defaultdict(list)
            for each in doomed:
                turns[not each.key.endswith(".json"), each.key.endswith(CHECKSUMS)].append(each.key)
            for turn in sorted(turns):
                concurrently(results.delete, turns[turn])
    return Pruned(list(old), kept, len(doomed), sum(each.size for each in doomed), bool(running), versioned)


def _oldest_first(records: Mapping[str, Stored]) -> list[str]:
    """Runs by their ids. Whatever its machine's clock said, none began after the store received its run.json."""

    def began(run: str) -> str:
        return min(run, datetime.fromtimestamp(records[run].modified, UTC).strftime(RUN_ID_FORMAT))

    return sorted(sorted(records), key=began)


def _own_files(run: Run, files: Mapping[str, Stored]) -> list[Stored]:
    return [stored for key, stored in files.items() if key in run.store.checksums or UNLISTED.fullmatch(key)]


def _entries_used(run: Run) -> list[str]:
    with suppress(BadInput):  # the list is damaged, and losing its entries costs only time
        return run.store.read(CACHE_KEYS).decode(errors="replace").split()
    return []


def _unused(cache: Cache, listing: Mapping[str, Stored], used: set[str], published: float) -> list[Stored]:
    """An entry made since the latest run was published is spared too: its run has yet to be resumed."""
    files = {key: match for key in listing if (match := IN_THE_CACHE.fullmatch(key))}
    used = used | {match[1] for key, match in files.items() if listing[key].modified > published}
    unused = {key: match for key, match in files.items() if match[1] not in used}
    # An entry that was cut short has no list, so a suffix that any entry lists is taken for pinxit's.
    unknown = {match[1] for match in unused.values() if not re.fullmatch(FORMAT_1_SUFFIX, match[2])}
    listed = {suffix for suffixes in concurrently(cache.suffixes, unknown) for suffix in suffixes}
    return [
        listing[key]
        for key, match in unused.items()
        if match[2] in listed or re.fullmatch(FORMAT_1_SUFFIX, match[2])
    ] + [stored for key, stored in listing.items() if LEFT_BEHIND.fullmatch(key)]
