"""How many fits proceed at once: one on a CPU, which it fills, and several on a GPU, a stream each."""

import gc
import re
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import TypeVar

import torch

from pinxit.errors import Failure
from pinxit.training.device import device, share_cores

GPU_STREAMS = 8
TRIES_ALONE = 3  # even a lone fit may lose its memory to scoring in another thread
Result = TypeVar("Result")

# Held to make, capture or destroy a CUDA graph, and to free memory: torch allows one of these at a time.
exclusive = threading.Lock()


class Stream:
    """A CUDA stream, or on a CPU just a turn. It and its graphs' memory pass from each fit to the next."""

    def __init__(self) -> None:
        self.cuda = torch.cuda.Stream() if device().type == "cuda" else None
        self.graph: torch.cuda.CUDAGraph | None = None

    def run(self, job: Callable[["Stream"], Result]) -> Result:
        share_cores(1)
        # Gradients are computed in this thread, not in the one that torch keeps for all users of a GPU.
        with torch.autograd.set_multithreading_enabled(False), self.cuda or nullcontext():
            return job(self)

    def repeatable(self, work: Callable[[], None]) -> Callable[[], None]:
        """`work`, which must have run before, as one launch of a CUDA graph where there is a GPU."""
        if self.cuda is None:
            return work
        with exclusive:
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin(self.graph.pool() if self.graph else None, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
                self.graph = graph
        return lambda: self.graph.replay()  # type: ignore[union-attr]


class Streams:
    """Runs jobs from any thread, `most` at once, or fewer for as long as memory is short."""

    def __init__(self, most: int) -> None:
        self.most = self.allowed = most
        self.free = [Stream() for _ in range(most)]
        self.callers = 0
        self.changed = threading.Condition()

    @property
    def running(self) -> int:
        return self.most - len(self.free)

    def run(self, job: Callable[[Stream], Result]) -> Result:
        with self.changed:
            if not self.callers:
                self.allowed = self.most
            self.callers += 1
        try:
            return self._until_it_fits(job)
        finally:
            with self.changed:
                self.callers -= 1

    def _until_it_fits(self, job: Callable[[Stream], Result]) -> Result:
        short, tries_alone = False, 0
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.running < self.allowed)
                stream, alone = self.free.pop(), self.allowed == 1
                if short and stream.cuda:
                    _free_memory([stream, *self.free])
            try:
                return stream.run(job)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if (tries_alone := tries_alone + alone) == TRIES_ALONE:
                    raise Failure("The GPU has too little memory for one fit. Set a smaller batch.") from None
                short = True
                with self.changed:
                    self.allowed = max(1, min(self.allowed, self.running - 1))
            finally:
                with self.changed:
                    self.free.append(stream)
                    self.changed.notify_all()


def _free_memory(idle: list[Stream]) -> None:
    with exclusive:
        for stream in idle:
            stream.graph = None
        gc.collect()
        torch.cuda.empty_cache()


def is_out_of_memory(error: Exception) -> bool:
    """torch, cuDNN and cuBLAS each say so in their own way."""
    return bool(re.search("out of memory|ALLOC(ATION)?_FAILED|unable to find an engine", str(error)))


@cache
def _streams() -> Streams:
    return Streams(GPU_STREAMS if device().type == "cuda" else 1)


def on_stream(job: Callable[[Stream], Result]) -> Result:
    """Run a job when there is room for it, and again from the start if the GPU's memory runs out."""
    with exclusive:
        streams = _streams()
    return streams.run(job)


def retry_if_out_of_memory(job: Callable[[], Result], side_by_side: int = 1) -> Result:
    """Run a short job at once, as one of so many. If fits have left it no memory, it queues with them."""
    share_cores(side_by_side)
    try:
        return job()
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
    return on_stream(lambda _: job())
