"""Steps that fail or linger on demand, in a module that Dask workers can import."""

import os
import re
import signal
import time
import uuid
from dataclasses import dataclass
from itertools import count

from pinxit import progress
from pinxit.cache.step import Step


@dataclass(frozen=True, eq=False)
class Made(Step[str]):
    """Notes each try in the store, and raises one of `errors` at each until they run out."""

    stage = "ingest"
    result_type = str
    name: str
    errors: tuple[Exception, ...] = ()
    seconds: float = 0

    @property
    def label(self):
        return self.name

    def inputs(self):
        return (self.name,)

    @property
    def tries(self):
        return len(self.cache.list(f"tries/{self.name}"))

    def run(self):
        tried = self.tries
        self.cache.write(f"tries/{self.name}/{uuid.uuid4()}", b"")
        if tried < len(self.errors):
            raise self.errors[tried]
        until = time.monotonic() + self.seconds
        try:
            while time.monotonic() < until:
                progress.tell(progress.Training(0.5))
                time.sleep(0.05)
        finally:
            self.cache.write(f"ended/{self.name}", b"")
        return self.keep(self.name)


class MadeFit(Made):
    stage = "fit"


@dataclass(frozen=True, eq=False)
class MadeTile(Made):
    """Planned for a machine, as tiling is."""

    method: object = None
    machine: object = None


class Whereabouts(Made):
    """Its result is the name of the worker that ran it."""

    def run(self):
        from distributed import get_worker

        return self.keep(get_worker().name)


class FitWhereabouts(Whereabouts):
    stage = "fit"


class Nothing(Made):
    def run(self):
        return self.keep("")


def run_until_killed(collection, out, nth, pattern):
    """A study of the toy method, whose process dies before its `nth` write to a key like `pattern`."""
    from pinxit.methods.registry import METHODS
    from pinxit.storage.folder import Folder
    from pinxit.studying import run_study

    write, writes = Folder.write, count(1)

    def write_or_die(self, key, *rest, **options):
        if re.fullmatch(pattern, key) and next(writes) == nth:
            os.kill(os.getpid(), signal.SIGKILL)
        return write(self, key, *rest, **options)

    METHODS["toy"], Folder.write = "toy_method:Toy", write_or_die
    run_study(collection, out=out)
