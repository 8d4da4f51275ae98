"""A stage is a list of steps of one kind. Whoever runs it, in threads or as tasks, runs only those not cached."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import wraps
from queue import Empty, SimpleQueue
from typing import Any, Generic, ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

from pinxit import progress
from pinxit.cache.entries import Cache, Damaged, NoResult, entry_of
from pinxit.cache.step import Step
from pinxit.cores import THREADS
from pinxit.errors import Failure
from pinxit.storage.addresses import open_store
from pinxit.storage.leases import PRUNING, RUNNING, leased, live_leases
from pinxit.storage.pointers import RUN_ID_FORMAT, read_pointer
from pinxit.storage.store import Store

P = ParamSpec("P")
T = TypeVar("T")
CACHE = "cache"


@dataclass
class Tally:
    computed: int = 0
    reused: int = 0
    seconds: float = 0


@dataclass(frozen=True, eq=False)
class Ledger:
    """A run in progress: its cache, and the steps that it has computed or reused."""

    cache: Store
    id: str = field(default_factory=lambda: datetime.now(UTC).strftime(RUN_ID_FORMAT))
    started: float = field(default_factory=time.monotonic)
    tallies: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    keys: set[str] = field(default_factory=set)  # all that were used, so that `prune` can spare them
    follows: str | None = None  # the id of the run that was the latest when this began


@contextmanager
def running(results: str) -> Iterator[Ledger]:
    """A ledger on the cache of these results. Pruning keeps away meanwhile; one that has begun is waited for."""
    store = open_store(results)
    ledger = Ledger(cache := Cache.at(store.inside(CACHE)), follows=read_pointer(store))
    with leased(cache, lease := ledger.id + RUNNING):
        while live_leases(cache, PRUNING, lease):
            time.sleep(1)
        try:
            yield ledger
        except Damaged as damage:  # It seldom comes alone, and each find would cost another start.
            progress.tell(progress.Begun("Repairing the cache", 1))
            cache.discard_damaged({entry_of(damage.args[1])[0], *ledger.keys})
            progress.tell(progress.Advanced())
            raise


def recomputing(work: Callable[P, T]) -> Callable[P, T]:
    """Start a function again when it meets damage in the cache. It then resumes, as after any interruption.

    Its `running` block has discarded the damaged entries, so they are all that is computed twice.
    """

    @wraps(work)
    def restarted(*args: P.args, **kwargs: P.kwargs) -> T:
        met = set()
        while True:
            try:
                return work(*args, **kwargs)
            except Damaged as damage:
                cache, key = damage.args
                if key in met:
                    raise Failure(
                        f"{cache}/{key} was computed again, and still does not read as it was written. "
                        "Check the disk, and that nothing else changes the cache."
                    ) from None
                met.add(key)

    return restarted


@dataclass(eq=False)
class Stage(Generic[T]):
    """`gather` turns the steps' results, in their order, into the stage's."""

    title: str
    ledger: Ledger
    steps: Sequence[Step[Any]]
    gather: Callable[[list[Any]], T]
    _results: dict[str, Any] = field(default_factory=dict)

    @contextmanager
    def missing(self) -> Iterator[tuple[list[Step[Any]], list[bool]]]:
        """The steps that the cache lacks, for the block to run, and a list for what each of them returns."""
        if not self.steps:
            yield [], []
            return
        started, kind = time.monotonic(), self.steps[0].stage
        stored, distinct = self.ledger.cache.list(kind), {step.key: step for step in self.steps}
        self.ledger.cache.map(
            self._recall, [step for key, step in distinct.items() if f"{key}.json" in stored]
        )
        missing = [
            step
            for key, step in distinct.items()
            if key not in self._results or not step.stands(self._results[key], stored)
        ]
        if missing:
            progress.tell(progress.Begun(self.title, len(missing)))
        computed: list[bool] = []
        # The steps fill the cores between them. Sharing numpy's own threads, they would take twice as long.
        with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
            yield missing, computed
        self._results |= self.ledger.cache.map(lambda step: (step.key, step.result()), missing)
        self.ledger.keys.update(distinct, *(step.uses(self._results[key]) for key, step in distinct.items()))
        tally = self.ledger.tallies[kind]
        tally.computed += sum(computed)
        tally.reused += len(self.steps) - sum(computed)
        tally.seconds += time.monotonic() - started

    def result(self) -> T:
        """What the stage has made, once its missing steps have been run."""
        return self.gather([self._results[step.key] for step in self.steps])

    def _recall(self, step: Step[Any]) -> None:
        with suppress(NoResult):
            self._results[step.key] = step.result()


def as_finished(futures: Sequence[Any]) -> Iterator[Any]:
    """The results of futures, the standard library's or Prefect's, in the order in which they end."""
    finished = SimpleQueue[Future[Any]]()
    for future in futures:
        future.add_done_callback(finished.put)
    for _ in futures:
        yield next_finished(finished).result()


def next_finished(finished: SimpleQueue[T]) -> T:
    while True:  # Once Polars is imported, Ctrl-C does not end a wait that has no timeout.
        with suppress(Empty):
            return finished.get(timeout=0.5)


def in_threads(stage: Stage[T]) -> T:
    """Run a stage in this process, with no server, and give its result."""
    pool = ThreadPoolExecutor(THREADS)
    try:
        with stage.missing() as (steps, computed):
            for finished in as_finished([pool.submit(step.run) for step in steps]):
                computed.append(finished)
                progress.tell(progress.Advanced())
    finally:
        pool.shutdown(cancel_futures=True)
    return stage.result()
