"""A store in a folder."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from pinxit.errors import BadInput, Failure
from pinxit.storage.store import R, Store, Stored, T, concurrently
from pinxit.storage.verified import Verified

WINDOWS = os.name == "nt"
MOST_TRIES, PAUSE_SECONDS = 50, 0.02


class Folder(Store):
    @property
    def root(self) -> Path:
        return Path(self.address)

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
                    elif entry.is_file(follow_symlinks=False) or (
                        entry.is_symlink() and Path(entry).is_file()
                    ):
                        with suppress(FileNotFoundError):  # deleted under us
                            found[key] = _stored(key, entry)
                    elif not entry.is_symlink():
                        continue  # a pipe, a socket or a device, which a read would wait on for ever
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
            with self.local(key) as path, path.open("rb", buffering=0) as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            raise FileNotFoundError(self.address_of(key)) from None
        except OSError as error:
            raise BadInput(_unreadable(self.root / key, error)) from None

    def local(self, key: str) -> AbstractContextManager[Path]:
        if not (path := self.root / key).is_file():
            raise FileNotFoundError(str(path))
        return nullcontext(path)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Sequence[R]:
        """In turn, for as long as the process stays busy: where nothing waits, threads only get in each other's way."""
        started, worked, rest, results = time.monotonic(), time.process_time(), iter(items), []
        for item in rest:
            results.append(function(item))
            if time.monotonic() - started > 2 * (time.process_time() - worked) + PAUSE_SECONDS:
                break
        return results + concurrently(function, rest)

    def _replace(self, key: str, fill: Callable[[BinaryIO], object], flush: bool = True) -> None:
        path = self.root / key
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            # Until a file is in it, its folder may be removed by another's `delete`.
            with _retried(lambda: _created(partial), FileNotFoundError, FileExistsError) as file:
                fill(file)
                if flush:
                    file.flush()
                    os.fsync(file.fileno())
            # Windows refuses while the old one is being read.
            _retried(lambda: partial.replace(path), PermissionError)
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            raise _unwritten(path, error) from error
        if flush:
            _flush_names(path.parent)

    def write(self, key: str, data: bytes, flush: bool = True) -> str:
        self._replace(key, lambda file: file.write(data), flush)
        return ""

    def write_if_unchanged(self, key: str, data: bytes, before: bytes | None) -> bool:
        """The file keeps its permissions. It is compared last, once the new one is on the disk."""
        if (path := self.root / key).exists() and not (
            path.stat().st_mode & 0o222 and os.access(path, os.W_OK)
        ):
            raise Failure(f"{path} is read-only.")

        def fill(file: BinaryIO) -> None:
            with suppress(OSError):  # there is none, or the drive has no permissions
                shutil.copymode(path, file.name)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            if not self.holds(key, before):
                raise FileExistsError

        try:
            self._replace(key, fill, flush=False)
        except Failure as error:
            if isinstance(error.__cause__, FileExistsError):
                return False
            raise
        _flush_names(path.parent)
        return True

    def copy(self, source: Store, source_key: str, key: str) -> None:
        if isinstance(source, Verified):  # which has the whole file in memory anyway
            return super().copy(source, source_key, key)
        with source.local(source_key) as path, path.open("rb") as original:
            return self._replace(key, lambda file: shutil.copyfileobj(original, file), flush=False)

    def flush(self, keys: Collection[str]) -> None:
        def flush_file(key: str) -> None:
            try:
                # Windows flushes only what may be written.
                with (self.root / key).open("rb+", buffering=0) as file:
                    os.fsync(file.fileno())
            except OSError as error:
                raise _unwritten(self.root / key, error) from error

        concurrently(flush_file, keys)
        for folder in {key.rpartition("/")[0] for key in keys}:
            _flush_names(self.root / folder)

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)
        with suppress(OSError):  # not empty
            for parent in Path(key).parents[:-1]:
                (self.root / parent).rmdir()


def _created(path: Path) -> BinaryIO:
    with suppress(FileNotFoundError):
        return path.open("wb")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("wb")


def _retried(action: Callable[[], T], *passing: type[OSError]) -> T:
    for _ in range(MOST_TRIES - 1):
        with suppress(*passing):
            return action()
        time.sleep(PAUSE_SECONDS)
    return action()


def _flush_names(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network drives cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _stored(key: str, entry: os.DirEntry[str]) -> Stored:
    stat = entry.stat()
    # ctime too, since copying tools put the old mtime back. On Windows it is the time of creation, and misses that.
    version = f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
    # An mtime in the future was copied with the file, from a camera or a machine whose clock was wrong.
    modified = stat.st_ctime if stat.st_mtime > time.time() else max(stat.st_mtime, stat.st_ctime)
    return Stored(key, stat.st_size, version, modified, Path(entry) if WINDOWS else None)


def _is_the_systems(key: str) -> bool:
    """What a drive has at its root, and editors leave about, which is often closed to the user."""
    names = ("lost+found", "System Volume Information", "$RECYCLE.BIN", "#recycle", "@eaDir")
    return any(part.startswith(".") or part in names for part in key.split("/"))


def _unwritten(path: Path, error: OSError) -> Failure:
    return Failure(f"Could not write {path}: {error.strerror}. Earlier results are whole.")


def _unreadable(path: Path, error: OSError) -> str:
    return f"{path} cannot be read: {error.strerror}. Allow it, or move it away."
