"""Delete old runs, and the cache entries that no remaining run used. Only files that pinxit wrote."""

import re
import uuid
from collections import defaultdict
from dataclasses import dataclass

from pinxit.cache.stage import CACHE
from pinxit.errors import BadInput
from pinxit.results import CACHE_KEYS, KEPT, REPLAYS, RUNS, Run, open_run
from pinxit.runs.acceptance import ever_accepted
from pinxit.storage.addresses import open_store
from pinxit.storage.leases import LEASES, PRUNING, RUNNING, leased, live_leases
from pinxit.storage.store import Stored, concurrently

ID = r"\d{8}-\d{6}-\d{6}"
STEP = r"[a-z-]+/[0-9a-f]{32}"
SUFFIX = r"\.(?:json|jpg|png|map\.png|safetensors|parquet|patches\.parquet)"
PARTIAL = r"(?:[\w/-]+/)?\.[0-9a-f]{32}\.partial"  # of a write that was killed
OWN = (
    r"scores\.(?:csv|parquet)|patches\.parquet|(?:metrics|passages|run)\.json|roc\.png|report\.html"
    rf"|{CACHE_KEYS}|heatmaps/[\w-]+-[0-9a-f]{{8}}\.[\w-]+(?:\.map)?\.png|{KEPT}/{STEP}{SUFFIX}|{PARTIAL}"
)
IN_A_RUN = re.compile(rf"{RUNS}/({ID})/(?:{OWN})")
IN_THE_CACHE = re.compile(rf"{CACHE}/({STEP}){SUFFIX}")
LEFT_BEHIND = re.compile(
    rf"{CACHE}/(?:{REPLAYS}/{ID}/{STEP}{SUFFIX}|{LEASES}/{ID}{re.escape(RUNNING)}|{PARTIAL})"
)


@dataclass(frozen=True)
class Pruned:
    runs: list[str]
    kept: list[str]
    files: int
    size: int  # bytes
    busy: bool  # a run was in progress, so the cache and unfinished runs were left alone


def prune(address: str, keep: int, dry_run: bool = False) -> Pruned:
    """Spare the newest `keep` runs, the latest, all that were ever accepted, and whatever they used."""
    results = open_store(address)
    if open_run(address).results.address != results.address:
        raise BadInput(f"{results.address} is one run. Give the results folder that holds {RUNS}/.")
    cache = results.inside(CACHE)
    with leased(cache, uuid.uuid4().hex + PRUNING):
        running, runs = live_leases(cache, RUNNING), defaultdict(list)
        listing = results.list(RUNS) | results.list(CACHE)
        for key, stored in listing.items():
            if match := IN_A_RUN.fullmatch(key):
                runs[match[1]].append(stored)
        finished = sorted(run for run in runs if f"{RUNS}/{run}/run.json" in listing)
        latest = open_run(address)
        spared = {*finished[::-1][:keep], latest.id, *ever_accepted(results), *running}
        old = sorted(set(finished if running else runs) - spared)
        kept = [run for run in finished if run in spared]
        doomed = [stored for run in old for stored in runs[run]]
        if not running:  # a run in progress may be using any entry, however old
            doomed += _unused(listing, [Run(results, run) for run in kept], latest)
        if not dry_run:
            # JSON marks a run or a step as whole, so it goes first: an interruption leaves no half of one.
            concurrently(results.delete, [each.key for each in doomed if each.key.endswith(".json")])
            concurrently(results.delete, [each.key for each in doomed if not each.key.endswith(".json")])
    return Pruned(old, kept, len(doomed), sum(each.size for each in doomed), bool(running))


def _unused(listing: dict[str, Stored], kept: list[Run], latest: Run) -> list[Stored]:
    """A step made since the latest run is spared too: it is that of a run which has yet to be resumed."""
    published = listing[f"{RUNS}/{latest.id}/run.json"].modified
    used = {key for run in kept for key in run.store.read(CACHE_KEYS).decode().split()}
    steps = {key: match[1] for key in listing if (match := IN_THE_CACHE.fullmatch(key))}
    used |= {step for key, step in steps.items() if listing[key].modified > published}
    return [
        stored
        for key, stored in listing.items()
        if (steps[key] not in used if key in steps else LEFT_BEHIND.fullmatch(key))
    ]
