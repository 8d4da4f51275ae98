"""One interface to a folder and to an S3 prefix. Keys are relative, with `/`. A write is whole or absent."""

import os
import shutil
import uuid
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from pinxit.errors import BadInput, Failure

T = TypeVar("T")
R = TypeVar("R")
AHEAD = 16
Address = str | os.PathLike[str]


@dataclass(frozen=True)
class Stored:
    """`stamp` changes when the content does. It is no hash of the content: an ETag often is not."""

    key: str
    size: int
    stamp: str
    modified: float  # seconds since the epoch


class Store(ABC):
    """Reading an absent key raises `FileNotFoundError`."""

    address: str

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return open_store, (self.address,)  # a worker makes its own connection, with its own credentials

    def address_of(self, key: str) -> str:
        return f"{self.address}/{key}"

    def inside(self, folder: str) -> "Store":
        return open_store(self.address_of(folder))

    @abstractmethod
    def list(self, folder: str = "") -> dict[str, Stored]:
        """Every file below `folder`, by key."""

    @abstractmethod
    def read(self, key: str) -> bytes: ...

    @abstractmethod
    def local(self, key: str) -> AbstractContextManager[Path]:
        """The file on this machine's disk, without holding it in memory."""

    @abstractmethod
    def write(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def delete(self, key: str) -> None: ...

    def copy(self, source: "Store", source_key: str, key: str) -> None:
        self.write(key, source.read(source_key))


class Folder(Store):
    def __init__(self, address: str) -> None:
        self.root = Path(address)
        self.address = address

    def list(self, folder: str = "") -> dict[str, Stored]:
        """Raises BadInput rather than pass over a folder: its works would be missing from a study unnoticed."""
        found, problems, waiting = {}, [], [folder]
        while waiting:
            parent = waiting.pop()
            try:
                for entry in [*os.scandir(self.root / parent)]:
                    key = f"{parent}/{entry.name}" if parent else entry.name
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(key)
                    elif not entry.is_symlink() or Path(entry).is_file():
                        with suppress(FileNotFoundError):  # deleted under us
                            found[key] = _stored(key, entry.stat())
                    elif not _is_the_systems(key) and not self._is_housed_elsewhere(key):
                        problems.append(
                            f"{entry.path} is a link to a folder, or to nothing. Put a copy in its place."
                        )
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                if not _is_the_systems(parent):
                    problems.append(_unreadable(self.root / parent, error))
        if problems:
            raise BadInput(*sorted(problems))
        return found

    def _is_housed_elsewhere(self, key: str) -> bool:
        """A top folder linked to another disk, as a cache may be. In a collection, the catalogue objects."""
        target = Path(os.path.realpath(self.root / key))
        return "/" not in key and target.is_dir() and not target.is_relative_to(self.root)

    def read(self, key: str) -> bytes:
        try:
            return (self.root / key).read_bytes()
        except PermissionError as error:
            raise BadInput(_unreadable(self.root / key, error)) from None

    def local(self, key: str) -> AbstractContextManager[Path]:
        if not (path := self.root / key).is_file():
            raise FileNotFoundError(str(path))
        return nullcontext(path)

    @contextmanager
    def _replacing(self, key: str) -> Iterator[Path]:
        path = self.root / key
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            partial.replace(path)
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            raise Failure(f"Could not write {path}: {error.strerror}. Earlier results are whole.") from error

    def write(self, key: str, data: bytes) -> None:
        with self._replacing(key) as partial:
            partial.write_bytes(data)

    def copy(self, source: Store, source_key: str, key: str) -> None:
        with source.local(source_key) as original, self._replacing(key) as partial:
            shutil.copyfile(original, partial)

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)
        with suppress(OSError):  # not empty
            for parent in Path(key).parents[:-1]:
                (self.root / parent).rmdir()


def _stored(key: str, stat: os.stat_result) -> Stored:
    # ctime too, since copying tools put the old mtime back.
    stamp = f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
    return Stored(key, stat.st_size, stamp, max(stat.st_mtime, stat.st_ctime))


def _is_the_systems(key: str) -> bool:
    """What a drive has at its root, and editors leave about, which is often closed to the user."""
    names = ("lost+found", "System Volume Information", "$RECYCLE.BIN", "#recycle", "@eaDir")
    return any(part.startswith(".") or part in names for part in key.split("/"))


def _unreadable(path: Path, error: OSError) -> str:
    return f"{path} cannot be read: {error.strerror}. Allow it, or move it away."


def normal_address(given: Address) -> str:
    """An address that means the same from any working directory."""
    address = os.fspath(given).strip()
    scheme, is_url, rest = address.partition("://")
    if not is_url:
        return str(Path(address).expanduser().resolve())
    if scheme.lower() != "s3" or "@" in rest.partition("/")[0]:
        # The address is not repeated: it may hold a password.
        raise BadInput("Give a folder or s3://bucket/prefix. Keys go in AWS_ACCESS_KEY_ID and its kin.")
    return f"s3://{rest.rstrip('/')}"


@cache
def _open(address: str) -> Store:
    if address.startswith("s3://"):
        from pinxit.s3 import Bucket

        return Bucket(address)
    return Folder(address)


def open_store(address: Address) -> Store:
    return _open(normal_address(address))


def ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map a function that waits for a store, holding only a few more results than have been taken."""
    with ThreadPoolExecutor(AHEAD) as pool:
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > AHEAD:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def concurrently(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map a function that mostly waits for a store."""
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(function, items))
