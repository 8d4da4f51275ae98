"""Signs of life in a results store, so that pruning and runs keep out of each other's way.

Each side leaves its own sign and then looks for the other's, so at least one of them sees the other.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pinxit.errors import BadInput, Failure
from pinxit.results import CACHE
from pinxit.steps.step import Execute, Runner, in_threads
from pinxit.store import Store, open_store

SIGNS, RUNNING, PRUNING = "signs", ".running", ".pruning"
RENEW_SECONDS = 30
STALE_SECONDS = 300  # after which a sign is that of a killed process


@contextmanager
def signed(cache: Store, sign: str) -> Iterator[None]:
    """Keep a sign fresh for as long as the block lasts."""
    key, over = f"{SIGNS}/{sign}", threading.Event()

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


def fresh_signs(cache: Store, kind: str) -> set[str]:
    """The ids in the fresh signs of one kind. The caller's own sign gives the time, by the store's clock."""
    signs = cache.list(SIGNS)
    now = max(sign.modified for sign in signs.values())
    return {
        key.removeprefix(f"{SIGNS}/").removesuffix(kind)
        for key, sign in signs.items()
        if key.endswith(kind) and now - sign.modified < STALE_SECONDS
    }


@contextmanager
def running(results: str, execute: Execute = in_threads) -> Iterator[Runner]:
    """A runner on the cache of these results. Pruning keeps away meanwhile; one that has begun is waited for."""
    runner = Runner(open_store(results).inside(CACHE), execute)
    with signed(runner.cache, runner.id + RUNNING):
        while fresh_signs(runner.cache, PRUNING):
            time.sleep(1)
        yield runner
