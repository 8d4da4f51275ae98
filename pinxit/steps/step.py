"""A step is one piece of work whose output is stored under a key made of its inputs."""

import hashlib
import os
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json
from threadpoolctl import ThreadpoolController

from pinxit import progress
from pinxit.store import Store, concurrently

T = TypeVar("T")
THREADS = 8  # steps under way at once, of which most may be waiting for a distant store
# Held for the part of a step that takes cores and memory.
computing = threading.Semaphore((os.cpu_count() or 1) + 1)
adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def digest(*inputs: object) -> str:
    return hashlib.sha256(to_json(inputs)).hexdigest()[:32]


def write_whole(cache: Store, key: str, result: object, attachments: Mapping[str, bytes]) -> None:
    """Store files under one key with these suffixes, and last the result, which marks them as whole."""
    for suffix, data in {**attachments, ".json": to_json(result)}.items():
        cache.write(key + suffix, data)


@dataclass(frozen=True, eq=False)
class Step(ABC, Generic[T]):
    """Its output is a small JSON result, written last, and any larger files beside it."""

    stage: ClassVar[str]
    result_type: ClassVar[Any]
    cache: Store

    @property
    @abstractmethod
    def label(self) -> str:
        """The painting or fold that it concerns."""

    @abstractmethod
    def inputs(self) -> tuple[object, ...]:
        """Everything that its output depends on, the code included."""

    @abstractmethod
    def run(self) -> bool:
        """Compute, and `keep` the output. False if it turned out that the work had been done."""

    @cached_property
    def key(self) -> str:
        return f"{self.stage}/{digest(*self.inputs())}"

    def stands(self, result: T, stored: Container[str]) -> bool:
        """Whether a stored result may be used again. `stored` has the keys of its stage."""
        return True

    def keep(self, result: T, attachments: Mapping[str, bytes] | None = None) -> bool:
        write_whole(self.cache, self.key, result, attachments or {})
        return True

    def result(self) -> T:
        return adapter(self.result_type).validate_json(self.cache.read(f"{self.key}.json"))


Execute = Callable[[Sequence[Step[Any]]], list[bool]]  # runs steps of one stage, and gives what each returned


def next_finished(finished: SimpleQueue[T]) -> T:
    while True:  # Once Polars is imported, Ctrl-C does not end a wait that has no timeout.
        with suppress(Empty):
            return finished.get(timeout=0.5)


def in_threads(steps: Sequence[Step[Any]]) -> list[bool]:
    """Run steps in this process, with no server."""
    pool, finished = ThreadPoolExecutor(THREADS), SimpleQueue[Future[bool]]()
    try:
        futures = [pool.submit(step.run) for step in steps]
        for future in futures:
            future.add_done_callback(finished.put)
        for _ in futures:
            next_finished(finished).result()
            progress.tell(progress.Advanced())
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass
class Tally:
    computed: int = 0
    reused: int = 0
    seconds: float = 0


class Runner:
    """Gives the results of steps, running only those that the cache lacks, and keeps count."""

    def __init__(self, cache: Store, execute: Execute = in_threads) -> None:
        self.id = datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")  # the run's; ids sort by time
        self.started = monotonic()
        self.cache = cache
        self.execute = execute
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self.keys: set[str] = set()  # all that were used, so that `prune` can spare them

    def here(self) -> "Runner":
        """The same, keeping the same count, but running steps in this process."""
        runner = copy(self)
        runner.execute = in_threads
        return runner

    def __call__(self, steps: Sequence[Step[T]], title: str = "") -> list[T]:
        if not steps:
            return []
        started, stage = monotonic(), steps[0].stage
        stored = self.cache.list(stage)
        distinct = {step.key: step for step in steps}
        results = _results([step for key, step in distinct.items() if f"{key}.json" in stored])
        missing = [
            step
            for key, step in distinct.items()
            if key not in results or not step.stands(results[key], stored)
        ]
        computed = 0
        if missing:
            progress.tell(progress.Begun(title or stage, len(missing)))
            with _single_threaded_numpy():
                computed = sum(self.execute(missing))
            results |= _results(missing)
        self.keys.update(distinct)
        tally = self.tallies[stage]
        tally.computed += computed
        tally.reused += len(steps) - computed
        tally.seconds += monotonic() - started
        return [results[step.key] for step in steps]


def _single_threaded_numpy() -> AbstractContextManager[object]:
    """The steps fill the cores between them. Sharing numpy's own threads, they would take twice as long."""
    return ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1)


def _results(steps: Sequence[Step[T]]) -> dict[str, T]:
    return dict(concurrently(lambda step: (step.key, step.result()), steps))
