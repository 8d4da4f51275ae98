"""Leases in a results store, so that pruning and runs keep out of each other's way.

Each side takes its own lease and then looks for the other's, so at least one of them sees the other.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pinxit.errors import BadInput, Failure
from pinxit.storage.store import Store

LEASES, RUNNING, PRUNING = "signs", ".running", ".pruning"  # the folder is named as format 1 had it
RENEW_SECONDS = 30
STALE_SECONDS = 300  # after which a lease is that of a killed process


@contextmanager
def leased(cache: Store, lease: str) -> Iterator[None]:
    """Keep a lease fresh for as long as the block lasts."""
    key, over = f"{LEASES}/{lease}", threading.Event()

    def renew() -> None:
        while not over.wait(RENEW_SECONDS):
            with suppress(BadInput, Failure):  # the work itself will report a store that stays down
                cache.write(key, b"", flush=False)

    cache.write(key, b"", flush=False)
    (renewer := threading.Thread(target=renew, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        renewer.join()
        with suppress(BadInput, Failure):
            cache.delete(key)


def live_leases(cache: Store, kind: str, own: str) -> set[str]:
    """The ids in the fresh leases of one kind. The caller's own lease gives the time, by the store's clock."""
    leases = cache.list(LEASES)
    now = leases[key].modified if (key := f"{LEASES}/{own}") in leases else time.time()
    return {
        key.removeprefix(f"{LEASES}/").removesuffix(kind)
        for key, lease in leases.items()
        if key.endswith(kind) and abs(now - lease.modified) < STALE_SECONDS
    }
