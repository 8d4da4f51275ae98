"""One interface to a folder and to an S3 prefix. Keys are relative, with `/`. A write is whole or absent."""

import hashlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
PREFETCHED = 16
RESULT = ".json"  # the suffix of the file that marks an entry as whole


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Stored:
    """A file in a listing."""

    key: str
    size: int
    version: str  # what the listing tells of its content. It is no hash of the content: an ETag often is not
    modified: float  # seconds since the epoch
    unsure: Path | None = None  # the file, if its content can change under the same version

    @cached_property
    def stamp(self) -> str:
        """Changes whenever the content does."""
        if self.unsure:
            with suppress(OSError), self.unsure.open("rb") as file:  # whoever reads it next says why not
                return hashlib.file_digest(file, "sha256").hexdigest()
        return self.version


@dataclass(frozen=True)
class Store(ABC):
    """Only an address, so a worker makes its own connection. Reading an absent key raises `FileNotFoundError`."""

    address: str

    def address_of(self, key: str) -> str:
        return f"{self.address}/{key}"

    def inside(self, folder: str) -> "Store":
        return type(self)(self.address_of(folder))

    @abstractmethod
    def list(self, folder: str = "") -> dict[str, Stored]:
        """Every file below `folder`, by key."""

    @abstractmethod
    def read(self, key: str) -> bytes: ...

    @abstractmethod
    def local(self, key: str) -> AbstractContextManager[Path]:
        """The file on this machine's disk, without holding it in memory."""

    @abstractmethod
    def write(self, key: str, data: bytes, flush: bool = True) -> str:
        """Gives the ETag, on S3. Without `flush`, a power cut soon after may spoil the file."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Sequence[R]:
        """Map a function that does little but read or write here, in whichever way is quickest."""
        return concurrently(function, items)

    def copy(self, source: "Store", source_key: str, key: str) -> None:
        """As a write without `flush`."""
        self.write(key, source.read(source_key), flush=False)

    def flush(self, keys: Collection[str]) -> None:
        """Make these files safe from a power cut. For many, that is far quicker than one by one."""
        return

    def write_if_unchanged(self, key: str, data: bytes, before: bytes | None) -> bool:
        """Replace a user's file unless it is no longer `before`, which is None if there was none. Whether it was."""
        if not self.holds(key, before):
            return False
        self.write(key, data)
        return True

    def holds(self, key: str, content: bytes | None) -> bool:
        """Whether the file has this content. An absent one has None."""
        try:
            return self.read(key) == content
        except FileNotFoundError:
            return content is None

    def write_entry(self, key: str, result: bytes, attachments: Mapping[str, bytes]) -> None:
        """Store files under one key with these suffixes, and last the result, which marks them as whole."""
        for suffix, data in {**attachments, RESULT: result}.items():
            self.write(key + suffix, data)

    def checksum(self, key: str) -> str:
        """The SHA-256 that the file should have."""
        return sha256(self.read(key))

    def etag(self, key: str) -> str:
        """The ETag that the file should have, if one is on record."""
        return ""

    def keeps_versions(self, key: str) -> bool:
        """Whether this file, just written, would still take room once deleted."""
        return False


def prefetch(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map a function that waits for a store, holding only a few more results than have been taken."""
    with ThreadPoolExecutor(PREFETCHED) as pool:
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > PREFETCHED:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def concurrently(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map a function that mostly waits for a store."""
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(function, items))
