"""Leases in a results store, so that pruning and runs keep out of each other's way.

Each side takes its own lease and then looks for the other's, so at least one of them sees the other.
"""

import threading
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
                cache.write(key, b"")

    cache.write(key, b"")
    (renewer := threading.Thread(target=renew, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        renewer.join()
        with suppress(BadInput, Failure):
            cache.delete(key)


def live_leases(cache: Store, kind: str) -> set[str]:
    """The ids in the fresh leases of one kind. The caller's own lease gives the time, by the store's clock."""
    leases = cache.list(LEASES)
    now = max(lease.modified for lease in leases.values())
    return {
        key.removeprefix(f"{LEASES}/").removesuffix(kind)
        for key, lease in leases.items()
        if key.endswith(kind) and now - lease.modified < STALE_SECONDS
    }
