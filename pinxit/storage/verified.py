"""A view of a store that checks each file against its SHA-256 as it is read."""

import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pinxit.storage.store import R, Store, Stored, T


@dataclass(frozen=True)
class Verified(Store):
    """Every way of getting at a file's content goes through `read`. `raw` is the same store, unchecked."""

    raw: Store

    @abstractmethod
    def read(self, key: str) -> bytes:
        """The content, once it has matched its checksum."""

    def list(self, folder: str = "") -> dict[str, Stored]:
        return self.raw.list(folder)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Sequence[R]:
        return self.raw.map(function, items)

    @contextmanager
    def local(self, key: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="pinxit-") as folder:
            (path := Path(folder, "file")).write_bytes(self.read(key))
            yield path

    def delete(self, key: str) -> None:
        self.raw.delete(key)
