"""Steps that fail or linger on demand, in a module that Dask workers can import."""

import time
import uuid
from dataclasses import dataclass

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
