"""A step is one piece of work whose output is stored under a key made of its inputs."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json

from pinxit.cores import usable_cores
from pinxit.storage.store import Store

T = TypeVar("T")
# Held for the part of a step that takes cores and memory.
computing = threading.Semaphore(usable_cores() + 1)
adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def digest(*inputs: object) -> str:
    return hashlib.sha256(to_json(inputs)).hexdigest()[:32]


def write_whole(cache: Store, key: str, result: object, attachments: Mapping[str, bytes]) -> None:
    """Store files under one key with these suffixes, and last the result, which marks them as whole."""
    cache.write_entry(key, to_json(result), attachments)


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

    def uses(self, result: T) -> Iterable[str]:
        """The keys of other cache entries that a result stands on, which pruning must spare with it."""
        return ()

    def keep(self, result: T, attachments: Mapping[str, bytes] | None = None) -> bool:
        write_whole(self.cache, self.key, result, attachments or {})
        return True

    def result(self) -> T:
        return adapter(self.result_type).validate_json(self.cache.read(f"{self.key}.json"))
